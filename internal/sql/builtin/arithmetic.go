package builtin

import (
	"errors"
	"math"
	"math/big"

	"github.com/shopspring/decimal"

	"example.com/sluice/internal/table"
)

var errDivisionByZero = errors.New("division by zero")

var arithmeticFunctions = family{
	"$add":          strict(add),
	"$subtract":     strict(subtract),
	"$multiply":     strict(multiply),
	"$divide":       strict(divide),
	"$unary_minus":  strict(negate),
	"safe_add":      strict(safely(add)),
	"safe_subtract": strict(safely(subtract)),
	"safe_multiply": strict(safely(multiply)),
	"safe_divide":   strict(safely(divide)),
	"safe_negate":   strict(safely(negate)),
	"div":           strict(quotient),
	"mod":           strict(remainder),
}

func safely(call body) body {
	return func(s *Signature, a args) (table.Value, error) {
		v, err := call(s, a)
		if err != nil {
			v = table.Null
		}
		return v, nil
	}
}

// scale returns how many digits a NUMERIC or BIGNUMERIC has after the point.
func scale(kind table.Kind) int32 {
	if kind == table.KindNumeric {
		return 9
	}
	return 38
}

var (
	numericLimit    = decimal.New(1, 29)
	bigNumericLimit = decimal.NewFromBigInt(new(big.Int).Lsh(big.NewInt(1), 255), -38)
)

// Decimal rounds d, half away from zero, to a NUMERIC or BIGNUMERIC as kind says. It fails on overflow.
func Decimal(kind table.Kind, d decimal.Decimal) (table.Value, error) {
	if d.Exponent() < -scale(kind) {
		d = d.Round(scale(kind))
	}
	small := d.NumDigits()+int(d.Exponent()) < 29
	switch {
	case kind == table.KindNumeric && (small || d.Abs().LessThan(numericLimit)):
		return table.Numeric(d), nil
	case kind == table.KindBigNumeric && (small || d.Abs().LessThan(bigNumericLimit) || d.Neg().Equal(bigNumericLimit)):
		return table.BigNumeric(d), nil
	}
	return fail("%s overflow: %s", kind, d)
}

// finite gives f, unless finite arguments have led to an infinity or NaN.
func finite(f float64, a args) (table.Value, error) {
	if isFinite(f) {
		return table.Float64(f), nil
	}
	for _, v := range a {
		if v.Kind() == table.KindFloat64 && !isFinite(v.Float64()) {
			return table.Float64(f), nil
		}
	}
	return fail("floating point overflow or domain error on %s", table.Struct(a...))
}

func isFinite(f float64) bool { return f-f == 0 }

func overflow(a args, operator string) (table.Value, error) {
	return fail("int64 overflow: %s %s %s", a[0], operator, a[1])
}

func add(s *Signature, a args) (table.Value, error) {
	switch s.Result.Kind {
	case table.KindInt64:
		x, y := a[0].Int64(), a[1].Int64()
		if (x+y > x) != (y > 0) {
			return overflow(a, "+")
		}
		return table.Int64(x + y), nil
	case table.KindFloat64:
		return finite(a[0].Float64()+a[1].Float64(), a)
	case table.KindNumeric, table.KindBigNumeric:
		return Decimal(s.Result.Kind, a[0].Decimal().Add(a[1].Decimal()))
	}
	if a[0].Kind() != s.Result.Kind && (a[0].Kind() == table.KindInt64 || a[0].Kind() == table.KindInterval) {
		return shift(a[1], a[0], 1)
	}
	return shift(a[0], a[1], 1)
}

func subtract(s *Signature, a args) (table.Value, error) {
	switch s.Result.Kind {
	case table.KindInt64:
		x, y := a[0].Int64(), a[1].Int64()
		if (x-y < x) != (y > 0) {
			return overflow(a, "-")
		}
		return table.Int64(x - y), nil
	case table.KindFloat64:
		return finite(a[0].Float64()-a[1].Float64(), a)
	case table.KindNumeric, table.KindBigNumeric:
		return Decimal(s.Result.Kind, a[0].Decimal().Sub(a[1].Decimal()))
	}
	switch a[1].Kind() {
	case table.KindInt64, table.KindInterval:
		return shift(a[0], a[1], -1)
	case table.KindDate:
		return Interval(0, a[0].Int64()-a[1].Int64(), 0)
	case table.KindDatetime:
		micros := a[0].Int64() - a[1].Int64()
		return Interval(0, micros/day, micros%day)
	default:
		return Interval(0, 0, a[0].Int64()-a[1].Int64())
	}
}

// product multiplies, and reports whether the result fits.
func product(x, y int64) (int64, bool) {
	p := x * y
	return p, x == 0 || p/x == y && (x != -1 || y != math.MinInt64)
}

func multiply(s *Signature, a args) (table.Value, error) {
	switch s.Result.Kind {
	case table.KindInt64:
		if p, ok := product(a[0].Int64(), a[1].Int64()); ok {
			return table.Int64(p), nil
		}
		return overflow(a, "*")
	case table.KindFloat64:
		return finite(a[0].Float64()*a[1].Float64(), a)
	case table.KindInterval:
		if a[0].Kind() == table.KindInt64 {
			return multiplyInterval(a[1], a[0].Int64())
		}
		return multiplyInterval(a[0], a[1].Int64())
	default:
		return Decimal(s.Result.Kind, a[0].Decimal().Mul(a[1].Decimal()))
	}
}

func isZero(v table.Value) bool {
	switch v.Kind() {
	case table.KindInt64:
		return v.Int64() == 0
	case table.KindFloat64:
		return v.Float64() == 0
	default:
		return v.Text() == "0"
	}
}

func divide(s *Signature, a args) (table.Value, error) {
	if isZero(a[1]) {
		return fail("%w: %s / %s", errDivisionByZero, a[0], a[1])
	}
	switch s.Result.Kind {
	case table.KindFloat64:
		return finite(a[0].Float64()/a[1].Float64(), a)
	case table.KindInterval:
		return divideInterval(a[0], a[1].Int64())
	default:
		return Decimal(s.Result.Kind, a[0].Decimal().DivRound(a[1].Decimal(), scale(s.Result.Kind)))
	}
}

func negate(s *Signature, a args) (table.Value, error) {
	switch s.Result.Kind {
	case table.KindInt64:
		return subtract(s, args{table.Int64(0), a[0]})
	case table.KindFloat64:
		return table.Float64(-a[0].Float64()), nil
	case table.KindInterval:
		return multiplyInterval(a[0], -1)
	default:
		return Decimal(s.Result.Kind, a[0].Decimal().Neg())
	}
}

func quotient(s *Signature, a args) (table.Value, error) {
	switch {
	case isZero(a[1]):
		return table.Null, errDivisionByZero
	case s.Result.Kind != table.KindInt64:
		q, _ := a[0].Decimal().QuoRem(a[1].Decimal(), 0)
		return Decimal(s.Result.Kind, q)
	case a[0].Int64() == math.MinInt64 && a[1].Int64() == -1:
		return overflow(a, "/")
	}
	return table.Int64(a[0].Int64() / a[1].Int64()), nil
}

func remainder(s *Signature, a args) (table.Value, error) {
	switch {
	case isZero(a[1]):
		return table.Null, errDivisionByZero
	case s.Result.Kind != table.KindInt64:
		return Decimal(s.Result.Kind, a[0].Decimal().Mod(a[1].Decimal()))
	}
	return table.Int64(a[0].Int64() % a[1].Int64()), nil
}
