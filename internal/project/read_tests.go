package project

import (
	"cmp"
	"fmt"

	"example.com/sluice/internal/model/unittest"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/table"
)

// readTests reads a file that holds one test or a list of them. It leaves out those with faults.
func (l *loader) readTests(file string) {
	l.parse(file, func(doc *document.Document) {
		items := doc.Root().Items()
		if len(items) == 0 {
			doc.Root().Faultf("the file has no test; give model, given and expect")
		}
		for i, item := range items {
			test := unittest.Test{Name: stem(file), At: item.At()}
			if len(items) > 1 {
				test.Name = fmt.Sprintf("%s #%d", test.Name, i+1)
			}
			if item.Sound(func() { item.Fields(func(f *document.Fields) { readTest(f, &test) }) }) {
				l.project.Tests = append(l.project.Tests, test)
			}
		}
	})
}

func readTest(f *document.Fields, test *unittest.Test) {
	test.Name = cmp.Or(f.Get("name").Text(), test.Name)
	name := f.Need("model", "the DATASET.NAME to test")
	test.Model, _ = document.Parsed(name, table.ParseName)
	test.ModelAt = name.At()
	for _, e := range f.Get("given").Entries() {
		input, err := table.ParseName(e.Key)
		if err != nil {
			e.Faultf("%v", err)
		}
		test.Given = append(test.Given, unittest.Given{Table: input, At: e.At, Rows: readRows(e.Value)})
	}
	test.Expect = readRows(f.Need("expect", "the list of rows that the model should give, or [] for none"))
	moment := func(key string) unittest.Cell { return readCell(key, f.Get(key)) }
	test.WindowStart, test.WindowEnd, test.Now = moment("window_start"), moment("window_end"), moment("now")
}

func readRows(v document.Value) []unittest.Row {
	var rows []unittest.Row
	for _, item := range v.Items() {
		if !item.Given() {
			item.Faultf("this row is empty; write {} for a row of NULLs")
		}
		row := unittest.Row{At: item.At()}
		for _, e := range item.Entries() {
			cell := readCell(e.Key, e.Value)
			cell.At = e.At
			row.Cells = append(row.Cells, cell)
		}
		rows = append(rows, row)
	}
	return rows
}

func readCell(name string, v document.Value) unittest.Cell {
	cell := unittest.Cell{Name: name, At: v.At(), Given: v.Given()}
	if v.IsScalar() {
		cell.Text = v.Text()
	} else if v.Given() {
		cell.Text, cell.Nested = string(v.AppendJSON(nil)), true
	}
	return cell
}
