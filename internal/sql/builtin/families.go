package builtin

import "example.com/sluice/internal/table"

func families() []family {
	return []family{arithmeticFunctions, intervalFunctions, aggregateSteps, {
		Raise: lenient(func(_ *Signature, a args) (table.Value, error) { return fail("%s", a[0]) }),
	}}
}
