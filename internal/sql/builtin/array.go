package builtin

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"example.com/sluice/internal/table"
)

// maxGenerated is BigQuery's limit on the elements of GENERATE_ARRAY and its kin.
const maxGenerated = 1<<20 - 1

var errTooLong = fmt.Errorf("the array would have more than %d elements", maxGenerated)

var arrayFunctions = family{
	"generate_array": strict(func(s *Signature, a args) (table.Value, error) {
		one, _ := castInt64(1, s.Result.Elem.Kind) // which every kind of number holds
		step, sum := optional(a, 2, one), &Signature{Result: *s.Result.Elem}
		if slices.ContainsFunc(a, isNaN) || math.IsInf(toFloat(step), 0) {
			return fail("the bounds must not be NaN, and the step must be finite")
		}
		if (toFloat(a[1])-toFloat(a[0]))/toFloat(step) > 2*maxGenerated && !isZero(step) {
			return table.Null, errTooLong
		}
		return generate(a[0], a[1], toFloat(step), func(v table.Value) (table.Value, error) { return add(sum, args{v, step}) })
	}),
	"generate_date_array":      strict(generateTimes),
	"generate_timestamp_array": strict(generateTimes),
	"array_to_string": strict(func(s *Signature, a args) (table.Value, error) {
		var parts []string
		for _, item := range a[0].Items() {
			if item.IsNull() {
				item = optional(a, 2, table.Null)
			}
			if !item.IsNull() {
				parts = append(parts, item.Text())
			}
		}
		return textOf(s.Result.Kind, strings.Join(parts, a[1].Text())), nil
	}),
	"range_bucket": strict(func(_ *Signature, a args) (table.Value, error) {
		bounds := a[1].Items()
		switch {
		case isNaN(a[0]):
			return table.Null, nil
		case slices.ContainsFunc(bounds, table.Value.IsNull), slices.ContainsFunc(bounds, isNaN), !slices.IsSortedFunc(bounds, compare):
			return fail("the array must be in ascending order, with no NULL or NaN")
		}
		return table.Int64(int64(sort.Search(len(bounds), func(i int) bool { return compare(bounds[i], a[0]) > 0 }))), nil
	}),
	"euclidean_distance": distance(func(_, _, _, gaps float64) (float64, error) { return math.Sqrt(gaps), nil }),
	"cosine_distance": distance(func(xx, yy, xy, _ float64) (float64, error) {
		if xx == 0 || yy == 0 {
			return 0, errors.New("a vector is zero")
		}
		return 1 - xy/(math.Sqrt(xx)*math.Sqrt(yy)), nil
	}),
}

func generateTimes(_ *Signature, a args) (table.Value, error) {
	count, part := optional(a, 2, table.Int64(1)).Int64(), optional(a, 3, table.String("DAY")).Text()
	return generate(a[0], a[1], float64(count), func(v table.Value) (table.Value, error) { return addParts(v, count, part) })
}

// generate stops where next fails, since a value that overflows is past the end.
func generate(v, end table.Value, step float64, next func(table.Value) (table.Value, error)) (table.Value, error) {
	if step == 0 {
		return fail("the step must not be 0")
	}
	var items []table.Value
	for err := error(nil); err == nil && float64(compare(v, end))*step <= 0; v, err = next(v) {
		if items = append(items, v); len(items) > maxGenerated {
			return table.Null, errTooLong
		}
	}
	return table.Array(items...), nil
}

// distance defines a function of two vectors by their sums of products, and of squared differences.
func distance(of func(xx, yy, xy, gaps float64) (float64, error)) definition {
	return strict(func(s *Signature, a args) (table.Value, error) {
		xs, ys := a[0].Items(), a[1].Items()
		if s.Args[0].Elem.Kind == table.KindStruct {
			return table.Null, Unsupported("a sparse vector")
		}
		if len(xs) != len(ys) || slices.ContainsFunc(xs, table.Value.IsNull) || slices.ContainsFunc(ys, table.Value.IsNull) {
			return fail("the vectors must have one length, and no NULL")
		}
		var xx, yy, xy, gaps float64
		for i := range xs {
			x, y := xs[i].Float64(), ys[i].Float64()
			xx, yy, xy, gaps = xx+x*x, yy+y*y, xy+x*y, gaps+(x-y)*(x-y)
		}
		d, err := of(xx, yy, xy, gaps)
		return table.Float64(d), err
	})
}
