package sql

import (
	"slices"
	"strings"
)

// IsClock reports whether the named function is CURRENT_TIMESTAMP or one of its kin.
func IsClock(function string) bool {
	return slices.Contains([]string{"current_timestamp", "current_date", "current_datetime", "current_time"}, function)
}

// ReadsClock reports whether the query, or one bound in it, calls a function that IsClock.
func (q *Query) ReadsClock() bool {
	isClock := func(n Node) bool {
		call, ok := n.(*Call)
		return ok && IsClock(call.Name)
	}
	return q.find(isClock) != nil
}

// Nondeterminism names the first thing, other than the clock, that lets the query or one bound in it
// give different results over the same rows. It is empty if there is none. Ties in an ORDER BY do not count.
func (q *Query) Nondeterminism() string {
	return Nondeterminism(q.find(func(n Node) bool { return Nondeterminism(n) != "" }))
}

// find returns the first node that matches, in the query or one bound in it, or nil.
func (q *Query) find(matches func(Node) bool) (found Node) {
	Walk(q.Root, func(n Node) bool {
		if found == nil && matches(n) {
			found = n
		}
		return found == nil
	})
	for _, ref := range q.Refs {
		if found == nil && ref.Bound != nil {
			found = ref.Bound.find(matches)
		}
	}
	return found
}

// Nondeterminism is Query.Nondeterminism for one node, apart from its children.
func Nondeterminism(n Node) string {
	switch n := n.(type) {
	case *Call:
		if n.Name == "rand" || n.Name == "generate_uuid" || n.Name == "session_user" {
			return strings.ToUpper(n.Name)
		}
	case *Limit:
		if !ordered(n.Input) {
			return "LIMIT without ORDER BY"
		}
	case *Aggregate:
		for _, call := range n.Calls {
			if what := call.nondeterminism(); what != "" {
				return what
			}
		}
	case *Analytic:
		for _, call := range n.Calls {
			if what := call.nondeterminism(); what != "" {
				return what
			}
		}
	case *Subquery:
		if n.Kind == ArraySubquery && !ordered(n.Scan) && !inArrayOrder(n.Scan) {
			return "ARRAY subquery without ORDER BY"
		}
	case *OpaqueScan:
		return n.What
	}
	return ""
}

func (c AggregateCall) nondeterminism() string {
	name := strings.ToUpper(c.Name)
	switch {
	case name == "ANY_VALUE" && c.Having == nil, strings.HasPrefix(name, "APPROX_"):
		return name
	case c.collects() && len(c.OrderBy) == 0:
		return name + " without ORDER BY"
	}
	return ""
}

func (c AggregateCall) collects() bool {
	return c.Name == "array_agg" || c.Name == "string_agg" || c.Name == "array_concat_agg"
}

func (c AnalyticCall) nondeterminism() string {
	name := strings.ToUpper(c.Name)
	partial := c.Window.Frame != nil && c.Window.Frame.Rows &&
		(c.Window.Frame.Start.Kind != UnboundedPreceding || c.Window.Frame.End.Kind != UnboundedFollowing)
	switch {
	case name == "ANY_VALUE":
		return name
	case len(c.Window.OrderBy) == 0 && (name == "ROW_NUMBER" || c.collects() || partial):
		return name + " without ORDER BY"
	}
	return ""
}

// ordered reports whether an ORDER BY decides the order of the scan's rows.
func ordered(s Scan) bool {
	switch s := s.(type) {
	case *Sort:
		return true
	case *Project:
		return ordered(s.Input)
	case *Limit:
		return ordered(s.Input)
	case *With:
		return ordered(s.Body)
	}
	return false
}

// inArrayOrder reports whether the scan only filters and maps one array, whose order both back ends keep.
func inArrayOrder(s Scan) bool {
	switch s := s.(type) {
	case *SingleRow:
		return true
	case *Unnest:
		_, alone := s.Input.(*SingleRow)
		return alone
	case *Project:
		return inArrayOrder(s.Input)
	case *Filter:
		return inArrayOrder(s.Input)
	}
	return false
}

// Recurses reports whether the query, or one bound in it, has a recursive WITH query.
func (q *Query) Recurses() bool {
	return q.find(func(n Node) bool {
		_, ok := n.(*Recursive)
		return ok
	}) != nil
}
