package builtin

import (
	"math/big"
	"math/bits"

	"example.com/sluice/internal/table"
)

var bitFunctions = family{
	"$bitwise_and":         bitwise(func(x, y int64) int64 { return x & y }),
	"$bitwise_or":          bitwise(func(x, y int64) int64 { return x | y }),
	"$bitwise_xor":         bitwise(func(x, y int64) int64 { return x ^ y }),
	"$bitwise_not":         bitwise(func(x, _ int64) int64 { return ^x }),
	"$bitwise_left_shift":  bitShift((*big.Int).Lsh, func(x, by uint64) uint64 { return x << by }),
	"$bitwise_right_shift": bitShift((*big.Int).Rsh, func(x, by uint64) uint64 { return x >> by }),
	"bit_count": total(func(a args) table.Value {
		count := bits.OnesCount64(uint64(a[0].Int64()))
		for _, b := range []byte(a[0].Text()) {
			count += bits.OnesCount8(b)
		}
		return table.Int64(int64(count))
	}),
}

func bitwise(operate func(x, y int64) int64) definition {
	return strict(func(s *Signature, a args) (table.Value, error) {
		x, y := a[0], a[len(a)-1]
		if s.Result.Kind == table.KindInt64 {
			return table.Int64(operate(x.Int64(), y.Int64())), nil
		}
		if len(x.Text()) != len(y.Text()) {
			return fail("a bitwise operator needs BYTES of one length, not of %d and %d", len(x.Text()), len(y.Text()))
		}
		result := []byte(x.Text())
		for i, b := range result {
			result[i] = byte(operate(int64(b), int64(y.Text()[i])))
		}
		return table.Bytes(result), nil
	})
}

func bitShift(onBytes func(z, x *big.Int, by uint) *big.Int, onInt func(x, by uint64) uint64) definition {
	return strict(func(s *Signature, a args) (table.Value, error) {
		by, size := a[1].Int64(), len(a[0].Text())
		switch {
		case by < 0:
			return fail("a bitwise shift cannot be by the negative number %d", by)
		case s.Result.Kind == table.KindInt64:
			return table.Int64(int64(onInt(uint64(a[0].Int64()), uint64(by)))), nil
		}
		n := new(big.Int).SetBytes([]byte(a[0].Text()))
		return table.Bytes(onBytes(n, n, uint(min(by, int64(8*size)))).FillBytes(make([]byte, 2*size))[size:]), nil
	})
}
