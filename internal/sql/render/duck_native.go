package render

import (
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/builtin"
	"example.com/sluice/internal/table"
)

// natives holds the templates for common calls, by the name and then the kind of each argument.
// Package builtin defines what a function gives, and these must agree with it: they are only faster.
// DuckDB may run substr on values that the condition keeps from it (see callOf), so its arguments are cut to size too.
var natives = map[string]string{
	"rand":          "random()",
	"generate_uuid": "CAST(uuid() AS VARCHAR)",

	"$add INT64 INT64":            "($1 + $2)",
	"$subtract INT64 INT64":       "($1 - $2)",
	"$multiply INT64 INT64":       "($1 * $2)",
	"$unary_minus INT64":          "(- $1)",
	"abs INT64":                   "abs($1)",
	"div INT64 INT64":             unless("$2 IN (0, -1)", "$1 // $2"),
	"mod INT64 INT64":             unless("$2 IN (0, -1)", "$1 % $2"),
	"$bitwise_and INT64 INT64":    "($1 & $2)",
	"$bitwise_or INT64 INT64":     "($1 | $2)",
	"$bitwise_xor INT64 INT64":    "xor($1, $2)",
	"$unary_minus NUMERIC":        "(- $1)",
	"abs NUMERIC":                 "abs($1)",
	"safe_divide FLOAT64 FLOAT64": unless("NOT isfinite($1 / $2)", "$1 / $2"),
	"$unary_minus FLOAT64":        "(- $1)",
	"abs FLOAT64":                 "abs($1)",
	"floor FLOAT64":               "floor($1)",
	"ceil FLOAT64":                "ceil($1)",
	"round FLOAT64":               "round($1)",
	"is_nan FLOAT64":              "isnan($1)",
	"is_inf FLOAT64":              "isinf($1)",
	"sqrt FLOAT64":                unless("$1 < 0", "sqrt($1)"),
	"greatest INT64 INT64":        "CASE WHEN $1 >= $2 THEN $1 WHEN $1 < $2 THEN $2 END",
	"least INT64 INT64":           "CASE WHEN $1 <= $2 THEN $1 WHEN $1 > $2 THEN $2 END",

	"length STRING":                "length($1)",
	"char_length STRING":           "length($1)",
	"length BYTES":                 "octet_length($1)",
	"byte_length STRING":           "strlen($1)",
	"lower STRING":                 unless("strlen($1) > length($1)", "lower($1)"),
	"upper STRING":                 unless("strlen($1) > length($1)", "upper($1)"),
	"starts_with STRING STRING":    "starts_with($1, $2)",
	"ends_with STRING STRING":      "ends_with($1, $2)",
	"strpos STRING STRING":         "strpos($1, $2)",
	"replace STRING STRING STRING": "replace($1, $2, $3)",
	"substr STRING INT64":          unless("$2 NOT BETWEEN 1 AND 1000000000", "substr($1, $2 % 1000000001)"),
	"substr STRING INT64 INT64": unless("$2 NOT BETWEEN 1 AND 1000000000 OR $3 NOT BETWEEN 0 AND 1000000000",
		"substr($1, $2 % 1000000001, $3 % 1000000001)"),
	"split STRING STRING":           unless("$2 IS NULL OR $2 = ''", "string_split($1, $2)"),
	"regexp_contains STRING STRING": "regexp_matches($1, $2)",
	"$like STRING STRING":           unless(`contains($2, '\')`, "$1 LIKE $2"),
	"md5 STRING":                    "unhex(md5($1))",
	"sha256 STRING":                 "unhex(sha256($1))",
	"to_hex BYTES":                  "lower(hex($1))",

	"date TIMESTAMP":          "CAST($1 AS DATE)",
	"date DATETIME":           "CAST($1 AS DATE)",
	"$extract_date TIMESTAMP": "CAST($1 AS DATE)",
	"$extract_date DATETIME":  "CAST($1 AS DATE)",
	"timestamp DATE":          "CAST($1 AS TIMESTAMP)",
	"timestamp DATETIME":      "$1",
	"datetime DATE":           "CAST($1 AS TIMESTAMP)",
	"datetime TIMESTAMP":      "$1",
	"unix_micros TIMESTAMP":   "epoch_us($1)",
	"unix_millis TIMESTAMP":   unless("epoch_us($1) < 0", "epoch_us($1) // 1000"),
	"unix_seconds TIMESTAMP":  unless("epoch_us($1) < 0", "epoch_us($1) // 1000000"),
	"unix_date DATE":          "($1 - DATE '1970-01-01')",
	"timestamp_micros INT64":  unless("$1 NOT BETWEEN 0 AND 250000000000000000", "make_timestamp($1)"),
	"timestamp_millis INT64":  unless("$1 NOT BETWEEN 0 AND 250000000000000", "make_timestamp($1 * 1000)"),
	"timestamp_seconds INT64": unless("$1 NOT BETWEEN 0 AND 250000000000", "make_timestamp($1 * 1000000)"),
}

