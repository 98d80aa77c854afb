package console

import (
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/lineage"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

const sampleRows = 20

// Card describes a table, but for a model's Explanation.
func (v View) Card(name table.Name) (TableCard, error) {
	t, known := v.table(name)
	if !known {
		return TableCard{}, fmt.Errorf("the project has no table %s", name)
	}
	card := TableCard{Columns: []ColumnCard{}, Sample: v.sample(name, t.Schema)}
	if spec := v.spec(name); spec != nil {
		card.File, card.Query = spec.Origin.File, spec.Query
	}
	m := v.Graph.Model(name)
	for i, c := range t.Schema {
		column := ColumnCard{
			Name: c.Name, Type: c.Type.String(), Description: c.Description, Required: c.Required,
			Key: hasColumn(t.Key, c), PII: hasColumn(v.Graph.PII(name), c),
		}
		if m != nil && i < len(m.Direct.Lineage) {
			for _, origin := range m.Direct.Lineage[i] {
				column.From = append(column.From, columnName(lineage.Node(origin)))
			}
		}
		card.Columns = append(card.Columns, column)
	}
	return card, nil
}

func hasColumn(list []string, c table.Column) bool {
	return slices.ContainsFunc(list, func(name string) bool { return strings.EqualFold(name, c.Name) })
}

// sample asks only for the columns that the warehouse has already, which differ from a model's during its rebuild.
func (v View) sample(name table.Name, schema table.Schema) string {
	stored := v.Catalog.Tables[name].Schema
	if input, ok := v.Graph.Input(name); ok && input.Kind == model.ExternalInput || v.Graph.View(name) != nil {
		stored = schema
	}
	var columns []string
	for _, c := range schema {
		if stored.Index(c.Name) >= 0 && !hasColumn(v.Graph.PII(name), c) {
			columns = append(columns, sql.Ident(c.Name))
		}
	}
	if len(columns) == 0 {
		return ""
	}
	return fmt.Sprintf("SELECT %s\nFROM %s\nLIMIT %d", strings.Join(columns, ", "), sql.From(name), sampleRows)
}

// Lineage gives all that leads to and from DATASET.TABLE.COLUMN.
func (v View) Lineage(column string) ([]ColumnEdge, error) {
	around, err := lineage.Around(v.Graph, column)
	edges := make([]ColumnEdge, len(around.Edges))
	for i, e := range around.Edges {
		edges[i] = ColumnEdge{From: columnName(e.From), To: columnName(e.To)}
	}
	return edges, err
}

func columnName(n lineage.Node) ColumnName {
	return ColumnName{Table: n.Table.String(), Column: n.Column}
}
