package render

import (
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

const (
	// maxRepeated is the length of the longest expression that is worth repeating. It stops
	// the text from growing exponentially as calls nest.
	maxRepeated = 1000
	// maxLambdas bounds how deep share nests, since each level doubles DuckDB's time to plan.
	maxLambdas = 10
)

func repeatable(values ...string) bool {
	return !slices.ContainsFunc(values, func(text string) bool {
		return len(text) > maxRepeated || strings.Contains(text, "SELECT ") || strings.Contains(text, "random()") || strings.Contains(text, "uuid()")
	})
}

// share lets body use each value many times. Those that cannot be repeated are computed once, for a lambda.
func (d duck) share(values []string, body func(values []string) string) string {
	if repeatable(values...) {
		return body(values)
	}
	if d.lambdas++; d.lambdas > maxLambdas {
		return d.refuse("an expression that nests more than " + itoa(maxLambdas) + " subscripts, NULLIFs or their like")
	}
	variable, names := d.fresh(), slices.Clone(values)
	var computed []string
	for i, value := range values {
		if !repeatable(value) {
			names[i], computed = field(variable, len(computed)), append(computed, value)
		}
	}
	return fill("list_transform([$1], lambda $2: $3)[1]", duckStruct(computed), variable, body(names))
}

var floatOperators = map[string]string{sql.OpAdd: " + ", sql.OpSubtract: " - ", "$multiply": " * ", "$divide": " / "}

func floatOperator(e sql.Expr) string {
	if c, ok := e.(*sql.Call); ok && c.Type.Kind == table.KindFloat64 && !c.Safe {
		return floatOperators[c.Name]
	}
	return ""
}

// floatArithmetic checks a whole formula once: an overflow or a division by zero anywhere in it leaves the
// result infinite or NaN, and only then do callbacks find out which. A divisor could hide one, so it checks itself.
func (d duck) floatArithmetic(c *sql.Call) string {
	var operands []string
	var spell func(e sql.Expr, divisor bool) (plain, checked string)
	spell = func(e sql.Expr, divisor bool) (plain, checked string) {
		operator := floatOperator(e)
		if operator == "" || divisor {
			text := d.expr(e)
			operands = append(operands, text)
			return text, text
		}
		c := e.(*sql.Call)
		plainLeft, checkedLeft := spell(c.Args[0], false)
		plainRight, checkedRight := spell(c.Args[1], c.Name == "$divide")
		return "(" + plainLeft + operator + plainRight + ")", d.callback(signature(c), checkedLeft, checkedRight)
	}
	plain, checked := spell(c, false)
	if !repeatable(operands...) {
		return checked
	}
	return fill("CASE WHEN NOT isfinite($1) THEN $2 ELSE $1 END", plain, checked)
}