// native returns the template for a call, or nothing if only the callback computes it.
func (d duck) native(c *sql.Call) string {
	if template := d.zonedTemplate(c); template != "" {
		return template
	}
	key := c.Name
	for _, arg := range c.Args {
		if keyword, ok := arg.(*sql.Keyword); ok {
			return partTemplate(c, keyword.Name)
		}
		key += " " + arg.ResultType().Kind.String()
	}
	switch {
	case c.Name == "concat":
		return concatenation(len(c.Args))
	case key == "regexp_contains STRING STRING" && d.invalidPattern(c):
		return ""
	case key == "$add DATE INT64", key == "$subtract DATE INT64":
		return shiftTemplate(table.KindDate, pick(c.Name == sql.OpAdd, "+", "-"), "DAY")
	}
	return natives[key]
}

// invalidPattern reports a constant pattern on which DuckDB would fail as it plans, even if no row reaches the call.
func (d duck) invalidPattern(c *sql.Call) bool {
	if _, fixed := d.evaluate(c.Args[1]); !fixed {
		return false
	}
	_, valid := d.evaluateCall(signature(c), []sql.Expr{c.Args[1], c.Args[1]})
	return !valid
}

func concatenation(count int) string {
	if count > 9 {
		return ""
	}
	parts := make([]string, count)
	for i := range parts {
		parts[i] = "$" + itoa(i+1)
	}
	return "(" + strings.Join(parts, " || ") + ")"
}

var extractions = map[string]string{
	"YEAR": "year($1)", "QUARTER": "quarter($1)", "MONTH": "month($1)", "DAY": "day($1)", "DAYOFYEAR": "dayofyear($1)",
	"DAYOFWEEK": "(dayofweek($1) + 1)", "ISOWEEK": "week($1)", "ISOYEAR": "isoyear($1)",
	"HOUR": "hour($1)", "MINUTE": "minute($1)", "SECOND": "second($1)",
}

// partTemplate is native for a call whose last argument is a date part, so that it has no time zone.
func partTemplate(c *sql.Call, part string) string {
	kind := c.Args[0].ResultType().Kind
	_, last := c.Args[len(c.Args)-1].(*sql.Keyword)
	if !last || kind != table.KindDate && kind != table.KindDatetime && kind != table.KindTimestamp {
		return ""
	}
	length, months := builtin.PartMicros[part], builtin.PartMonths[part]
	switch _, verb, _ := strings.Cut(c.Name, "_"); {
	case c.Name == "$extract":
		return extractions[part]
	case verb == "add", verb == "sub":
		return shiftTemplate(kind, pick(verb == "add", "+", "-"), part)
	case verb == "trunc" && (length > 0 || months > 0):
		return "CAST(date_trunc('" + part + "', $1) AS " + duckTypes[kind] + ")"
	case verb == "diff" && kind == table.KindDate && part == "DAY":
		return "($1 - $2)"
	case verb == "diff" && kind == table.KindTimestamp && length > 0:
		return "((epoch_us($1) - epoch_us($2)) // " + itoa(length) + ")"
	}
	return ""
}

// shiftTemplate adds or subtracts date parts wherever the result is sure to be in range.
func shiftTemplate(kind table.Kind, operator, part string) string {
	const years = 900
	var interval string
	var most int64
	if length := builtin.PartMicros[part]; length > 0 {
		interval, most = "to_microseconds($2 * "+itoa(length)+")", years*365*builtin.PartMicros["DAY"]/length
	} else if months := builtin.PartMonths[part]; months > 0 && kind != table.KindTimestamp {
		interval, most = "to_months(CAST($2 * "+itoa(months)+" AS INTEGER))", years*12/months
	} else {
		return ""
	}
	return unless("$1 NOT BETWEEN '1000-01-01' AND '9000-01-01' OR $2 NOT BETWEEN -"+itoa(most)+" AND "+itoa(most),
		"CAST($1 "+operator+" "+interval+" AS "+duckTypes[kind]+")")
}

// asTimestampAdd respells a TIMESTAMP plus or minus a constant INTERVAL of one unit as the function, which is native.
func asTimestampAdd(c *sql.Call) *sql.Call {
	name := map[string]string{sql.OpAdd: "timestamp_add", sql.OpSubtract: "timestamp_sub"}[c.Name]
	if name == "" || c.Args[0].ResultType().Kind != table.KindTimestamp {
		return c
	}
	interval, ok := c.Args[1].(*sql.Call)
	if !ok || interval.Name != "$interval" {
		return c
	}
	_, fixed := interval.Args[0].(*sql.Const)
	part, _ := interval.Args[1].(*sql.Keyword)
	if !fixed || part == nil || !slices.Contains([]string{"SECOND", "MINUTE", "HOUR", "DAY"}, part.Name) {
		return c
	}
	return &sql.Call{Name: name, Args: []sql.Expr{c.Args[0], interval.Args[0], part}, Type: c.Type, Safe: c.Safe}
}
