package render

import (
	"errors"
	"fmt"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/builtin"
	"example.com/sluice/internal/sql/hll"
	"example.com/sluice/internal/table"
)

// fold spells DuckDB's aggregates over the rows of one call, in a group or a window.
type fold struct {
	duck
	sql.AggregateCall
	args []string
	// only holds conditions that select rows, and over is the OVER clause, if any.
	only []string
	over string
}

func (f fold) where(condition string) fold {
	f.only = append(f.only[:len(f.only):len(f.only)], condition)
	return f
}

func (f fold) of(function string, args ...string) string {
	text := function + "(" + pick(f.Distinct, "DISTINCT ", "") + strings.Join(args, ", ") + ")"
	if len(f.only) > 0 {
		text += " FILTER (WHERE " + strings.Join(f.only, " AND ") + ")"
	}
	return text + f.over
}

func (d duck) aggregate(c sql.AggregateCall, of *sql.Aggregate, in *rows) string {
	f := fold{duck: d, AggregateCall: c, args: sql.Each(c.Args, d.expr)}
	if c.Having == nil {
		return f.spell()
	}
	function, t, having := pick(c.HavingMin, "min", "max"), c.Having.ResultType(), d.expr(c.Having)
	if c.Name == "any_value" {
		return f.valueAtExtreme(function, t, having)
	}
	if of.Sets != nil {
		return d.refuse("HAVING MAX or MIN together with ROLLUP, CUBE or GROUPING SETS")
	}
	keys := sql.Each(of.Keys, func(k sql.Computed) string { return d.name(k.Column) })
	group := fold{duck: d, over: overClause(keys, nil, nil, nil)}
	return f.where(d.equal(t, having, d.define(in, group.extreme(function, t, having)))).spell()
}

// plainAggregates gives DuckDB's name for those that need nothing more.
var plainAggregates = map[string]string{
	"count": "count", "any_value": "any_value", "logical_and": "bool_and", "logical_or": "bool_or", uncheckedSum: "sum",
}

func (f fold) spell() string {
	if f.Safe && (f.Name == "sum" || f.Name == "avg") {
		return f.refuse("SAFE." + strings.ToUpper(f.Name))
	}
	if name, ok := plainAggregates[f.Name]; ok {
		return f.of(name, f.args...)
	}
	if name, ok := statistics[f.Name]; ok {
		return f.statistic(name)
	}
	if function, ok := sql.CutCollated(f.Name); ok {
		return f.collatedExtreme(function)
	}
	switch f.Name {
	case sql.OpCountStar:
		return f.of("count", "*")
	case "countif":
		return f.of("count", "CASE WHEN "+f.args[0]+" THEN 1 END")
	case "approx_count_distinct":
		f.Distinct = true
		return f.of("count", f.args...)
	case "min", "max":
		return f.extreme(f.Name, f.Column.Type, f.args[0])
	case "bit_and", "bit_or", "bit_xor":
		return f.bits()
	case "sum":
		return f.sum()
	case "avg":
		return f.average()
	case "array_agg":
		return f.collected(f.Nulls == sql.IgnoreNulls)
	case "array_concat_agg":
		return "flatten(" + f.collected(true) + ")"
	case "string_agg":
		return f.joined()
	case "approx_quantiles":
		return f.quantiles()
	case "approx_top_count", "approx_top_sum":
		return f.top()
	case "hll_count.init", "hll_count.merge", "hll_count.merge_partial":
		return f.sketch()
	}
	return f.refuse(strings.ToUpper(f.Name))
}

func (f fold) bits() string {
	t := f.Column.Type
	if t.Kind == table.KindInt64 {
		return f.of(f.Name, f.args...)
	}
	s := builtin.Signature{Name: builtin.BitsOfArray, Args: []table.Type{stringType, table.ArrayOf(t), stringType}, Result: t, Safe: f.Safe}
	return f.callback(s, duckString("$bitwise_"+strings.TrimPrefix(f.Name, "bit_")), f.collected(true), f.args[1])
}

