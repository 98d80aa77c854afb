package render

import (
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// containerForm is a function on arrays or ranges, which no callback computes because it may return a struct.
type containerForm struct {
	template string
	// The function fails with message, which is an expression, when fault holds.
	fault, message string
}

var containerForms = map[string]containerForm{
	"array_length":  {template: "len($1)"},
	"array_reverse": {template: "list_reverse($1)"},
	"array_first":   {"($1)[1]", "len($1) = 0", "'ARRAY_FIRST cannot get the first element of an empty array'"},
	"array_last":    {"($1)[-1]", "len($1) = 0", "'ARRAY_LAST cannot get the last element of an empty array'"},
	"array_slice": {template: "CASE WHEN $2 IS NOT NULL AND $3 IS NOT NULL THEN list_slice($1, " +
		"CASE WHEN $2 < 0 THEN greatest(len($1) + $2, 0) ELSE least($2, len($1)) END + 1, " +
		"CASE WHEN $3 < 0 THEN greatest(len($1) + $3, -1) ELSE least($3, len($1)) END + 1) END"},
	"$array_at_offset":       {"($1)[$2 + 1]", "$2 < 0 AND $1 IS NOT NULL OR $2 >= len($1)", outOfBounds},
	"$array_at_ordinal":      {"($1)[$2]", "$2 < 1 AND $1 IS NOT NULL OR $2 > len($1)", outOfBounds},
	"$safe_array_at_offset":  {template: "CASE WHEN $2 >= 0 AND $2 < len($1) THEN ($1)[$2 + 1] END"},
	"$safe_array_at_ordinal": {template: "CASE WHEN $2 >= 1 AND $2 <= len($1) THEN ($1)[$2] END"},

	"range":          {"{'f1': $1, 'f2': $2}", "$1 >= $2", "'the start of a RANGE must be before its end'"},
	"range_start":    {template: "($1).f1"},
	"range_end":      {template: "($1).f2"},
	"range_overlaps": {template: "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN NOT " + apart + " END"},
	"range_intersect": {
		"CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN {'f1': greatest(($1).f1, ($2).f1), 'f2': least(($1).f2, ($2).f2)} END",
		apart, "'RANGE_INTERSECT needs ranges that overlap; test them with RANGE_OVERLAPS'",
	},
	"range_contains": {template: "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN (($1).f1 <= $2 IS NOT FALSE) AND ($2 < ($1).f2 IS NOT FALSE) END"},
	"range_contains range": {template: "CASE WHEN $1 IS NOT NULL AND $2 IS NOT NULL THEN " +
		"(($1).f1 IS NULL OR (($1).f1 <= ($2).f1 IS TRUE)) AND (($1).f2 IS NULL OR (($2).f2 <= ($1).f2 IS TRUE)) END"},
}

const (
	outOfBounds = "'array index ' || $2 || ' is out of bounds for an array of ' || len($1) || ' elements'"
	apart       = "((($1).f1 >= ($2).f2 OR ($2).f1 >= ($1).f2) IS TRUE)"
)

func (d duck) container(c *sql.Call, args []string) (string, bool) {
	name := c.Name
	switch {
	case name == sql.OpMakeArray:
		return duckArray(c.Type, args), true
	case name == "array_concat", name == "$concat_op":
		return "(" + strings.Join(args, " || ") + ")", true
	case name == "range_contains" && sql.IsRange(c.Args[1].ResultType()):
		name += " range"
	}
	form, ok := containerForms[name]
	switch {
	case !ok:
		return "", false
	case len(args) == 1 && form.fault == "":
		return fill(form.template, args...), true
	}
	return d.share(args, func(v []string) string {
		if form.fault == "" {
			return fill(form.template, v...)
		}
		failure := pick(c.Safe, "NULL", raise(c.Type, fill(form.message, v...)))
		return branches("", []string{fill(form.fault, v...), failure, fill(form.template, v...)})
	}), true
}

// rangeKey gives a value that sorts as a range does: by its start, where unbounded is least, then by its end.
func (d duck) rangeKey(t table.Type, value string) string {
	return d.share([]string{value}, func(v []string) string {
		return fill("CASE WHEN $1 IS NOT NULL THEN [COALESCE(($1).f1, '-infinity'::$2), COALESCE(($1).f2, 'infinity'::$2)] END", v[0], DuckDBType(t.Fields[0].Type))
	})
}
