package rowtext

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
	Options
	form   *table.Form
	padded bool
	fields []int     // for each column; -1 if it is no field's
	absent table.Row // the values of the fields that have no column
	// width is the number of cells in the first row. Some programs end rows, but not the header, with
	// a separator. If only some rows have more cells, a separator inside a value has shifted them.
	width int
	// pointed is a number such as 1.234 that was taken for a fraction, and commaed one such as 1,5.
	pointed, commaed string
	// doubt is set once a row shows that earlier ones may have been misread.
	doubt error
}

func newCellReader(h *header, form *table.Form, o Options) (*cellReader, error) {
	r := &cellReader{Options: o, form: form, padded: h.padded, absent: make(table.Row, len(form.Fields))}
	index, given := newFieldIndex(form), make([]bool, len(form.Fields))
	var problems []string
	for _, name := range h.names {
		i := index.find(name)
		switch r.fields = append(r.fields, i); {
		case !isFilled(name), i < 0 && o.Parser.IgnoreUnknown:
		case i < 0:
			err := fmt.Errorf("column %s: %w%s", table.Quote(name), table.ErrNoField, fault.DidYouMean(strings.TrimSpace(name), form.Type.Fields.Names()))
			problems = append(problems, err.Error()+Remedy(err))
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
	for !isFilled(h.names[len(r.fields)-1]) {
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
		r.doubt = fmt.Errorf("this row has %d cells, and the first has %d; end all rows alike, and quote a value that holds the separator", len(record), r.width)
	}
	row := slices.Clone(r.absent)
	for column, i := range r.fields {
		var err error
		if i >= 0 {
			row[i], err = r.value(&r.form.Fields[i], record[column])
		} else if isFilled(record[column]) && !r.Parser.IgnoreUnknown {
			err = fmt.Errorf("column %d has a value but no name; name it in the header, or set the option ignore_unknown (--ignore-unknown) to leave it out", column+1)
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
		return table.Null, ErrNotUTF8
	case r.Null != "" && cell == r.Null:
		return table.Null, nil
	case cell != "" || isText && (r.Null != "" || f.Required && f.Default == nil):
	case f.Required && f.Default == nil:
		return table.Null, errors.New("it is required, and its cell is empty")
	default:
		return f.Absent()
	}
	v, err := r.Parser.Text(f, cell)
	if err != nil && !f.Required && slices.Contains(nullWords, strings.ToLower(cell)) {
		err = fmt.Errorf("%s is not a %s; if it means NULL, set the option null to it", table.Quote(cell), f.Type.Kind)
	}
	if kind := f.Type.Kind; err == nil && (kind == table.KindFloat64 || kind == table.KindNumeric || kind == table.KindBigNumeric) {
		r.watchMarks(f, cell)
	}
	return v, err
}

// watchMarks withdraws the presumption that a point marks decimals, if commas do so in the same input.
func (r *cellReader) watchMarks(f *table.Form, number string) {
	fails := func(mark table.DecimalMark) bool {
		_, err := table.Parser{Decimal: mark}.Text(f, number)
		return err != nil
	}
	switch {
	case r.Parser.Decimal != table.PointLikely:
	case r.commaed == "" && strings.Contains(number, ",") && fails(table.DecimalPoint):
		r.commaed = number
	case r.pointed == "" && len(number) <= len("(000.000)") && strings.Contains(number[:max(len(number)-3, 0)], ".") && fails(table.MarkUnknown):
		r.pointed = number
	}
	if r.commaed != "" && r.pointed != "" {
		r.doubt = fmt.Errorf("the input has both %s and %s, so %w", r.commaed, r.pointed, table.ErrDecimalMark)
	}
}
