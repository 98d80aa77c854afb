// Package narrow finds the parts of large tables that a query needs, where it matches their rows with those of small ones.
// BigQuery skips no storage for a join. It does for a range that is known beforehand, which the small side can tell.
package narrow

import (
	"slices"
	"strconv"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// Tables describes those that a query reads.
type Tables struct {
	// Small reports whether a table is cheap to read a second time, as a feed is.
	Small func(table.Name) bool
	// Prunes lists the columns on which a range spares reading some of a table.
	Prunes func(table.Name) []string
}

// Part is a table's rows that lie in all of some ranges. A query reads it by the name As.
type Part struct {
	Table, As table.Name
	Ranges    []Range
}

// Range holds the values of a column from the lowest that a query gives to the highest. The query reads only small tables.
type Range struct {
	Column table.Column
	Values *sql.Query
	// Nulls says that the range also holds NULL if Values gives one.
	Nulls bool
}

// Query returns one with q's result that reads parts in place of tables. Any more of a table than its part may be read too.
func Query(q *sql.Query, tables Tables) (*sql.Query, []Part) {
	var parts []Part
	return rewrite(q, tables, &parts, nil), parts
}

// limit says that a scan's rows matter only if a column has one of some values.
type limit struct {
	column sql.Column
	values *sql.Query
	nulls  bool
}

// narrower rewrites one query, apart from those bound in it.
type narrower struct {
	origins
	parts *[]Part
	// bound has the queries that new references read.
	bound map[sql.RefID]*sql.Query
}

func rewrite(q *sql.Query, tables Tables, parts *[]Part, limits []limit) *sql.Query {
	if sql.Contains(q.Root, isOpaque) {
		return q
	}
	n, before := narrower{origins: origins{q, tables}, parts: parts, bound: map[sql.RefID]*sql.Query{}}, len(*parts)
	root := n.scan(q.Root, limits, nil)
	if len(*parts) == before {
		return q
	}
	narrowed := q.Derive(root, q.Outputs...)
	for id, bound := range n.bound {
		narrowed = narrowed.BindRef(id, bound)
	}
	return narrowed
}

func isOpaque(n sql.Node) bool {
	switch n.(type) {
	case *sql.OpaqueScan, *sql.OpaqueExpr, *sql.Recursive:
		return true
	}
	return sql.IsCollationKey(n)
}

// scan takes the limits down to the tables. Around has the scans whose columns a subquery can read.
func (n narrower) scan(scan sql.Scan, limits []limit, around []sql.Scan) sql.Scan {
	// below gives the limits of each input in turn.
	var below [][]limit
	var conditions []sql.Expr
	switch s := scan.(type) {
	case *sql.TableScan:
		return n.table(s, limits)
	case *sql.Project:
		below = append(below, slices.Concat(limits, renamed(limits, s.Computed)))
	case *sql.Aggregate:
		if s.Sets == nil {
			below = append(below, renamed(limits, s.Keys))
		}
	case *sql.Sort, *sql.Unnest:
		below = append(below, limits)
	case *sql.SetOp:
		for _, input := range s.Inputs {
			below = append(below, moved(limits, s.Cols, input.Cols))
		}
	case *sql.Filter:
		conditions = sql.Conjuncts(s.Where)
		below = append(below, n.implied(conditions, limits, append(slices.Clip(around), s.Input)))
	case *sql.Join:
		below = n.joined(s, limits, around)
	}
	inputs := inputsOf(scan)
	next := 0
	return sql.Mapper{
		Scan: func(input sql.Scan) sql.Scan {
			var own []limit
			if next++; next <= len(below) {
				own = below[next-1]
			}
			return n.scan(input, own, around)
		},
		Expr: func(e sql.Expr) sql.Expr { return n.subqueries(e, conditions, slices.Concat(around, inputs)) },
	}.OverScan(scan)
}

func inputsOf(s sql.Scan) (inputs []sql.Scan) {
	for _, child := range sql.Children(s) {
		if input, ok := child.(sql.Scan); ok {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// subqueries rewrites those in e. One that is a whole condition of IN needs only the values that it is asked for.
func (n narrower) subqueries(e sql.Expr, conditions []sql.Expr, around []sql.Scan) sql.Expr {
	m := sql.Mapper{Expr: func(e sql.Expr) sql.Expr { return n.subqueries(e, conditions, around) }}
	if sub, ok := e.(*sql.Subquery); ok {
		var limits []limit
		if sub.Kind == sql.InSubquery && slices.Contains(conditions, e) {
			limits = n.limitBy(equality{sub.Column.Read(), sub.In, false}, around)
		}
		m.Scan = func(s sql.Scan) sql.Scan { return n.scan(s, limits, around) }
	}
	return m.OverExpr(e)
}

// joined returns the limits of a join's two sides. Leaving out a row of a side that gets padded makes a NULL of it.
func (n narrower) joined(j *sql.Join, limits []limit, around []sql.Scan) [][]limit {
	matching := n.implied(sql.Conjuncts(j.On), nil, append(slices.Clip(around), j.Left, j.Right))
	strict := slices.DeleteFunc(slices.Clone(limits), func(l limit) bool { return l.nulls })
	switch j.Kind {
	case sql.InnerJoin:
		all := slices.Concat(limits, matching, carried(sql.Conjuncts(j.On), limits))
		return [][]limit{all, all}
	case sql.LeftJoin:
		return [][]limit{limits, slices.Concat(strict, matching, carried(sql.Conjuncts(j.On), on(j.Left, limits)))}
	case sql.RightJoin:
		return [][]limit{slices.Concat(strict, matching, carried(sql.Conjuncts(j.On), on(j.Right, limits))), limits}
	}
	return nil
}

// on keeps the limits on a scan's own columns.
func on(s sql.Scan, limits []limit) []limit {
	return slices.DeleteFunc(slices.Clone(limits), func(l limit) bool { return indexOf(s.Columns(), l.column) < 0 })
}

func (n narrower) table(s *sql.TableScan, limits []limit) sql.Scan {
	ref, _ := n.query.Ref(s.Ref)
	limits = on(s, limits)
	if ref.Bound != nil {
		outputs := sql.Each(s.Schema, func(c table.Column) sql.Column { return ref.Bound.Outputs[ref.Bound.Schema.Index(c.Name)].Column })
		scan := sql.ScanAs(s.Name, s.Schema, s.Cols) // a new reference, since the old one may stand in other places too
		n.bound[scan.Ref] = rewrite(ref.Bound, n.tables, n.parts, moved(limits, s.Cols, outputs))
		return scan
	}
	part := Part{Table: ref.Name, As: table.Name{Dataset: table.HiddenPrefix + "parts", Table: "p" + strconv.Itoa(len(*n.parts))}}
	for _, name := range n.tables.Prunes(ref.Name) {
		column := s.Schema.Index(name)
		if i := slices.IndexFunc(limits, func(l limit) bool { return indexOf(s.Cols, l.column) == column }); i >= 0 {
			part.Ranges = append(part.Ranges, Range{Column: s.Schema[column], Values: limits[i].values, Nulls: limits[i].nulls})
		}
	}
	if len(part.Ranges) == 0 {
		return s
	}
	*n.parts = append(*n.parts, part)
	return sql.ScanAs(part.As, s.Schema, s.Cols)
}

func indexOf(cols []sql.Column, c sql.Column) int {
	return slices.IndexFunc(cols, func(other sql.Column) bool { return other.ID == c.ID })
}

// moved returns the limits on some columns, as limits on those at the same places in another list.
func moved(limits []limit, from, to []sql.Column) (below []limit) {
	for _, l := range limits {
		if i := indexOf(from, l.column); i >= 0 {
			below = append(below, limit{to[i], l.values, l.nulls})
		}
	}
	return below
}

// renamed returns the limits on the columns that only copy another, as limits on that.
func renamed(limits []limit, computed []sql.Computed) (below []limit) {
	for _, c := range computed {
		if ref, ok := c.Expr.(*sql.ColumnRef); ok {
			below = append(below, moved(limits, []sql.Column{c.Column}, []sql.Column{ref.Column})...)
		}
	}
	return below
}
