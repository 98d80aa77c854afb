package trace

import (
	"slices"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// identity names the columns by which a table's changed rows are found: its key, or else all that = can compare,
// or else all that can be grouped.
func identity(t warehouse.Table) []string {
	if len(t.Key) > 0 {
		return t.Key
	}
	columns := keep(t.Schema, func(c table.Column) bool { return plain(c.Type) })
	if len(columns) == 0 {
		columns = keep(t.Schema, func(c table.Column) bool { return groupable(c.Type) })
	}
	return table.Schema(columns).Names()
}

// signedWrite applies the signed rows of a linear query to its table. They are the scope, and carry their other columns.
func signedWrite(d differ, q *sql.Query, t warehouse.Table) warehouse.Write {
	matched := t.Schema.Pick(identity(t)...)
	schema := slices.Concat(matched, keep(t.Schema, func(c table.Column) bool { return matched.Index(c.Name) < 0 })).Nullable()
	outputs := sql.Each(schema, func(c table.Column) sql.Expr { return q.Outputs[q.Schema.Index(c.Name)].Column.Read() })
	signed := append(slices.Clone(schema), table.Column{Name: warehouse.SignColumn, Type: table.Of(table.KindInt64)})

	old, scope := sql.NewTableScan(warehouse.OldRowsTable, schema), sql.NewTableScan(warehouse.ScopeTable, signed)
	both := union(d.spread([]weighted{{scan: old}}, reads(old.Cols)...), sql.Relation{Scan: scope, Cols: scope.Cols})
	cols := newColumns(schema)
	return warehouse.Write{
		Table: t.Name,
		Scope: warehouse.Scope{Keys: d.finish(d.spread(d.delta(q.Root), outputs...), signed), Carried: len(signed) - len(matched)},
		Rows:  d.finish(sql.Relation{Scan: copies(net(both, cols)), Cols: cols}, schema),
	}
}

// AsOf returns a query for some columns of a table as they were at a version that its feed reaches back to.
func AsOf(t warehouse.Table, schema table.Schema, version int64) *sql.Query {
	b := newBuilder(sql.Values(nil, nil))
	now, changes := sql.NewTableScan(t.Name, schema), feedRows(t.Name, schema, version)
	var on []sql.Expr
	for _, name := range identity(t) {
		if i := schema.Index(name); i >= 0 && plain(schema[i].Type) {
			on = append(on, matches(now.Cols[i].Read(), changes.Cols[i].Read(), false)...)
		}
	}
	touched := &sql.Subquery{Kind: sql.ExistsSubquery, Scan: filter(changes.Scan, on...)}
	undone := weighted{changes.Scan, reads(changes.Cols[len(schema):])}.negated()
	both := union(
		b.spread([]weighted{{scan: filter(now, touched)}}, reads(now.Cols)...),
		b.spread([]weighted{undone}, reads(changes.Cols[:len(schema)])...))
	cols := newColumns(schema)
	former := sql.Relation{Scan: copies(net(both, cols)), Cols: cols}
	return b.finish(union(b.project(filter(now, not(touched)), reads(now.Cols)...), former), schema)
}
