package cql

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"

	"github.com/gocql/gocql"
	"github.com/shopspring/decimal"

	"example.com/sluice/internal/table"
)

// cell is a value in the native protocol's encoding, where nil is NULL. It passes through gocql
// untouched, whose own codec damages empty blobs and dates before 1970.
type cell []byte

func (c cell) MarshalCQL(gocql.TypeInfo) ([]byte, error) { return c, nil }

// cellReader receives a cell from gocql.
type cellReader struct{ cell cell }

func (r *cellReader) UnmarshalCQL(_ gocql.TypeInfo, data []byte) error {
	r.cell = data // gocql never reuses a reply's buffer
	return nil
}

const (
	dateEpoch     = 1 << 31 // CQL counts days from here, unsigned
	nanosPerMicro = 1000
	nullLength    = math.MaxUint32
)

var (
	wire         = binary.BigEndian
	errNotOfType = errors.New("the stored value is not of the column's type")
)

func encode(v table.Value) cell {
	switch v.Kind() {
	case table.KindNull:
		return nil
	case table.KindBool:
		if v.Bool() {
			return cell{1}
		}
		return cell{0}
	case table.KindInt64, table.KindDatetime, table.KindTimestamp:
		return wire.AppendUint64(nil, uint64(v.Int64()))
	case table.KindFloat64:
		return wire.AppendUint64(nil, math.Float64bits(v.Float64()))
	case table.KindTime:
		return wire.AppendUint64(nil, uint64(v.Int64()*nanosPerMicro))
	case table.KindDate:
		return wire.AppendUint32(nil, uint32(v.Int64()+dateEpoch))
	case table.KindNumeric, table.KindBigNumeric:
		return encodeDecimal(v.Decimal())
	case table.KindArray:
		return appendItems(wire.AppendUint32(nil, uint32(len(v.Items()))), v.Items())
	case table.KindStruct, table.KindInterval:
		return appendItems(cell{}, v.Items())
	default:
		return append(cell{}, v.Text()...)
	}
}

func appendItems(dst cell, items []table.Value) cell {
	for _, item := range items {
		if c := encode(item); c == nil {
			dst = wire.AppendUint32(dst, nullLength)
		} else {
			dst = append(wire.AppendUint32(dst, uint32(len(c))), c...)
		}
	}
	return dst
}

// encodeDecimal writes the scale and then the shortest two's complement, as other clients do for a key.
func encodeDecimal(d decimal.Decimal) cell {
	n := d.Coefficient()
	negative := n.Sign() < 0
	if negative {
		n.Not(n)
	}
	digits := n.FillBytes(make([]byte, n.BitLen()/8+1))
	if negative {
		for i := range digits {
			digits[i] = ^digits[i]
		}
	}
	return append(wire.AppendUint32(nil, uint32(-d.Exponent())), digits...)
}

func decodeDecimal(c cell) decimal.Decimal {
	digits := c[4:]
	n := new(big.Int).SetBytes(digits)
	if digits[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	return decimal.NewFromBigInt(n, -int32(wire.Uint32(c)))
}

func decode(t table.Type, c cell) (table.Value, error) {
	switch kind := t.Kind; {
	case c == nil:
		return table.Null, nil
	case kind == table.KindArray && len(c) >= 4:
		items, err := decodeItems(c[4:], int(wire.Uint32(c)), func(int) table.Type { return *t.Elem })
		return table.Array(items...), err
	case kind == table.KindStruct:
		items, err := decodeItems(c, len(t.Fields), func(i int) table.Type { return t.Fields[i].Type })
		return table.Struct(items...), err
	case kind == table.KindInterval:
		parts, err := decodeItems(c, len(intervalFields), func(i int) table.Type { return intervalFields[i].Type })
		if err != nil {
			return table.Null, err
		}
		return table.Interval(parts[0].Int64(), parts[1].Int64(), parts[2].Int64()), nil
	case (kind == table.KindNumeric || kind == table.KindBigNumeric) && len(c) > 4:
		switch d := decodeDecimal(c); {
		case !table.FitsDecimal(kind, d):
			return table.Null, errNotOfType
		case kind == table.KindNumeric:
			return table.Numeric(d), nil
		default:
			return table.BigNumeric(d), nil
		}
	default:
		return decodeScalar(kind, c)
	}
}

func decodeScalar(kind table.Kind, c cell) (table.Value, error) {
	switch {
	case kind == table.KindString:
		return table.String(string(c)), nil
	case kind == table.KindBytes:
		return table.Bytes(c), nil
	case kind == table.KindJSON:
		return table.JSON(string(c)), nil
	case kind == table.KindBool && len(c) == 1:
		return table.Bool(c[0] != 0), nil
	case kind == table.KindDate && len(c) == 4:
		return table.Date(int64(wire.Uint32(c)) - dateEpoch), nil
	case len(c) != 8:
		return table.Null, errNotOfType
	}
	switch n := int64(wire.Uint64(c)); kind {
	case table.KindInt64:
		return table.Int64(n), nil
	case table.KindFloat64:
		return table.Float64(math.Float64frombits(uint64(n))), nil
	case table.KindTime:
		return table.Time(n / nanosPerMicro), nil
	case table.KindDatetime:
		return table.Datetime(n), nil
	case table.KindTimestamp:
		return table.Timestamp(n), nil
	default:
		return table.Null, errNotOfType
	}
}

func decodeItems(rest cell, count int, typeOf func(int) table.Type) ([]table.Value, error) {
	var items []table.Value
	for i := range count {
		if len(rest) < 4 {
			return nil, errNotOfType
		}
		var item cell
		length := wire.Uint32(rest)
		if rest = rest[4:]; length != nullLength {
			if int(length) > len(rest) {
				return nil, errNotOfType
			}
			item, rest = rest[:length], rest[length:]
		}
		v, err := decode(typeOf(i), item)
		if err != nil {
			return nil, err
		}
		items = append(items, v)
	}
	return items, nil
}
