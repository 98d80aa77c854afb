package builtin

import (
	"math"
	"math/big"

	"github.com/shopspring/decimal"

	"example.com/sluice/internal/table"
)

var roundingFunctions = family{
	"round": rounding(math.Round, decimal.Decimal.Round),
	"trunc": rounding(math.Trunc, decimal.Decimal.RoundDown),
	"ceil":  rounding(math.Ceil, decimal.Decimal.RoundCeil),
	"floor": rounding(math.Floor, decimal.Decimal.RoundFloor),
}

type decimalRounding func(d decimal.Decimal, places int32) decimal.Decimal

func rounding(onFloat func(float64) float64, onDecimal decimalRounding) definition {
	return strict(func(s *Signature, a args) (table.Value, error) {
		places := min(max(optional(a, 1, table.Int64(0)).Int64(), -400), 400)
		switch {
		case s.Result.Kind == table.KindFloat64:
			return finite(roundFloat(a[0].Float64(), int(places), onFloat, onDecimal), a)
		case len(a) > 2 && a[2].Text() == "ROUND_HALF_EVEN":
			return Decimal(s.Result.Kind, a[0].Decimal().RoundBank(int32(places)))
		}
		return Decimal(s.Result.Kind, onDecimal(a[0].Decimal(), int32(places)))
	})
}

// roundFloat scales by a power of ten with a mantissa of 64 bits, as BigQuery does. That decides the close cases.
func roundFloat(x float64, places int, onFloat func(float64) float64, onDecimal decimalRounding) float64 {
	if places == 0 || !isFinite(x) {
		return onFloat(x)
	}
	if scaled := x * math.Pow10(places); places > 0 && places < 16 && math.Abs(scaled) < 1e9 && onFloat(scaled-1e-6) == onFloat(scaled+1e-6) {
		return onFloat(scaled) / math.Pow10(places)
	}
	long := func() *big.Float { return new(big.Float).SetPrec(64) }
	unit := long().SetRat(decimal.New(1, int32(-places)).Rat())
	exact, _ := long().Quo(long().SetFloat64(x), unit).Rat(nil)
	whole := onDecimal(decimal.NewFromBigRat(exact, 30), 0)
	rounded, _ := long().Mul(long().SetInt(whole.BigInt()), unit).Float64()
	return math.Copysign(rounded, x)
}
