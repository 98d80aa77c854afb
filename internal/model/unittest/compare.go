package unittest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// floatDigits is how many significant digits of a FLOAT64 are compared, since sums vary with their order.
const floatDigits = 9

// view is some of a table's columns, by index. Two rows are equal in a view if it spells them alike.
type view struct {
	schema  table.Schema
	columns []int
}

func viewOf(schema table.Schema, has func(name string) bool) view {
	v := view{schema: schema}
	for i, c := range schema {
		if has(c.Name) {
			v.columns = append(v.columns, i)
		}
	}
	return v
}

func keyView(t warehouse.Table) view {
	return viewOf(t.Schema, func(name string) bool { return slices.Contains(t.Key, name) })
}

// spell writes a row as a test's file would.
func (v view) spell(row table.Row) string {
	parts := make([]string, len(v.columns))
	for n, i := range v.columns {
		parts[n] = v.schema[i].Name + ": " + spell(v.schema[i].Type, row[i])
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

func spell(t table.Type, v table.Value) string {
	switch {
	case t.Kind == table.KindArray: // BigQuery stores a NULL array as an empty one
		parts := make([]string, len(v.Items()))
		for i, item := range v.Items() {
			parts[i] = spell(*t.Elem, item)
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case v.IsNull():
		return "null"
	case t.Kind == table.KindStruct:
		return viewOf(t.Fields, func(string) bool { return true }).spell(v.Items())
	case t.Kind == table.KindFloat64 && v.Float64() == 0:
		return "0"
	case t.Kind == table.KindFloat64:
		return strconv.FormatFloat(v.Float64(), 'g', floatDigits, 64)
	case t.Kind == table.KindString:
		return strconv.Quote(v.Text())
	case t.Kind == table.KindJSON:
		text := jsontext.Value(v.Text())
		_ = text.Format(jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true)) // text that it refuses is compared as it is
		return "'" + string(text) + "'"
	default:
		return v.String()
	}
}

// unstorable says why a run that gave these rows would fail.
func unstorable(t warehouse.Table, rows []table.Row) []string {
	var found []string
	for i, c := range t.Schema {
		if c.Required && c.Type.Kind != table.KindArray && slices.ContainsFunc(rows, func(row table.Row) bool { return row[i].IsNull() }) {
			found = append(found, fmt.Sprintf("column %s is REQUIRED, and the query gives a NULL in it", c.Name))
		}
	}
	if key, counts := keyView(t), map[string]int{}; len(key.columns) > 0 {
		for _, row := range rows {
			spelt := key.spell(row)
			if counts[spelt]++; counts[spelt] == 2 {
				found = append(found, "the query gives more than one row for the merge_key "+spelt)
			}
		}
	}
	return found
}

// differences pairs the rows that are equal, then those with one key, and describes all but the equal ones.
func (p *plan) differences(got []table.Row) []string {
	named := map[string]bool{}
	for _, row := range p.Expect {
		for _, cell := range row.Cells {
			named[strings.ToLower(cell.Name)] = true
		}
	}
	schema, key := p.model.Table.Schema, keyView(p.model.Table)
	compared := viewOf(schema, func(name string) bool { return len(p.Expect) == 0 || named[strings.ToLower(name)] })
	got = slices.Clone(got)
	slices.SortFunc(got, func(a, b table.Row) int { return strings.Compare(compared.spell(a), compared.spell(b)) })

	pairs := pairing{want: p.want, got: got, partner: slices.Repeat([]int{-1}, len(p.want)), taken: make([]bool, len(got))}
	pairs.join(compared)
	if len(key.columns) > 0 && !slices.ContainsFunc(key.columns, func(i int) bool { return !slices.Contains(compared.columns, i) }) {
		pairs.join(key)
	}
	var found []string
	for n, want := range p.want {
		line := p.Expect[n].At.Line
		if pairs.partner[n] < 0 {
			found = append(found, fmt.Sprintf("line %d: missing row %s", line, compared.spell(want)))
			continue
		}
		for _, i := range compared.columns {
			if a, b := spell(schema[i].Type, got[pairs.partner[n]][i]), spell(schema[i].Type, want[i]); a != b {
				found = append(found, fmt.Sprintf("line %d: row %s has %s %s, expected %s", line, key.spell(want), schema[i].Name, a, b))
			}
		}
	}
	for i, row := range got {
		if !pairs.taken[i] {
			found = append(found, "unexpected row "+compared.spell(row))
		}
	}
	return found
}

// pairing gives each wanted row at most one of the rows that came, and the other way round.
type pairing struct {
	want, got []table.Row
	partner   []int // an index of got, or -1
	taken     []bool
}

// join pairs the rows that are still single and are equal in the view.
func (p pairing) join(v view) {
	single := map[string][]int{}
	for i, row := range p.got {
		if !p.taken[i] {
			spelt := v.spell(row)
			single[spelt] = append(single[spelt], i)
		}
	}
	for n, row := range p.want {
		if spelt := v.spell(row); p.partner[n] < 0 && len(single[spelt]) > 0 {
			p.partner[n], single[spelt] = single[spelt][0], single[spelt][1:]
			p.taken[p.partner[n]] = true
		}
	}
}
