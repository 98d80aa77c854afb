package model

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// derive describes some expressions together. Any may be nil. One that only reads a column gets that column's hash.
func (f *flow) derive(exprs ...sql.Expr) *derivation {
	d := &derivation{copied: !slices.ContainsFunc(exprs, func(e sql.Expr) bool { return !isCopy(e) })}
	hashes := make([]string, len(exprs))
	for i, e := range exprs {
		hashes[i] = f.expr(e, d)
	}
	if len(hashes) == 1 {
		d.hash = hashes[0]
	} else {
		d.hash = digest(hashes...)
	}
	return d
}

func (d *derivation) labelled(label string) *derivation {
	d.hash, d.copied = digest(label, d.hash), false
	return d
}

// expr returns the expression's hash, and adds what else it finds to d.
func (f *flow) expr(expr sql.Expr, d *derivation) string {
	var label string
	switch e := expr.(type) {
	case nil:
		return ""
	case *sql.ColumnRef:
		d.reads = append(d.reads, e.Column.ID)
		if from := f.columns[e.Column.ID]; from != nil {
			return from.hash
		}
	case *sql.Subquery:
		rows := f.scan(e.Scan)
		if e.Kind == sql.ExistsSubquery { // its value is nothing but its conditions
			d.reads = append(d.reads, rows.reads...)
			return digest("exists", rows.hash)
		}
		return digest(fmt.Sprint("subquery", e.Kind), rows.hash, f.expr(e.Column.Read(), d), f.expr(e.In, d))
	case *sql.Const:
		label = sql.Literal(e.Type, e.Value)
	case *sql.Param:
		label, d.window = "@"+e.Name, true
	case *sql.Keyword:
		label = e.Name
	case *sql.Call:
		label = fmt.Sprint(e.Name, e.Safe)
	case *sql.Cast:
		label = fmt.Sprint("cast", e.Type, e.Safe)
	case *sql.MakeStruct:
		label = e.Type.String()
	case *sql.Field:
		label = "." + strings.ToLower(e.Expr.ResultType().Fields[e.Index].Name)
	case *sql.OpaqueExpr:
		label = e.What
	}
	parts, first := []string{label}, len(d.reads)
	for _, child := range sql.Children(expr) {
		if e, ok := child.(sql.Expr); ok {
			parts = append(parts, f.expr(e, d))
		}
	}
	if grain := grainOf(expr); grain > 0 {
		d.grain = max(d.grain, grain)
		f.widened = f.widened || usesWindowStart(expr)
	}
	if call, ok := expr.(*sql.Call); ok && slices.Contains(comparisons, call.Name) && isTime(call.Args[0].ResultType()) && usesWindowStart(call) {
		f.bounded = append(f.bounded, d.reads[first:]...)
	}
	if call, ok := expr.(*sql.Call); ok && (slices.Contains(comparisons, call.Name) || call.Name == sql.OpIn) && sql.Contains(call, isParam) {
		f.compared = append(f.compared, d.reads[first:]...)
	}
	return digest(parts...)
}

func isParam(n sql.Node) bool {
	_, ok := n.(*sql.Param)
	return ok
}

var comparisons = []string{sql.OpEqual, sql.OpLess, sql.OpLessOrEqual, sql.OpGreater, sql.OpGreaterOrEqual, sql.OpBetween}

// call describes an aggregate function, over a window if it is analytic.
func (f *flow) call(call sql.AggregateCall, window sql.Window, total bool) *derivation {
	order, orderKeys := sortKeys(call.OrderBy)
	over, overKeys := sortKeys(window.OrderBy)
	exprs := slices.Concat(call.Args, []sql.Expr{call.Limit, call.Having}, orderKeys, window.PartitionBy, overKeys)
	if frame := window.Frame; frame != nil {
		over += fmt.Sprint(frame.Rows, frame.Start.Kind, frame.End.Kind)
		exprs = append(exprs, frame.Start.Offset, frame.End.Offset)
	}
	d := f.derive(exprs...).labelled(fmt.Sprint(call.Name, len(call.Args), call.Safe, call.Distinct, call.Nulls, call.HavingMin, order, "over", over))
	d.total = total
	return d
}

func sortKeys(keys []sql.SortKey) (directions string, exprs []sql.Expr) {
	for _, key := range keys {
		directions += fmt.Sprint(key.Descending, key.NullsLast)
		exprs = append(exprs, key.Expr)
	}
	return directions, exprs
}

// keepsLatest reports whether an aggregate picks one row, so that the newest window's value is a fair answer for all time.
func keepsLatest(call sql.AggregateCall) bool {
	return call.Name == "max" && isTime(call.Column.Type) || call.Name == "max_by" || call.Name == "any_value" || call.Limit != nil
}

// usesWindowStart looks for @window_start outside subqueries.
func usesWindowStart(expr sql.Expr) bool {
	found := false
	if expr != nil {
		sql.Walk(expr, func(n sql.Node) bool {
			if param, ok := n.(*sql.Param); ok && param.Name == WindowStart {
				found = true
			}
			_, isScan := n.(sql.Scan)
			return !found && !isScan
		})
	}
	return found
}

// grains holds the least length of each date part.
var grains = map[string]time.Duration{
	"MINUTE": time.Minute, "HOUR": time.Hour, "DAY": day, "WEEK": 7 * day, "MONTH": 28 * day, "QUARTER": 90 * day, "YEAR": 364 * day,
}

// grainOf returns the period to which the expression itself truncates a time, or 0.
func grainOf(expr sql.Expr) time.Duration {
	switch e := expr.(type) {
	case *sql.Cast:
		if e.Type.Kind == table.KindDate {
			return day
		}
	case *sql.Call:
		if e.Name == "date" || e.Name == "$extract_date" {
			return day
		}
		if strings.HasSuffix(e.Name, "_trunc") && len(e.Args) > 1 {
			if part, ok := e.Args[1].(*sql.Keyword); ok {
				name, _, _ := strings.Cut(strings.TrimPrefix(part.Name, "ISO"), "_")
				return grains[name]
			}
		}
	}
	return 0
}
