package render

import (
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// sharedOperators are spelt alike in both dialects.
var sharedOperators = map[string]string{
	sql.OpNot: "(NOT $1)", sql.OpEqual: "($1 = $2)", sql.OpNotEqual: "($1 <> $2)",
	sql.OpLess: "($1 < $2)", sql.OpLessOrEqual: "($1 <= $2)", sql.OpGreater: "($1 > $2)", sql.OpGreaterOrEqual: "($1 >= $2)",
	sql.OpBetween: "($1 BETWEEN $2 AND $3)", sql.OpIsNull: "($1 IS NULL)", "$is_true": "($1 IS TRUE)", "$is_false": "($1 IS FALSE)",
	sql.OpDistinct: "($1 IS DISTINCT FROM $2)", sql.OpNotDistinct: "($1 IS NOT DISTINCT FROM $2)",
	"coalesce": "COALESCE($*)", "ifnull": "COALESCE($*)",
}

var googleOperators = map[string]string{
	sql.OpAdd: "($1 + $2)", sql.OpSubtract: "($1 - $2)", "$multiply": "($1 * $2)", "$divide": "($1 / $2)", "$unary_minus": "(- $1)",
	"$bitwise_not": "(~ $1)", "$bitwise_and": "($1 & $2)", "$bitwise_or": "($1 | $2)", "$bitwise_xor": "($1 ^ $2)",
	"$bitwise_left_shift": "($1 << $2)", "$bitwise_right_shift": "($1 >> $2)", "$concat_op": "($1 || $2)",
	"$like": "($1 LIKE $2)", sql.OpInArray: "($1 IN UNNEST($2))", "$subscript": "($1)[$2]", "$interval": "(INTERVAL $1 $2)",
	"$like_any_array": "($1 LIKE ANY UNNEST($2))", "$not_like_any_array": "($1 NOT LIKE ANY UNNEST($2))",
	"$like_all_array": "($1 LIKE ALL UNNEST($2))", "$not_like_all_array": "($1 NOT LIKE ALL UNNEST($2))",
	"$array_at_offset": "($1)[OFFSET($2)]", "$safe_array_at_offset": "($1)[SAFE_OFFSET($2)]",
	"$array_at_ordinal": "($1)[ORDINAL($2)]", "$safe_array_at_ordinal": "($1)[SAFE_ORDINAL($2)]",
}

// listOperators compare their first argument with the others.
var listOperators = map[string]string{
	sql.OpIn: "IN", "$like_any": "LIKE ANY", "$like_all": "LIKE ALL", "$not_like_any": "NOT LIKE ANY", "$not_like_all": "NOT LIKE ALL",
}

// namedArguments gives the names of a function's last arguments, which it takes only by name.
var namedArguments = map[string][]string{
	"to_json": {"stringify_wide_numbers"}, "parse_json": {"wide_number_mode"}, "float64": {"wide_number_mode"},
	"json_set": {"create_if_missing"}, "json_array_append": {"append_each_element"}, "json_array_insert": {"insert_each_element"},
	"json_strip_nulls": {"include_arrays", "remove_empty"}, "json_keys": {"mode"},
}

// sharedCall spells the calls that both dialects write alike.
func sharedCall(name string, args []string) (string, bool) {
	switch name {
	case sql.OpAnd:
		return "(" + strings.Join(args, " AND ") + ")", true
	case sql.OpOr:
		return "(" + strings.Join(args, " OR ") + ")", true
	case sql.OpCase, "if":
		return branches("", args), true
	case sql.OpCaseValue:
		return branches(" "+args[0], args[1:]), true
	}
	if operator, ok := listOperators[name]; ok {
		return "(" + args[0] + " " + operator + " (" + strings.Join(args[1:], ", ") + "))", true
	}
	template, ok := sharedOperators[name]
	return fill(template, args...), ok
}

func branches(value string, args []string) string {
	var text strings.Builder
	for ; len(args) > 1; args = args[2:] {
		text.WriteString(" WHEN " + args[0] + " THEN " + args[1])
	}
	return "CASE" + value + text.String() + clause(" ELSE ", args) + " END"
}

func (g google) call(c *sql.Call) string {
	args := each(c.Args, g.expr)
	if text, ok := sharedCall(c.Name, args); ok {
		return text
	}
	if template, ok := googleOperators[c.Name]; ok {
		return fill(template, args...)
	}
	switch {
	case c.Name == sql.OpMakeArray:
		return sql.TypeName(c.Type) + "[" + strings.Join(args, ", ") + "]"
	case c.Name == "$extract":
		return extraction(args[1], args[0], args[2:])
	case strings.HasPrefix(c.Name, "$extract_"):
		return extraction(c.Type.Kind.String(), args[0], args[1:])
	case strings.HasPrefix(c.Name, "$"):
		return g.expr(&sql.OpaqueExpr{What: "the operator " + c.Name[1:]})
	case sql.IsClock(c.Name) && !g.query.Tick.IsZero():
		return g.clockText(sql.ClockUse{Kind: c.Type.Kind, HasZone: len(args) > 0}) + pick(len(args) > 0, " "+strings.Join(args, "")+")", "")
	}
	return functionName(c.Name, c.Safe) + "(" + strings.Join(writtenArguments(c, args), ", ") + ")"
}

func extraction(part, from string, zone []string) string {
	return "EXTRACT(" + part + " FROM " + from + clause(" AT TIME ZONE ", zone) + ")"
}

// writtenArguments undoes what the analyzer does to intervals and named arguments.
func writtenArguments(c *sql.Call, args []string) []string {
	last := len(args) - 1
	shifts := strings.HasSuffix(c.Name, "_add") || strings.HasSuffix(c.Name, "_sub") || strings.HasPrefix(c.Name, "generate_")
	if shifts && last > 1 && c.Args[last].ResultType().Kind == table.KindNull {
		return append(args[:last-1], "INTERVAL "+args[last-1]+" "+args[last])
	}
	names := namedArguments[c.Name]
	if c.Name == "edit_distance" && len(args) > 2 {
		names = []string{"max_distance"}
	}
	if first := len(args) - len(names); first > 0 {
		for i, name := range names {
			args[first+i] = name + " => " + args[first+i]
		}
	}
	return args
}
