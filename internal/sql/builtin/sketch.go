package builtin

import (
	"example.com/sluice/internal/sql/hll"
	"example.com/sluice/internal/table"
)

// sketchFunctions has HLL_COUNT. Each aggregate takes a group's values as an array with no NULL, or NULL for none.
var sketchFunctions = family{
	"hll_count.init": strict(func(_ *Signature, a args) (table.Value, error) {
		precision := optional(a, 1, table.Int64(hll.DefaultPrecision)).Int64()
		if err := hll.CheckPrecision(precision); err != nil {
			return table.Null, err
		}
		return table.Bytes(hll.New(a[0].Items(), int(precision)).Marshal()), nil
	}),
	"hll_count.merge_partial": strict(func(_ *Signature, a args) (table.Value, error) {
		sketch, err := mergeSketches(a[0].Items())
		if err != nil {
			return table.Null, err
		}
		return table.Bytes(sketch.Marshal()), nil
	}),
	"hll_count.merge":   lenient(func(_ *Signature, a args) (table.Value, error) { return countSketches(a[0].Items()) }),
	"hll_count.extract": lenient(func(_ *Signature, a args) (table.Value, error) { return countSketches(a) }),
}

func countSketches(stored []table.Value) (table.Value, error) {
	if len(stored) == 0 || stored[0].IsNull() {
		return table.Int64(0), nil
	}
	sketch, err := mergeSketches(stored)
	if err != nil {
		return table.Null, err
	}
	return table.Int64(sketch.Count()), nil
}

// mergeSketches merges halves, so that no hash is sorted again for each of many small sketches.
func mergeSketches(stored []table.Value) (*hll.Sketch, error) {
	if len(stored) == 1 {
		return hll.Unmarshal([]byte(stored[0].Text()))
	}
	first, err := mergeSketches(stored[:len(stored)/2])
	if err != nil {
		return nil, err
	}
	second, err := mergeSketches(stored[len(stored)/2:])
	if err != nil {
		return nil, err
	}
	return first, first.Merge(second)
}
