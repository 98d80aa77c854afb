package rowtext

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/transform"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/table"
)

// Table is a CSV file that has been read into memory.
type Table struct {
	Schema table.Schema
	Rows   []table.Row
	Notes  []string
}

// ReadTable reads CSV as publishing would, but for a caller that knows only some of its columns.
// The others are text. One invalid row fails it all.
func ReadTable(file []byte, known table.Schema, order table.DateOrder, charset string) (Table, error) {
	decoder, err := Decoder(charset)
	if err != nil {
		return Table{}, err
	}
	text, err := io.ReadAll(transform.NewReader(bytes.NewReader(file), decoder))
	if err != nil {
		return Table{}, err
	}
	if start := bytes.TrimSpace(text); bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("PAR1")) {
		return Table{}, errors.New("this is not CSV; save it as CSV, or load it into the warehouse and name its table")
	}
	source := csvSource{bareCR: !bytes.Contains(text, []byte("\n"))}
	form := formOf(known)
	h, err := findHeader(source.mend(text)[:min(len(text), headBytes)], form)
	if err != nil {
		return Table{}, err
	}
	t, index := Table{}, newFieldIndex(form)
	for i, name := range h.names {
		switch at := index.find(name); {
		case at >= 0:
			t.Schema = append(t.Schema, known[at])
		case isFilled(name):
			t.Schema = append(t.Schema, table.Column{Name: strings.TrimSpace(name), Type: table.Of(table.KindString)})
		case !isBlank(h.names[i:]):
			return Table{}, Unreadable(h.line, fmt.Errorf("column %d has no name; name it in the header, or save the file without it", i+1))
		}
	}
	for _, c := range known {
		if t.Schema.Index(c.Name) < 0 {
			return Table{}, Unreadable(h.line, fmt.Errorf("the header has no column %s%s", c.Name, fault.Hint(c.Name, t.Schema.Names())))
		}
	}
	err = t.fill(text, Options{Parser: table.Parser{DateOrder: order, TruncateTimes: true}})
	return t, err
}

// InferTable reads CSV whose columns have the narrowest types that hold them, but for those that are given.
func InferTable(text []byte, given table.Schema, o Options) (t Table, err error) {
	var sample Sample
	if err := sample.AddCSV(bytes.NewReader(text), o, nil); err != nil {
		return t, err
	}
	if t.Schema, err = sample.Columns(given); err != nil {
		return t, err
	}
	for _, c := range t.Schema {
		s := sample.root.fields[c.Name]
		if given.Index(c.Name) >= 0 || !s.isMostlyNumbers() {
			continue
		}
		doubt := fmt.Sprintf("column %s is numbers but for cells such as %s; if that stands for NULL, set the option null to it", c.Name, table.Quote(s.stray))
		if s.hasOddEnd() {
			return t, errors.New(doubt + "; if its row has units or totals, take that out; or else give the column the type STRING")
		}
		t.Notes = append(t.Notes, doubt+"; it is a STRING as it is")
	}
	err = t.fill(text, o)
	return t, err
}

// fill reads the rows. Its error joins an *Error for each of the first that are invalid.
func (t *Table) fill(text []byte, o Options) error {
	var faults []error
	take := func(line int64, row table.Row, invalid error) error {
		if invalid == nil {
			t.Rows = append(t.Rows, slices.Clip(row))
		} else if len(faults) < maxListed {
			faults = append(faults, Unreadable(line, invalid))
		}
		return nil
	}
	note := func(line int64, text string) {
		if len(t.Notes) < maxListed {
			t.Notes = append(t.Notes, fmt.Sprintf("line %d: %s", line, text))
		}
	}
	if err := ReadCSV(bytes.NewReader(text), formOf(t.Schema), o, Sink{Take: take, Note: note}); err != nil {
		return err
	}
	return errors.Join(faults...)
}

func formOf(columns table.Schema) *table.Form {
	return new(table.FormOf(table.Column{Type: table.StructOf(columns...), Required: true}))
}
