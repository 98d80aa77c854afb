package render

import (
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/floatsum"
	"example.com/sluice/internal/table"
)

var googleOperators = map[string]string{
	sql.OpAdd: "($1 + $2)", sql.OpSubtract: "($1 - $2)", "$multiply": "($1 * $2)", "$divide": "($1 / $2)", "$unary_minus": "(- $1)",
	"$bitwise_not": "(~ $1)", "$bitwise_and": "($1 & $2)", "$bitwise_or": "($1 | $2)", "$bitwise_xor": "($1 ^ $2)",
	"$bitwise_left_shift": "($1 << $2)", "$bitwise_right_shift": "($1 >> $2)", "$concat_op": "($1 || $2)",
	"$like": "($1 LIKE $2)", sql.OpInArray: "($1 IN UNNEST($2))", "$subscript": "($1)[$2]", "$interval": "(INTERVAL $1 $2)",
	"$like_any_array": "($1 LIKE ANY UNNEST($2))", "$not_like_any_array": "($1 NOT LIKE ANY UNNEST($2))",
	"$like_all_array": "($1 LIKE ALL UNNEST($2))", "$not_like_all_array": "($1 NOT LIKE ALL UNNEST($2))",
	"$array_at_offset": "($1)[OFFSET($2)]", "$safe_array_at_offset": "($1)[SAFE_OFFSET($2)]",
	"$array_at_ordinal": "($1)[ORDINAL($2)]", "$safe_array_at_ordinal": "($1)[SAFE_ORDINAL($2)]",
	sql.OpCollationKey: "COLLATE($1, '" + sql.CaseInsensitive + "')",
}

// namedArguments gives the names of a function's last arguments, which it takes only by name.
var namedArguments = map[string][]string{
	"to_json": {"stringify_wide_numbers"}, "parse_json": {"wide_number_mode"}, "float64": {"wide_number_mode"},
	"json_set": {"create_if_missing"}, "json_array_append": {"append_each_element"}, "json_array_insert": {"insert_each_element"},
	"json_strip_nulls": {"include_arrays", "remove_empty"}, "json_keys": {"mode"},
}

func (g google) call(c *sql.Call) string {
	if c.Name == sql.OpLimb {
		return g.expr(floatsum.Spell(c.Args[0], c.Args[1].(*sql.Const).Value.Int64()))
	}
	if function, ok := sql.CutCollated(c.Name); ok {
		return g.collatedCall(function, c)
	}
	args := sql.Each(c.Args, g.expr)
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
