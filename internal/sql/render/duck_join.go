package render

import (
	"slices"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// DuckDB has no plan for an outer join whose ON clause holds a subquery or reads an outer query, nor for a FULL JOIN
// whose inputs read one. It has one for any filter, so those joins are rewritten as subqueries that filter.

// maxFullJoins bounds the rewritten FULL JOINs in a query, since each doubles its inputs.
const maxFullJoins = 6

type joinRewriter struct {
	duck
	used      map[sql.ColumnID]bool
	fullJoins int
	// shared has the columns of the WITH queries that correlated subqueries read. DuckDB may take those for correlated too.
	shared map[sql.ColumnID]bool
}

func (d duck) rewriteJoins(root sql.Scan) sql.Scan {
	if !sql.Contains(root, isSubquery) {
		return root
	}
	r := &joinRewriter{duck: d, used: d.query.Used(), shared: sharedColumns(root)}
	return rewriteScans(root, func(scan sql.Scan) sql.Scan {
		switch s := scan.(type) {
		case *sql.Join:
			return r.rewrite(s)
		case *sql.Unnest:
			return r.rewriteUnnest(s)
		}
		return scan
	})
}

func sharedColumns(root sql.Scan) map[sql.ColumnID]bool {
	shared := map[sql.ColumnID]bool{}
	sql.Walk(root, func(n sql.Node) bool {
		sub, ok := n.(*sql.Subquery)
		if !ok || len(sql.FreeColumns(sub.Scan)) == 0 && !isSearch(sub) {
			return true
		}
		sql.Walk(sub.Scan, func(n sql.Node) bool {
			if ref, ok := n.(*sql.WithRef); ok && len(ref.Columns()) > 0 {
				shared[ref.Columns()[0].ID] = true
			}
			return true
		})
		return false
	})
	return shared
}

func (r *joinRewriter) readsShared(s sql.Scan) bool {
	return len(r.shared) > 0 && sql.Contains(s, func(n sql.Node) bool {
		ref, ok := n.(*sql.WithRef)
		return ok && len(ref.Columns()) > 0 && r.shared[ref.Columns()[0].ID]
	})
}

// rewriteUnnest changes s, which must be a copy.
func (r *joinRewriter) rewriteUnnest(s *sql.Unnest) sql.Scan {
	on := s.On
	if on == nil || covers(on, s) && !sql.Contains(on, isSubquery) {
		return s
	}
	if !s.Outer {
		s.On = nil
		return restricted(s, on)
	}
	array := addColumn(&s.Input, s.Array)
	elements := &sql.Unnest{Input: &sql.SingleRow{}, Array: array, Element: s.Element, Offset: s.Offset}
	return r.leftJoin(s.Input, elements, on)
}

// covers reports whether a scan has all the columns that e reads.
func covers(e sql.Expr, scan sql.Scan) bool {
	own := scan.Columns()
	return !slices.ContainsFunc(sql.FreeColumns(e), func(read sql.Column) bool {
		return !slices.ContainsFunc(own, func(c sql.Column) bool { return c.ID == read.ID })
	})
}

// rewrite changes s, which must be a copy.
func (r *joinRewriter) rewrite(s *sql.Join) sql.Scan {
	plain := s.On == nil || covers(s.On, s)
	if s.Kind == sql.InnerJoin {
		if plain {
			return s
		}
		return &sql.Filter{Input: &sql.Join{Left: s.Left, Right: s.Right}, Where: s.On}
	}
	if plain && (s.Kind != sql.FullJoin || len(sql.FreeColumns(s)) == 0 && !r.readsShared(s)) {
		if hoisted := hoistSubqueries(*s); hoisted.On == nil || !sql.Contains(hoisted.On, isSubquery) {
			return hoisted
		}
	}
	switch s.Kind {
	case sql.LeftJoin:
		r.requireStable(s.Right)
		return r.leftJoin(s.Left, s.Right, s.On)
	case sql.RightJoin:
		r.requireStable(s.Left)
		return r.leftJoin(s.Right, s.Left, s.On)
	}
	r.requireStable(s)
	return r.fullJoin(s)
}

// hoistSubqueries makes a column of each subquery that reads only one side, which may leave a join that DuckDB can hash.
// One in a conditional moves only with all of that.
func hoistSubqueries(s sql.Join) *sql.Join {
	var hoist func(e sql.Expr) sql.Expr
	hoist = func(e sql.Expr) sql.Expr {
		call, isCall := e.(*sql.Call)
		switch {
		case !sql.Contains(e, isSubquery) || volatile(e):
			return e
		case covers(e, s.Right):
			return addColumn(&s.Right, e)
		case covers(e, s.Left):
			return addColumn(&s.Left, e)
		case isSubquery(e), isCall && slices.Contains(conditionals, call.Name):
			return e
		}
		return sql.Mapper{Expr: hoist}.OverExpr(e)
	}
	if s.On != nil {
		s.On = hoist(s.On)
	}
	return &s
}

// requireStable refuses rows that the rewritten join reads more than once, if they could differ each time.
func (r *joinRewriter) requireStable(s sql.Scan) {
	sql.Walk(s, func(n sql.Node) bool {
		if _, limits := n.(*sql.Limit); isVolatile(n) || limits && sql.Nondeterminism(n) != "" {
			r.refuse(sql.Nondeterminism(n) + " in an outer join that reads an outer query, or has a subquery of both its sides,")
		}
		return true
	})
}

func restricted(s sql.Scan, where sql.Expr) sql.Scan {
	if where == nil {
		return s
	}
	return &sql.Filter{Input: s, Where: where}
}

// leftJoin gives each row an array of its partners, and unnests that. Columns that nothing uses become NULL.
func (r *joinRewriter) leftJoin(kept, other sql.Scan, on sql.Expr) sql.Scan {
	carried := slices.DeleteFunc(slices.Clone(other.Columns()), func(c sql.Column) bool { return !r.used[c.ID] })
	partners := restricted(other, on)
	row := addColumn(&partners, makeStruct(sql.Each(carried, sql.Column.Read))).(*sql.ColumnRef).Column
	partners, fresh := sql.Copy(partners)
	array := &sql.Subquery{Kind: sql.ArraySubquery, Scan: partners, Column: fresh[row.ID]}
	fields := sql.Each(other.Columns(), func(c sql.Column) sql.Computed {
		if i := slices.IndexFunc(carried, func(other sql.Column) bool { return other.ID == c.ID }); i >= 0 {
			return sql.Computed{Column: c, Expr: &sql.Field{Expr: row.Read(), Index: i}}
		}
		return nullAs(c)
	})
	return &sql.Project{Input: &sql.Unnest{Input: kept, Array: array, Element: row, Outer: true}, Computed: fields}
}

func nullAs(c sql.Column) sql.Computed {
	return sql.Computed{Column: c, Expr: &sql.Const{Type: c.Type, Value: table.Null}}
}

// fullJoin is the left join, and then the right side's rows that have no partner.
func (r *joinRewriter) fullJoin(s *sql.Join) sql.Scan {
	if r.fullJoins++; r.fullJoins > maxFullJoins {
		r.refuse("a query with more than " + itoa(maxFullJoins) + " FULL JOINs that read an outer query, or have a subquery of both their sides,")
		return s
	}
	partners, _ := sql.Copy(restricted(s.Left, s.On))
	unmatched := restricted(s.Right, sql.Predicate(sql.OpNot, &sql.Subquery{Kind: sql.ExistsSubquery, Scan: partners}))
	padded := &sql.Project{Input: unmatched, Computed: sql.Each(s.Left.Columns(), nullAs)}
	union := &sql.SetOp{Kind: sql.UnionAll, Cols: s.Columns()}
	for _, part := range []sql.Scan{r.leftJoin(s.Left, s.Right, s.On), padded} {
		copied, fresh := sql.Copy(part)
		cols := sql.Each(union.Cols, func(c sql.Column) sql.Column { return fresh[c.ID] })
		union.Inputs = append(union.Inputs, sql.Relation{Scan: copied, Cols: cols})
	}
	return union
}
