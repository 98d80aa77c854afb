package derive

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/sluice/internal/control"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

const (
	maxSamples = 10
	// tolerance is the relative error that summing floats in another order may bring.
	tolerance = 1e-9
	// maxUnpaired bounds the search for a row's partner among rows that differ only in floats.
	maxUnpaired = 256
)

// comparison compares two queries over one snapshot.
type comparison struct {
	schema     table.Schema
	have, want *sql.Query
	// skip, if set, gives values of skipColumns whose rows are left out. Its columns match those by position.
	skip        *sql.Query
	skipColumns []string
	// personal columns are compared, and left out of the samples.
	personal []string
}

// addTo streams only the rows that are not exactly equal, and pairs off those that differ by rounding.
func (c comparison) addTo(ctx context.Context, cfg Config, d *control.Difference) error {
	q, err := c.unequalRows(cfg.Analyzer)
	if err != nil {
		return err
	}
	var group string
	var open []surplusRow
	settle := func(keep int) {
		for ; len(open) > keep; open = open[1:] {
			c.addSurplus(d, open[0])
		}
	}
	for row, err := range cfg.Warehouse.Read(ctx, q) {
		if err != nil {
			return err
		}
		if row[0].Text() != group {
			group = row[0].Text()
			settle(0)
		}
		open = pairOff(open, surplusRow{row: row[2].Items(), copies: row[1].Int64()})
		settle(maxUnpaired)
	}
	settle(0)
	return nil
}

// surplusRow has a positive count if the table has too many of the row, and a negative one if too few.
type surplusRow struct {
	row    table.Row
	copies int64
}

func (c comparison) addSurplus(d *control.Difference, r surplusRow) {
	mark := "- "
	if r.copies < 0 {
		mark = "+ "
	}
	d.Extra, d.Missing = d.Extra+max(r.copies, 0), d.Missing+max(-r.copies, 0)
	if len(d.Samples) == maxSamples {
		return
	}
	schema, row := slices.Clone(c.schema), slices.Clone(r.row)
	for _, name := range c.personal {
		if i := schema.Index(name); i >= 0 {
			schema[i].Type, row[i] = table.Of(table.KindString), table.String("[pii]")
		}
	}
	d.Samples = append(d.Samples, string(schema.AppendJSON([]byte(mark), row)))
}

func pairOff(open []surplusRow, next surplusRow) []surplusRow {
	for i, r := range open {
		if r.copies*next.copies < 0 && slices.EqualFunc(r.row, next.row, nearlyEqual) {
			if sum := r.copies + next.copies; sum*r.copies > 0 {
				open[i].copies, next.copies = sum, 0
			} else {
				open[i].copies, next.copies = 0, sum
			}
		}
	}
	return slices.DeleteFunc(append(open, next), func(r surplusRow) bool { return r.copies == 0 })
}

// nearlyEqual also takes a NULL array for an empty one, as which BigQuery stores it.
func nearlyEqual(a, b table.Value) bool {
	switch {
	case a.Kind() == table.KindFloat64 && b.Kind() == table.KindFloat64:
		x, y := a.Float64(), b.Float64()
		if size := max(1, math.Abs(x), math.Abs(y)); !math.IsInf(size, 0) && !math.IsNaN(size) {
			return math.Abs(x-y) <= tolerance*size
		}
		return a.String() == b.String()
	case a.Kind() == table.KindArray || b.Kind() == table.KindArray || a.Kind() == table.KindStruct && b.Kind() == table.KindStruct:
		return slices.EqualFunc(a.Items(), b.Items(), nearlyEqual)
	default:
		return a.Equal(b)
	}
}

func inexact(t table.Type) bool {
	return t.Kind == table.KindFloat64 || t.Kind == table.KindArray ||
		slices.ContainsFunc(t.Fields, func(f table.Column) bool { return inexact(f.Type) })
}

// unequalRows gives (exact columns as text, surplus, row), with the rows that could be nearly equal side by side.
// Wherever the compared columns are in scope, it uses only names that no column can have.
func (c comparison) unequalRows(analyzer sql.Analyzer) (*sql.Query, error) {
	have, want, skip := table.Name{Dataset: "compared", Table: "have"}, table.Name{Dataset: "compared", Table: "want"}, table.Name{Dataset: "compared", Table: "skip"}
	tables := sql.Schemas{have: c.schema, want: c.schema}
	var fields, groups, order []string
	exact := []string{"0"}
	for _, column := range c.schema {
		name := sql.Ident(column.Name)
		fields = append(fields, "_sluice_row."+name)
		if groupable(column.Type) {
			groups = append(groups, "_sluice_both.r."+name)
		} else {
			groups = append(groups, "TO_JSON_STRING(_sluice_both.r."+name+")")
		}
		if !inexact(column.Type) {
			exact = append(exact, "r."+name)
		} else if column.Type.Kind == table.KindFloat64 {
			order = append(order, ", r."+name)
		}
	}
	var filter string
	if c.skip != nil {
		tables[skip] = c.skip.Schema
		matches := make([]string, len(c.skipColumns))
		for i, name := range c.skipColumns {
			matches[i] = sql.Same("_sluice_skip."+sql.Ident(c.skip.Schema[i].Name), "_sluice_unequal.r."+sql.Ident(name), c.skip.Schema[i].Type)
		}
		filter = "WHERE NOT EXISTS (SELECT 1 FROM compared.skip _sluice_skip WHERE " + strings.Join(matches, " AND ") + ")"
	}
	text := fmt.Sprintf(`
		SELECT TO_JSON_STRING(STRUCT(%[1]s)) AS exact, copies, r FROM (
			SELECT ANY_VALUE(r) AS r, SUM(side) AS copies FROM (
				SELECT STRUCT(%[2]s) AS r, 1 AS side FROM compared.have _sluice_row
				UNION ALL SELECT STRUCT(%[2]s), -1 FROM compared.want _sluice_row
			) _sluice_both GROUP BY %[5]s HAVING copies != 0
		) _sluice_unequal %[3]s ORDER BY exact%[4]s`,
		strings.Join(exact, ", "), strings.Join(fields, ", "), filter, strings.Join(order, ""), strings.Join(groups, ", "))
	q, err := analyzer.Analyze(text, sql.Env{Tables: tables})
	if err != nil {
		return nil, fmt.Errorf("build the comparison: %w", err)
	}
	return q.Bind(have, c.have).Bind(want, c.want).Bind(skip, c.skip), nil
}