// sketch spells an aggregate of HLL_COUNT, to which duplicates make no difference.
func (f fold) sketch() string {
	s := builtin.Signature{Name: f.Name, Args: sql.Each(f.Args, argumentType), Result: f.Column.Type, Safe: f.Safe}
	s.Args[0] = table.ArrayOf(s.Args[0])
	if len(f.Args) > 1 {
		precision, known := f.evaluate(f.Args[1])
		if err := hll.CheckPrecision(precision.Int64()); known && err != nil && !f.Safe {
			return f.fail(fmt.Errorf("HLL_COUNT.INIT: %w", err))
		}
	}
	f.Distinct = f.Name == "hll_count.init"
	return f.callback(s, append([]string{f.collected(true)}, f.args[1:]...)...)
}

// collected spells the list of the first argument, with the call's ORDER BY and LIMIT. It is NULL if there are no rows.
func (f fold) collected(ignoreNulls bool) string {
	if ignoreNulls {
		f = f.where(f.args[0] + " IS NOT NULL")
	}
	var text string
	if f.Distinct && len(f.OrderBy) > 0 { // DuckDB would then sort by nothing but the argument
		text = f.sortedList(f.of("list", f.args[0]), f.Args[0].ResultType(), f.OrderBy[0])
	} else {
		text = f.of("list", f.args[0]+clause(" ORDER BY ", sql.Each(f.OrderBy, f.sortKey)))
	}
	if f.Limit != nil {
		return "list_slice(" + text + ", 1, " + f.count(f.Limit, "LIMIT") + ")"
	}
	return text
}

func (f fold) joined() string {
	t := f.Column.Type
	separator := pick(t.Kind == table.KindString, "','", "','::BLOB")
	if len(f.args) > 1 {
		separator = f.args[1]
		if v, ok := f.evaluate(f.Args[1]); ok && v.IsNull() {
			return f.fail(errors.New("the separator of STRING_AGG must not be NULL"))
		}
	}
	if t.Kind == table.KindString && f.Limit == nil && len(f.OrderBy) == 0 {
		return f.of("string_agg", f.args[0], separator)
	}
	return f.callback(builtin.Signature{Name: "array_to_string", Args: []table.Type{table.ArrayOf(t), t}, Result: t}, f.collected(true), separator)
}

// size spells the last argument, a constant that must lie between 1 and 100,000.
func (f fold) size() string {
	v, _ := f.constant(f.Args[len(f.Args)-1])
	if v.Int64() < 1 || v.Int64() > 100_000 {
		return f.fail(fmt.Errorf("the last argument of %s must be a constant from 1 to 100000", strings.ToUpper(f.Name)))
	}
	return v.String()
}

// quantiles is exact, which is as good as any approximation.
func (f fold) quantiles() string {
	f.OrderBy = []sql.SortKey{{Expr: f.Args[0]}}
	if isConstant(f.Args[0]) {
		f.OrderBy = nil
	}
	return fill("list_transform([$1], lambda sorted: list_select(sorted, list_transform(range($2 + 1), lambda i: greatest(1, (i * len(sorted) + $2 - 1) // $2))))[1]",
		f.collected(f.Nulls != sql.RespectNulls), f.size())
}

// top sorts a group's values with their weights, sums the runs of equal values, and keeps the heaviest.
func (f fold) top() string {
	weight, t := "1::BIGINT", f.Column.Type.Elem.Fields[1].Type
	if f.Name == "approx_top_sum" {
		invalid := f.args[1] + " < " + f.convert(int64Type, t, "0::BIGINT", false)
		if t.Kind == table.KindFloat64 {
			invalid += " OR isnan(" + f.args[1] + ")"
		}
		weight = branches("", []string{invalid, raise(t, "'APPROX_TOP_SUM takes no weight that is negative or NaN'"), f.args[1]})
	}
	total := fold{duck: f.duck, args: []string{"pair.f2"}, only: []string{"pair.f2 IS NOT NULL"}}
	total.Column.Type = t
	return fill("(SELECT list({'f1': value, 'f2': weight} ORDER BY weight DESC, value)[1:$2] FROM "+
		"(SELECT pair.f1 AS value, $3 AS weight FROM (SELECT unnest(pairs) AS pair FROM (SELECT $1 AS pairs)) GROUP BY 1))",
		f.of("list", duckStruct([]string{f.args[0], weight})), f.size(), total.sum())
}
