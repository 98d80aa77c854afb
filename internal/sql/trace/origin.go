package trace

import (
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
)

// origin says whether the values that a column had before a change can still be found. The tables
// have moved on, so only what the changed rows and the present ones give row by row can be.
type origin struct {
	// lost names what computes the column, if they cannot.
	lost string
	// extreme marks a value that depends on a MIN or MAX, which takes a further query to find.
	extreme bool
}

// origins has an entry for each column of a tree that is not simply a function of rows.
type origins map[sql.ColumnID]origin

func (o origins) of(exprs ...sql.Expr) origin {
	var worst origin
	if slices.ContainsFunc(exprs, func(e sql.Expr) bool { return !portable(e) }) {
		worst.lost = "a subquery"
	}
	for _, c := range columnsIn(exprs...) {
		if worst.lost == "" {
			worst.lost = o[c.ID].lost
		}
		worst.extreme = worst.extreme || o[c.ID].extreme
	}
	return worst
}

func (o origins) findable(e sql.Expr) bool { return o.of(e).lost == "" }

// note adds the columns of n and of all below it.
func (o origins) note(n sql.Node) {
	if !readsTable(n) {
		return
	}
	for _, child := range sql.Children(n) {
		o.note(child)
	}
	switch s := n.(type) {
	case *sql.Project:
		for _, c := range s.Computed {
			o[c.Column.ID] = o.of(c.Expr)
		}
	case *sql.Unnest:
		for _, c := range s.Columns()[len(s.Input.Columns()):] {
			o[c.ID] = o.of(append(sql.Conjuncts(s.On), s.Array)...)
		}
	case *sql.SetOp:
		for i, c := range s.Cols {
			o[c.ID] = o.of(sql.Each(s.Inputs, func(r sql.Relation) sql.Expr { return r.Cols[i].Read() })...)
		}
	case *sql.Analytic:
		for _, c := range s.Calls {
			o[c.Column.ID] = origin{lost: "the window function " + functionName(c.Name)}
		}
	case *sql.Aggregate:
		o.noteAggregate(s)
	}
}

func (o origins) noteAggregate(s *sql.Aggregate) {
	for _, c := range s.Columns() {
		o[c.ID] = origin{lost: "ROLLUP, CUBE or GROUPING SETS"}
	}
	for _, key := range commonKeys(s) {
		o[key.Column.ID] = o.of(key.Expr)
	}
	for _, c := range s.Calls {
		o[c.Column.ID] = origin{lost: "the aggregate " + functionName(c.Name)}
		if isExtreme(s, c) && o.of(append(keyExprs(s.Keys), c.Args[0])...).lost == "" {
			o[c.Column.ID] = origin{extreme: true}
		}
	}
}

// isExtreme reports whether a call is the plain MIN or MAX of a plain group.
func isExtreme(s *sql.Aggregate, c sql.AggregateCall) bool {
	return (c.Name == "min" || c.Name == "max") && c.Having == nil && s.Sets == nil && len(s.Keys) > 0 && portable(c.Args[0]) &&
		!slices.ContainsFunc(s.Keys, func(key sql.Computed) bool { return !matchable(key.Column.Type) })
}

// soleExtreme returns the only call that the expressions read, if that isExtreme.
func soleExtreme(s *sql.Aggregate, exprs []sql.Expr) (sql.AggregateCall, bool) {
	read := keep(s.Calls, func(c sql.AggregateCall) bool {
		return slices.ContainsFunc(exprs, columnSet{c.Column.ID: true}.touches)
	})
	if len(read) != 1 {
		return sql.AggregateCall{}, false
	}
	return read[0], isExtreme(s, read[0])
}

func functionName(name string) string {
	if name == sql.OpCountStar {
		return "COUNT"
	}
	name, _ = sql.CutCollated(name)
	return strings.ToUpper(name)
}
