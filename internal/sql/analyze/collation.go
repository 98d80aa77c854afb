package analyze

import (
	"slices"
	"strconv"
	"strings"

	gsql "github.com/goccy/go-googlesql"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// The analyzer propagates collations, and these functions spell each out where it takes effect.
// What they cannot spell becomes opaque, so that it runs only from its text.

// collatedFunctions have a form that sql.Collated names.
var collatedFunctions = []string{
	sql.OpEqual, sql.OpNotEqual, sql.OpLess, sql.OpLessOrEqual, sql.OpGreater, sql.OpGreaterOrEqual, sql.OpBetween,
	sql.OpIn, sql.OpDistinct, sql.OpNotDistinct, sql.OpCaseValue, "nullif", "greatest", "least",
	"$like", "$like_any", "$like_all", "$not_like_any", "$not_like_all",
	"$like_any_array", "$like_all_array", "$not_like_any_array", "$not_like_all_array",
	"starts_with", "ends_with", "strpos", "instr", "replace", "split",
}

// passingAggregates do not compare their arguments, unless they have DISTINCT.
var passingAggregates = []string{
	"count", "any_value", "array_agg", "array_concat_agg", "string_agg", "lag", "lead", "first_value", "last_value", "nth_value",
}

const nestedCollation = "comparing a STRUCT or an ARRAY that holds a collated STRING"

// annotated reports whether a value or any part of it has a collation, which is the only annotation that is enabled.
func annotated(annotations *gsql.AnnotationMap, err error) bool {
	return must(annotations, err) != nil && !must(annotations.Empty())
}

func isCollated(node gsql.ResolvedExprNode) bool {
	return annotated(node.(interface {
		TypeAnnotationMap() (*gsql.AnnotationMap, error)
	}).TypeAnnotationMap())
}

func refused(what string, e sql.Expr) sql.Expr {
	return &sql.OpaqueExpr{What: what, Args: []sql.Expr{e}, Type: e.ResultType()}
}

// collationKey gives what a collated value is grouped and sorted by.
func collationKey(e sql.Expr) sql.Expr {
	if e.ResultType().Kind != table.KindString {
		return refused(nestedCollation, e)
	}
	return sql.CollationKey(e)
}

// compared copies an expression by which rows are partitioned or sorted.
func (c *copier) compared(ref *gsql.ResolvedColumnRef) sql.Expr {
	column := c.column(must(ref.Column()))
	if column.Collated {
		return collationKey(column.Read())
	}
	return column.Read()
}

// withCollation returns the value for the default collation, and its edit for sql.CaseInsensitive.
func withCollation(value, collation sql.Expr, edit func(sql.Expr) sql.Expr) sql.Expr {
	name, ok := collation.(*sql.Const)
	switch {
	case !ok:
		return &sql.OpaqueExpr{What: "a collation that is not a literal", Args: []sql.Expr{value, collation}, Type: value.ResultType()}
	case name.Value.Text() == sql.CaseInsensitive:
		return edit(value)
	case name.Value.Text() == "":
		return value
	}
	return refused("the collation "+strconv.Quote(name.Value.Text()), value)
}

// orderedBy copies the expression of an item of ORDER BY, whose COLLATE clause overrides the value's own collation.
func (c *copier) orderedBy(n *gsql.ResolvedOrderByItem) sql.Expr {
	if clause := c.expr(must(n.CollationName())); clause != nil {
		return withCollation(c.expr(must(n.ColumnRef())), clause, collationKey)
	}
	return c.compared(must(n.ColumnRef()))
}

func collateCall(n *gsql.ResolvedFunctionCall, call *sql.Call) sql.Expr {
	if call.Name == "collate" {
		return withCollation(call.Args[0], call.Args[1], func(e sql.Expr) sql.Expr { return e })
	}
	// NULLIF compares under its arguments' collation, though the analyzer lists none for it.
	affected := must(n.CollationListSize()) > 0 || call.Name == "nullif" && slices.ContainsFunc(must(n.ArgumentList()), isCollated)
	switch {
	case !affected:
		return call
	case call.Name == sql.OpInArray:
		return refused("IN UNNEST with a collation", call)
	case !slices.Contains(collatedFunctions, call.Name):
		return refused(strings.ToUpper(strings.TrimPrefix(call.Name, "$"))+" with a collation", call)
	case call.Args[0].ResultType().Kind != table.KindString:
		return refused(nestedCollation, call)
	}
	call.Name = sql.Collated(call.Name)
	return call
}

// collateIn makes an IN subquery look for a key among keys.
func collateIn(s *sql.Subquery) {
	key := sql.Computed{Column: sql.NewColumn(s.Column.Name, s.Column.Type), Expr: collationKey(s.Column.Read())}
	s.Scan, s.Column, s.In = project(s.Scan, []sql.Computed{key}), key.Column, collationKey(s.In)
}

// collateAggregate changes a call whose i-th argument is collated.
func collateAggregate(call *sql.AggregateCall, i int) {
	switch {
	case call.Name == "min", call.Name == "max":
		call.Name = sql.Collated(call.Name)
	case call.Name == "count" && call.Distinct, call.Name == "approx_count_distinct":
		call.Args[i] = collationKey(call.Args[i])
	case call.Distinct:
		call.Args[i] = refused(strings.ToUpper(call.Name)+"(DISTINCT) with a collation", call.Args[i])
	case i == 0 && (call.Name == "max_by" || call.Name == "min_by"):
	case !slices.Contains(passingAggregates, call.Name):
		call.Args[i] = refused(strings.ToUpper(call.Name)+" with a collation", call.Args[i])
	}
}

// collateGroups groups by the keys of collated values. A group shows the least of its spellings by code point,
// so that the result does not depend on the order of rows.
func collateGroups(s *sql.Aggregate) sql.Scan {
	var shown []sql.Computed
	for i, k := range s.Keys {
		if !k.Column.Collated {
			continue
		}
		fresh := func() sql.Column { return sql.NewColumn(k.Column.Name, k.Column.Type) }
		value, key, least := fresh(), fresh(), fresh()
		s.Input = project(s.Input, []sql.Computed{{Column: value, Expr: k.Expr}})
		s.Keys[i] = sql.Computed{Column: key, Expr: collationKey(value.Read())}
		s.Calls = append(s.Calls, sql.AggregateCall{Column: least, Name: "min", Args: []sql.Expr{value.Read()}})
		spelling := least.Read()
		if s.Sets != nil { // where a set that lacks the key shows NULL
			args := []sql.Expr{sql.Predicate(sql.OpIsNull, key.Read()), &sql.Const{Type: key.Type}, spelling}
			spelling = &sql.Call{Name: "if", Args: args, Type: key.Type}
		}
		shown = append(shown, sql.Computed{Column: k.Column, Expr: spelling})
	}
	return project(s, shown)
}

func anyCollated(columns []sql.Column) bool {
	return slices.ContainsFunc(columns, func(c sql.Column) bool { return c.Collated })
}

func collateSet(s *sql.SetOp) sql.Scan {
	switch {
	case s.Kind == sql.UnionAll || !anyCollated(s.Cols):
		return s
	case s.Kind.Distinct():
		return s.AsGroups(collateGroups)
	}
	return &sql.OpaqueScan{What: "INTERSECT ALL or EXCEPT ALL with a collation", Inputs: []sql.Scan{s}, Cols: s.Cols}
}
