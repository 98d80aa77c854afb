// Package trace maps changes in a query's inputs to the parts of its result that they can affect:
// keys for a keyed model, windows for a windowed one. It is pure: trees in, queries out.
// It may name too much, never too little, and says so when it cannot trace an input.
package trace

import (
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// KeyPlan says how to keep a query's result up to date by recomputing some of its keys.
type KeyPlan struct {
	// Columns are the output columns, a part of the key, that scopes are made of.
	// It is empty if nothing can be traced.
	Columns []string
	// Inputs has an entry for each table that the query reads, sorted by name.
	Inputs []KeyInput

	query *sql.Query
}

// KeyInput says what a change in one table costs.
type KeyInput struct {
	Table table.Name
	// Traced is false if a change in the table means recomputing everything.
	Traced bool
	// Restricted reports that recomputing a scope reads only a part of the table.
	Restricted bool
	// How says how a change finds its keys, or why it cannot.
	How string
}

// Keys plans the updates of a query whose result is unique on the named output columns.
func Keys(q *sql.Query, key []string) *KeyPlan {
	p := &KeyPlan{query: q}
	for _, name := range q.Tables() {
		p.Inputs = append(p.Inputs, KeyInput{Table: name, How: "not traced"})
	}
	return p
}

// Touched returns a query for a superset of the values of Columns whose rows may differ after the changes.
func (p *KeyPlan) Touched(map[table.Name]*sql.Query) *sql.Query { return sql.Values(nil, nil) }

// Restrict returns a query for exactly those rows of the result whose Columns are in scope.
func (p *KeyPlan) Restrict(*sql.Query) *sql.Query { return p.query }
