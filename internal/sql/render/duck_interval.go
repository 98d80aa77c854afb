package render

import (
	"slices"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// unifyIntervals rewrites whatever groups rows by an interval, so that those of one length are one value.
// DuckDB takes 1 month less 1 day and 29 days for two.
func unifyIntervals(root sql.Scan) sql.Scan {
	if !sql.Contains(root, func(n sql.Node) bool { e, ok := n.(sql.Expr); return ok && hasInterval(e) || unitesIntervals(n) }) {
		return root
	}
	return rewriteScans(root, func(scan sql.Scan) sql.Scan {
		switch s := scan.(type) {
		case *sql.Aggregate:
			return unifyGroups(s)
		case *sql.Analytic:
			for i, c := range s.Calls {
				s.Calls[i].AggregateCall = unifyDistinct(&s.Input, c.AggregateCall, c.Window.PartitionBy)
			}
		case *sql.SetOp:
			if unitesIntervals(s) {
				return s.AsGroups(func(groups *sql.Aggregate) sql.Scan { return unifyGroups(groups) })
			}
		}
		return scan
	})
}

func hasInterval(e sql.Expr) bool { return holdsInterval(e.ResultType()) }

func holdsInterval(t table.Type) bool {
	return t.Kind == table.KindInterval || t.Elem != nil && holdsInterval(*t.Elem) ||
		slices.ContainsFunc(t.Fields, func(f table.Column) bool { return holdsInterval(f.Type) })
}

// lengths spells a value with each interval in it replaced by its length.
func (d duck) lengths(t table.Type, value string) string {
	switch {
	case !holdsInterval(t):
		return value
	case t.Kind == table.KindInterval:
		return intervalLength(value)
	case t.Kind == table.KindArray:
		item := d.fresh()
		return fill("list_transform($1, lambda $2: $3)", value, item, d.lengths(*t.Elem, item))
	}
	return d.share([]string{value}, func(v []string) string {
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = d.lengths(f.Type, field(v[0], i))
		}
		return branches("", []string{v[0] + " IS NOT NULL", duckStruct(fields)})
	})
}

func unitesIntervals(n sql.Node) bool {
	s, ok := n.(*sql.SetOp)
	return ok && s.Kind.Distinct() && slices.ContainsFunc(sql.Each(s.Cols, sql.Column.Read), hasInterval)
}

// unifyGroups changes s, which must be a copy.
func unifyGroups(s *sql.Aggregate) *sql.Aggregate {
	needed := slices.ContainsFunc(s.Keys, func(k sql.Computed) bool { return hasInterval(k.Expr) })
	if !needed && !slices.ContainsFunc(s.Calls, distinctIntervals) {
		return s
	}
	var group []sql.Expr
	for i, k := range s.Keys {
		if s.Keys[i].Expr = addColumn(&s.Input, k.Expr); s.Sets == nil {
			group = append(group, s.Keys[i].Expr)
		}
	}
	for i, k := range s.Keys {
		if hasInterval(k.Expr) {
			s.Keys[i].Expr = representative(&s.Input, k.Expr, group)
		}
	}
	for i, c := range s.Calls {
		s.Calls[i] = unifyDistinct(&s.Input, c, group)
	}
	return s
}

func distinctIntervals(c sql.AggregateCall) bool {
	return (c.Distinct || c.Name == "approx_count_distinct" || c.Name == "approx_top_count") && hasInterval(c.Args[0])
}

func unifyDistinct(input *sql.Scan, c sql.AggregateCall, group []sql.Expr) sql.AggregateCall {
	if distinctIntervals(c) {
		c.Args[0] = representative(input, addColumn(input, c.Args[0]), group)
	}
	return c
}

// representative adds a column that is the same for all of a group's intervals of one length.
func representative(input *sql.Scan, interval sql.Expr, group []sql.Expr) sql.Expr {
	call := sql.AnalyticCall{Window: sql.Window{PartitionBy: append(slices.Clip(group), interval)}}
	call.Column, call.Name, call.Args = sql.NewColumn("", interval.ResultType()), "first_value", []sql.Expr{interval}
	*input = &sql.Analytic{Input: *input, Calls: []sql.AnalyticCall{call}}
	return call.Column.Read()
}
