package trace

import (
	"slices"
	"strings"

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

	query   *sql.Query
	root    sql.Scan
	origins origins
}

// KeyInput says what a change in one table costs.
type KeyInput struct {
	Table table.Name
	// Traced is false if a change in the table means recomputing everything.
	Traced bool
	// Restricted reports that recomputing a scope uses only a part of the table.
	Restricted bool
	// How says how a change finds its keys, or why it cannot.
	How string

	// direct reports that changed rows give their keys with no look at other rows.
	direct bool
}

// Keys plans the updates of a query by some of the named output columns, which need not be unique. It must have nothing bound.
func Keys(q *sql.Query, key []string) *KeyPlan {
	if why := obstacle(q); why != "" {
		return untraced(q, why)
	}
	root, ok := normalize(q.Root)
	if !ok {
		return untraced(q, tooLarge)
	}
	base := KeyPlan{query: q, root: root, origins: origins{}}
	base.origins.note(root)

	var findable []string
	why := "no column of the result leads back to the changed rows"
	for _, name := range key {
		column := base.output(name)
		switch lost := base.origins.of(column).lost; {
		case lost != "":
			why = "the key " + name + " comes from " + lost
		case !matchable(column.ResultType()):
			why = "the key " + name + " has the type " + column.ResultType().String()
		default:
			findable = append(findable, name)
		}
	}
	if len(findable) == 0 {
		return untraced(q, why)
	}

	// A column that restricts no table adds work and saves little, so it joins the scope only if that traces more inputs.
	direct := keep(findable, func(name string) bool { return reachesTable(root, values(base.output(name))) })
	choices := append([][]string{direct, findable}, sql.Each(findable, func(name string) []string { return []string{name} })...)
	var best *KeyPlan
	for _, columns := range slices.CompactFunc(keep(choices, func(c []string) bool { return len(c) > 0 }), slices.Equal) {
		if p := base.by(columns); best == nil || len(p.traced()) > len(best.traced()) {
			best = p
		}
		if len(best.traced()) == len(best.Inputs) {
			break
		}
	}
	return best
}

// obstacle says why no input of a query can be traced, whatever its key.
func obstacle(q *sql.Query) string {
	switch why := opaque(q); {
	case why != "":
		return "the query uses " + why + ", which cannot be traced"
	case q.Nondeterminism() != "":
		return "the query uses " + q.Nondeterminism() + ", which is not deterministic"
	case q.ReadsClock():
		return "the query reads the clock"
	}
	return ""
}

// opaque names a part of a query that cannot be taken apart, if it has one.
func opaque(q *sql.Query) (what string) {
	sql.Contains(q.Root, func(n sql.Node) bool {
		switch n := n.(type) {
		case *sql.Recursive:
			what = "WITH RECURSIVE"
		case *sql.OpaqueScan:
			what = n.What
		case *sql.OpaqueExpr:
			what = n.What
		case *sql.Call:
			if sql.IsCollationKey(n) {
				what = "COLLATE to group, sort or look up rows"
			}
		}
		return what != ""
	})
	return what
}

func untraced(q *sql.Query, why string) *KeyPlan {
	return &KeyPlan{query: q, Inputs: sql.Each(q.Tables(), func(name table.Name) KeyInput { return KeyInput{Table: name, How: why} })}
}

// by completes a copy of the plan for scopes made of the given columns, by building its queries on trial.
func (p *KeyPlan) by(columns []string) *KeyPlan {
	plan := *p
	plan.Columns = columns
	standIn := sql.Values(p.query.Schema.Pick(columns...), nil)
	n, _ := plan.restrict(standIn)
	for _, name := range p.query.Tables() {
		f, _ := plan.touched(map[table.Name]*sql.Query{name: standIn})
		input := KeyInput{Table: name, Traced: f.refusal == "", How: f.refusal, direct: f.refusal == "" && !f.roundabout}
		input.Restricted = !slices.ContainsFunc(tableScans(p.root), func(s *sql.TableScan) bool {
			return tableOf(p.query, s) == name && !slices.Contains(n.spared, s)
		})
		switch {
		case !input.Traced:
		case len(f.ways) == 0:
			input.How = "the result does not depend on it"
		default:
			input.How = strings.Join(f.ways, "; ")
		}
		plan.Inputs = append(plan.Inputs, input)
	}

	all := map[table.Name]*sql.Query{}
	for _, input := range plan.traced() {
		all[input.Table] = standIn
	}
	if f, _ := plan.touched(all); f.overgrown || n.overgrown {
		return untraced(p.query, tooLarge)
	}
	if len(all) == 0 {
		plan.Columns = nil
	}
	return &plan
}

func (p *KeyPlan) traced() []KeyInput {
	return keep(p.Inputs, func(input KeyInput) bool { return input.Traced })
}

func (p *KeyPlan) output(name string) sql.Expr {
	return p.query.Outputs[p.query.Schema.Index(name)].Column.Read()
}

// Touched returns a query for a superset of the values of Columns whose rows may differ after the changes.
// These are, for traced inputs only, all rows that were added or removed since the result was last right.
// The query reads the tables as they are after the changes.
func (p *KeyPlan) Touched(changes map[table.Name]*sql.Query) *sql.Query {
	f, keys := p.touched(changes)
	return f.finish(keys, p.query.Schema.Pick(p.Columns...))
}

func (p *KeyPlan) touched(changes map[table.Name]*sql.Query) (*finder, sql.Relation) {
	f := &finder{narrower: newNarrower(p.query), origins: p.origins, changes: changes}
	return f, f.changed(p.root, quest{terms: values(sql.Each(p.Columns, p.output)...)})
}

// Restrict returns a query for exactly those rows of the result whose Columns are in scope, where NULL equals NULL.
func (p *KeyPlan) Restrict(scope *sql.Query) *sql.Query {
	n, rows := p.restrict(scope)
	return n.finish(sql.Relation{Scan: rows, Cols: sql.Each(p.query.Outputs, func(o sql.Output) sql.Column { return o.Column })}, p.query.Schema)
}

func (p *KeyPlan) restrict(scope *sql.Query) (*narrower, sql.Scan) {
	n, schema := newNarrower(p.query), p.query.Schema.Pick(p.Columns...)
	cols := sql.Each(schema, func(c table.Column) sql.Column { return sql.NewColumn(c.Name, c.Type) })
	wanted := sql.Relation{Scan: n.embed(table.Name{Table: "scope"}, schema, cols, scope), Cols: cols}
	return n, n.narrow(p.root, values(sql.Each(p.Columns, p.output)...), wanted)
}
