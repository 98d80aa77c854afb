package model

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// Stranded returns, with the cause, the models that name a retired column: one that its source has dropped or
// renamed, and that the warehouse keeps as NULL. A model that takes it in by * only passes it on.
func (g *Graph) Stranded(analyzer sql.Analyzer, retired map[table.Name][]string) map[table.Name]error {
	stranded, retired := map[table.Name]error{}, maps.Clone(retired)
	for _, m := range g.WithMonitors() {
		left, gone := sql.Schemas{}, []string(nil)
		for _, input := range m.Inputs {
			schema, _ := g.Schema(input)
			left[input] = slices.DeleteFunc(slices.Clone(schema), func(c table.Column) bool { return containsFold(retired[input], c.Name) })
			for _, name := range retired[input] {
				gone = append(gone, ColumnName{input, name}.String())
			}
		}
		if len(gone) == 0 {
			continue
		}
		q, err := analyzer.Analyze(m.Query.Text, sql.Env{Tables: left, Params: windowParams})
		if located, ok := errors.AsType[*sql.Error](err); ok && located.Untyped == nil {
			at := m.Spec.Origin.At("query")
			if m.Query.Text == m.Spec.Query {
				at = m.Spec.Origin.Within("query", located.Offset)
			}
			stranded[m.Table.Name] = fmt.Errorf("%s: %s; the source no longer has %s, so edit the model",
				at, located.Message, strings.Join(gone, ", "))
		} else if err == nil {
			retired[m.Table.Name] = slices.DeleteFunc(m.Query.Schema.Names(), func(name string) bool { return q.Schema.Index(name) >= 0 })
		}
	}
	return stranded
}
