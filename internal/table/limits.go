package table

import "github.com/shopspring/decimal"

// DATE, DATETIME and TIMESTAMP span the years 1 to 9999.
const (
	MinDays   = -719162
	MaxDays   = 2932896
	MinMicros = MinDays * secondsPerDay * 1_000_000
	MaxMicros = (MaxDays+1)*secondsPerDay*1_000_000 - 1
)

// FitsDecimal reports whether NUMERIC or BIGNUMERIC, as kind says, holds d with no rounding.
func FitsDecimal(kind Kind, d decimal.Decimal) bool {
	whole, fraction := 29, 9
	if kind == KindBigNumeric {
		whole, fraction = 38, 38
	}
	if d.IsZero() {
		return true
	}
	// Compare digit counts first: rescaling 1e-999999999 would take gigabytes.
	magnitude := d.NumDigits() + int(d.Exponent())
	if magnitude > whole || magnitude <= -fraction {
		return false
	}
	return d.Equal(d.Truncate(int32(fraction)))
}
