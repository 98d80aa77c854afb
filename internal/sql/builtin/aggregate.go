package builtin

import (
	"errors"
	"math"
	"strconv"

	"github.com/shopspring/decimal"

	"example.com/sluice/internal/table"
)

// The names of the steps by which the embedded warehouse finishes some aggregates.
const (
	// SumOfArray adds up an array of intervals.
	SumOfArray = "$sum_of_array"
	// NearestRank takes a fraction and a count, and gives the rank, from 1, of PERCENTILE_DISC's value.
	NearestRank = "$nearest_rank"
	// RankBelow and RankAbove give the ranks of the values that PERCENTILE_CONT lies between.
	RankBelow = "$rank_below"
	RankAbove = "$rank_above"
	// Interpolate takes the fraction, the count and those two values.
	Interpolate = "$interpolate"
)

var aggregateSteps = family{
	SumOfArray: strict(func(_ *Signature, a args) (sum table.Value, err error) {
		sum = table.Interval(0, 0, 0)
		for _, v := range a[0].Items() {
			if sum, err = shift(sum, v, 1); err != nil {
				break
			}
		}
		return sum, err
	}),
	NearestRank: rank(0, func(at decimal.Decimal) int64 { return at.Ceil().IntPart() }),
	RankBelow:   rank(1, func(at decimal.Decimal) int64 { return at.Floor().IntPart() + 1 }),
	RankAbove:   rank(1, func(at decimal.Decimal) int64 { return at.Ceil().IntPart() + 1 }),
	Interpolate: lenient(interpolate),
}

// fractionOf multiplies a count by a percentile.
func fractionOf(fraction table.Value, count int64) (decimal.Decimal, error) {
	if f := toFloat(fraction); !(f >= 0 && f <= 1) {
		return decimal.Zero, errors.New("a percentile must lie between 0 and 1")
	}
	if fraction.Kind() == table.KindFloat64 {
		return decimal.NewFromFloat(fraction.Float64() * float64(count)), nil
	}
	return fraction.Decimal().Mul(decimal.NewFromInt(count)), nil
}

func rank(less int64, round func(decimal.Decimal) int64) definition {
	return strict(func(_ *Signature, a args) (table.Value, error) {
		at, err := fractionOf(a[0], a[1].Int64()-less)
		return table.Int64(max(1, round(at))), err
	})
}

func interpolate(s *Signature, a args) (table.Value, error) {
	low, high := a[2], a[3]
	if low.IsNull() || low.Equal(high) {
		return high, nil
	}
	at, err := fractionOf(a[0], a[1].Int64()-1)
	if err != nil {
		return table.Null, err
	}
	weight := at.Sub(at.Floor())
	if s.Result.Kind == table.KindFloat64 {
		w := weight.InexactFloat64()
		return table.Float64(math.FMA(high.Float64(), w, low.Float64()*(1-w))), nil
	}
	return Decimal(s.Result.Kind, low.Decimal().Add(high.Decimal().Sub(low.Decimal()).Mul(weight)))
}

// toFloat returns the float that is nearest to a number of any kind.
func toFloat(v table.Value) float64 {
	switch v.Kind() {
	case table.KindInt64:
		return float64(v.Int64())
	case table.KindFloat64:
		return v.Float64()
	}
	f, _ := strconv.ParseFloat(v.Text(), 64) // a decimal's digits always parse
	return f
}
