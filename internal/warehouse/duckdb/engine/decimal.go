package engine

import (
	"math/big"
	"math/bits"
	"strings"

	"github.com/shopspring/decimal"
)

// NUMERIC and BIGNUMERIC are held as integers: the value times ten to the power of the scale.
const (
	numericScale    = 9
	bigNumericScale = 38
)

func (h hugeint) fitsInt64() bool { return h.upper == int64(h.lower)>>63 }

func (h hugeint) decimal(scale int32) decimal.Decimal {
	if h.fitsInt64() {
		return decimal.New(int64(h.lower), -scale)
	}
	n := big.NewInt(h.upper)
	return decimal.NewFromBigInt(n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(h.lower)), -scale)
}

// scaleNumeric converts the digits of a NUMERIC value, unless there are too many.
func scaleNumeric(digits string) (hugeint, bool) {
	digits, negative := strings.CutPrefix(digits, "-")
	whole, fraction, _ := strings.Cut(digits, ".")
	if len(whole) > 38-numericScale || len(fraction) > numericScale {
		return hugeint{}, false
	}
	var high, low uint64
	for _, part := range [...]string{whole, fraction, "000000000"[len(fraction):]} {
		for _, digit := range []byte(part) {
			over, product := bits.Mul64(low, 10)
			sum, carry := bits.Add64(product, uint64(digit-'0'), 0)
			high, low = high*10+over+carry, sum
		}
	}
	if negative {
		var borrow uint64
		low, borrow = bits.Sub64(0, low, 0)
		high, _ = bits.Sub64(0, high, borrow)
	}
	return hugeint{lower: low, upper: int64(high)}, true
}

// A BIGNUM is three bytes that hold a set top bit and a length, then so many bytes of magnitude.
// A negative number has every bit inverted, so that bytes order as numbers do.
const bignumHeader = 3

func encodeBignum(n *big.Int) []byte {
	size := max(1, (n.BitLen()+7)/8)
	data := make([]byte, bignumHeader+size)
	data[0], data[1], data[2] = 0x80|byte(size>>16), byte(size>>8), byte(size)
	n.FillBytes(data[bignumHeader:])
	if n.Sign() < 0 {
		data = inverted(data)
	}
	return data
}

func decodeBignum(data []byte) *big.Int {
	if data[0]&0x80 != 0 {
		return new(big.Int).SetBytes(data[bignumHeader:])
	}
	n := new(big.Int).SetBytes(inverted(data[bignumHeader:]))
	return n.Neg(n)
}

func inverted(data []byte) []byte {
	flipped := make([]byte, len(data))
	for i, b := range data {
		flipped[i] = ^b
	}
	return flipped
}
