package builtin

import (
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/floatsum"
	"example.com/sluice/internal/table"
)

var families = []family{
	arithmeticFunctions, mathFunctions, roundingFunctions, bitFunctions, arrayFunctions, aggregateSteps, decimalSteps,
	timeFunctions, intervalFunctions, stringFunctions, searchFunctions, unicodeFunctions, regexpFunctions, encodingFunctions, netFunctions,
	jsonExtractors, jsonConverters, jsonBuilders, jsonMutators,
	likeFunctions, collatedComparisons, collatedSearches, sketchFunctions,
	{
		Cast: strict(cast),
		sql.OpLimb: total(func(a args) table.Value {
			return table.Scaled(table.KindNumeric, floatsum.Limb(a[0].Float64(), a[1].Int64()), 0)
		}),
		"format": lenient(format),
		Raise:    lenient(func(_ *Signature, a args) (table.Value, error) { return fail("%s", a[0]) }),
	},
}
