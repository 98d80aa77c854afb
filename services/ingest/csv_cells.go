package ingest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/table"
)

// cellReader turns the records under one header into rows.
type cellReader struct {
	options
	form   *table.Form
	padded bool
	fields []int     // for each column; -1 if it has no name
	absent table.Row // the values of the fields that have no column
	// width is the number of cells in the first row. Some programs end rows, but not the header, with
	// a separator. If only some rows have more cells, a separator inside a value has shifted them.
	width int
}

func newCellReader(h *header, form *table.Form, o options) (*cellReader, error) {
	r := &cellReader{options: o, form: form, padded: h.padded, absent: make(table.Row, len(form.Fields))}
	index, given := newFieldIndex(form), make([]bool, len(form.Fields))
	var problems []string
	for _, name := range h.names {
		i := index.find(name)
		switch r.fields = append(r.fields, i); {
		case !isFilled(name):
		case i < 0:
			problems = append(problems, fmt.Sprintf("the schema has no field %s%s", table.Quote(name), fault.DidYouMean(strings.TrimSpace(name), form.Type.Fields.Names())))
		case given[i]:
			problems = append(problems, "two columns are named "+form.Fields[i].Name)
		default:
			given[i] = true
		}
	}
	for i := range form.Fields {
		var err error
		if r.absent[i], err = form.Fields[i].Absent(); err != nil && !given[i] {
			problems = append(problems, "the required field "+form.Fields[i].Name+" has no column")
		}
	}
	if len(problems) > 0 {
		return nil, errors.New("the header does not fit the schema:\n  " + strings.Join(problems[:min(len(problems), maxListed)], "\n  "))
	}
	for r.fields[len(r.fields)-1] < 0 {
		r.fields = r.fields[:len(r.fields)-1]
	}
	return r, nil
}

func (r *cellReader) row(record []string) (table.Row, error) {
	if r.width == 0 && len(record) >= len(r.fields) && isBlank(record[len(r.fields):]) {
		r.width = len(record)
	}
	switch {
	case len(record) < len(r.fields):
		return nil, fmt.Errorf("the row has %d of the header's %d cells", len(record), len(r.fields))
	case !isBlank(record[len(r.fields):]) || len(record) > r.width:
		return nil, fmt.Errorf("the row has %d cells, and the header names %d; quote a value that holds the separator", len(record), len(r.fields))
	case len(record) < r.width:
		return nil, fmt.Errorf("the row has %d cells, and the first row has %d; quote a value that holds the separator", len(record), r.width)
	}
	row := slices.Clone(r.absent)
	for column, i := range r.fields {
		var err error
		if i >= 0 {
			row[i], err = r.value(&r.form.Fields[i], record[column])
		} else if isFilled(record[column]) {
			err = fmt.Errorf("column %d has a value but no name; name it in the header, or delete it", column+1)
		}
		if err != nil {
			return nil, r.inCell(column, err)
		}
	}
	return row, nil
}

// inCell names the field that a column holds.
func (r *cellReader) inCell(column int, err error) error {
	if column >= len(r.fields) || r.fields[column] < 0 {
		return err
	}
	return table.InField(r.form.Fields[r.fields[column]].Name, err)
}

// nullWords are what programs write for NULL. None is taken for it unasked, since in a text column it could be text.
var nullWords = strings.Fields(`null none nil na n/a #n/a nan \n -`)

func (r *cellReader) value(f *table.Form, cell string) (table.Value, error) {
	isText := f.Type.Kind == table.KindString
	if r.padded || !isText {
		cell = strings.TrimSpace(cell)
	}
	switch {
	case !utf8.ValidString(cell):
		return table.Null, errNotUTF8
	case r.null != "" && cell == r.null:
		return table.Null, nil
	case cell != "" || isText && (r.null != "" || f.Required && f.Default == nil):
	case f.Required && f.Default == nil:
		return table.Null, errors.New("it is required, and its cell is empty")
	default:
		return f.Absent()
	}
	v, err := r.parser.Text(f, cell)
	if err != nil && !f.Required && slices.Contains(nullWords, strings.ToLower(cell)) {
		err = fmt.Errorf("%s is not a %s; if it means NULL, set the option null to it", table.Quote(cell), f.Type.Kind)
	}
	return v, err
}
