package sql

import "slices"

// Lengthens reports whether the query, or one bound in it, can make a value that is many times as long as any that it reads.
func (q *Query) Lengthens() bool { return q.find(lengthens) != nil }

func lengthens(n Node) bool {
	switch n := n.(type) {
	case *Call:
		return slices.Contains([]string{
			"repeat", "lpad", "rpad", "replace", "regexp_replace", "generate_array", "generate_date_array", "generate_timestamp_array",
		}, n.Name)
	case *Aggregate:
		return slices.ContainsFunc(n.Calls, AggregateCall.collects)
	case *Analytic:
		return slices.ContainsFunc(n.Calls, AnalyticCall.collects)
	case *Subquery:
		return n.Kind == ArraySubquery
	}
	return false
}
