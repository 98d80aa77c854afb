package render

import (
	"slices"
	"strings"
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
		return len(text) > maxRepeated || holdsSubquery(text) || strings.Contains(text, "random()") || strings.Contains(text, "uuid()")
	})
}

// holdsSubquery reports whether an expression's text has a SELECT outside its string literals. A quoted
// name could upset the count of quotes, but one comes only after a SELECT.
func holdsSubquery(text string) bool {
	inLiteral := false
	for part := range strings.SplitSeq(text, "'") {
		if !inLiteral && strings.Contains(part, "SELECT ") {
			return true
		}
		inLiteral = !inLiteral
	}
	return false
}

func holdsLambda(text string) bool { return strings.Contains(text, ", lambda ") }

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
