package model

import (
	"slices"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
)

// unfold writes out the views that a query reads, or reports why it cannot. It gives nil for nil.
func (c *compiler) unfold(u *unit, path string, query *sql.Query) *sql.Query {
	isView := func(name table.Name) bool { return c.graph.View(name) != nil }
	if query == nil || !slices.ContainsFunc(query.Tables(), isView) {
		return query
	}
	if query.Text == "" {
		if query = c.analyze(u, path, spell(query)); query == nil {
			return nil
		}
	}
	unfolded, err := c.analyzer.Unfold(query, c.graph.View, c.env())
	if err != nil {
		u.sqlFault(path, err)
	}
	return unfolded
}

// spell returns the text of a check's query.
func spell(query *sql.Query) string {
	if query.Text != "" {
		return query.Text[:query.Layout.End]
	}
	text, _ := render.GoogleSQL(query, func(name table.Name) (string, error) { return sql.Path(name), nil }) // it has nothing to refuse
	return text
}

// seeThroughViews has the unit's outline mention, at each view's place, the tables behind it.
func (c *compiler) seeThroughViews(u *unit) {
	var mentions []sql.Mention
	for _, mention := range u.outline.Tables {
		other := c.units[mention.Name]
		if other == nil || other.Strategy != View || other.depth > 0 {
			mentions = append(mentions, mention)
			continue
		}
		seen := map[table.Name]bool{}
		for _, behind := range other.outline.Tables {
			if !seen[behind.Name] {
				seen[behind.Name], mentions = true, append(mentions, sql.Mention{Name: behind.Name, Offset: mention.Offset})
			}
		}
	}
	u.outline.Tables = mentions
}
