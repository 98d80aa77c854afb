package model

import (
	"slices"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/trace"
	"example.com/sluice/internal/table"
)

// isCopy reports whether an expression only passes on a column's value, if perhaps as text.
func isCopy(expr sql.Expr) bool {
	switch e := expr.(type) {
	case *sql.ColumnRef:
		return true
	case *sql.Cast:
		return e.Type.Kind == table.KindString && isCopy(e.Expr)
	case *sql.Call:
		return (e.Name == "coalesce" || e.Name == "ifnull") && !slices.ContainsFunc(e.Args, func(arg sql.Expr) bool { return !isCopy(arg) })
	}
	return false
}

// Copies has, for each column of the model's table, the input columns whose values it holds. It has none for one that is computed.
func (m *Model) Copies() [][]ColumnName {
	f := traceFlow(m.Query)
	copies := map[sql.ColumnID]bool{}
	var isCopied func(id sql.ColumnID) bool
	isCopied = func(id sql.ColumnID) bool {
		if known, seen := copies[id]; seen {
			return known
		}
		d := f.columns[id]
		copies[id] = false // for a recursion
		copies[id] = d != nil && (len(d.inputs) > 0 || d.copied && !slices.ContainsFunc(d.reads, func(read sql.ColumnID) bool { return !isCopied(read) }))
		return copies[id]
	}
	return sql.Each(m.Table.Schema, func(c table.Column) []ColumnName {
		if id := m.output(c.Name).ID; isCopied(id) {
			return f.trace(id).inputs
		}
		return nil
	})
}

// Outlives reports whether a model keeps windows that running them again would not give, since their inputs have expired
// or are read as they were at the time.
func (g *Graph) Outlives(m *Model) bool {
	if !m.Windowed || m.Spec.Strategy == Replace {
		return false
	}
	external := func(name table.Name) bool { return g.inputs[name].Kind == ExternalInput }
	return len(m.Spec.AsOfRun) > 0 || slices.ContainsFunc(m.Inputs, external) || trace.Windows(m.Query).OnlyLabels() ||
		m.Spec.Lateness != nil && g.expires(m.Table.Name, map[table.Name]bool{})
}

// expires reports whether a table, or any that it is made from, loses its old rows.
func (g *Graph) expires(name table.Name, seen map[table.Name]bool) bool {
	m := g.models[name]
	if m == nil || seen[name] {
		return g.inputs[name].Expires
	}
	seen[name] = true
	return slices.ContainsFunc(m.Inputs, func(input table.Name) bool { return g.expires(input, seen) })
}
