// Package tabletest makes schemas and values for property tests. They lean to the ends of each type's range.
package tabletest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"

	"github.com/shopspring/decimal"

	"example.com/sluice/internal/table"
)

// Random gives the same sequence for the same seed.
type Random struct{ *rand.Rand }

// New returns a sequence.
func New(seed uint64) Random { return Random{rand.New(rand.NewPCG(seed, 0))} }

// Schema returns up to six columns, whose types nest up to so deep.
func (r Random) Schema(depth int) table.Schema {
	columns := make(table.Schema, 1+r.IntN(6))
	for i := range columns {
		columns[i] = table.Column{Name: fmt.Sprintf("c%d", i), Type: r.element(depth), Required: r.IntN(2) == 0}
		if depth > 0 && r.IntN(5) == 0 {
			columns[i].Type = table.ArrayOf(columns[i].Type)
		}
	}
	return columns
}

func (r Random) element(depth int) table.Type {
	if depth > 0 && r.IntN(5) == 0 {
		return table.StructOf(r.Schema(depth - 1)...)
	}
	return table.Of(table.KindBool + table.Kind(r.IntN(int(table.KindJSON))))
}

// Row returns a value for each column.
func (r Random) Row(columns table.Schema) table.Row {
	row := make(table.Row, len(columns))
	for i, c := range columns {
		if c.Required || r.IntN(4) > 0 {
			row[i] = r.Value(c.Type)
		}
	}
	return row
}

// Value returns a value that is not NULL.
func (r Random) Value(t table.Type) table.Value {
	switch t.Kind {
	case table.KindBool:
		return table.Bool(r.IntN(2) == 0)
	case table.KindInt64:
		return table.Int64(pick(r, math.MinInt64, math.MaxInt64, 0, int64(r.Uint64())>>r.IntN(64)))
	case table.KindFloat64:
		return table.Float64(pick(r, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), math.MaxFloat64, math.SmallestNonzeroFloat64,
			float64(r.IntN(1e6))/1000, r.NormFloat64()*math.Pow10(r.IntN(60)-30)))
	case table.KindNumeric:
		return table.Numeric(r.decimal(29, 9))
	case table.KindBigNumeric:
		return table.BigNumeric(r.decimal(38, 38))
	case table.KindString:
		return table.String(r.text([]string{"a", " ", "\"", "\\", "\n", "\x00", ",", "é", "語", "🌊", "\u2028", "<"}, r.IntN(8)))
	case table.KindBytes:
		return table.Bytes([]byte(r.text([]string{"\x00", "\xff", "\xfb", "a"}, r.IntN(8))))
	case table.KindDate:
		return table.Date(r.between(table.MinDays, table.MaxDays))
	case table.KindTime:
		return table.Time(r.between(0, 24*3600e6-1))
	case table.KindDatetime:
		return table.Datetime(r.between(table.MinMicros, table.MaxMicros))
	case table.KindTimestamp:
		return table.Timestamp(r.between(table.MinMicros, table.MaxMicros))
	case table.KindInterval:
		return table.Interval(r.between(-120_000, 120_000), r.between(-3_660_000, 3_660_000), r.between(-87_840_000*3600e6, 87_840_000*3600e6))
	case table.KindJSON:
		return table.JSON(pick(r, `{"a":[1,2.50,null]}`, `"text"`, `"123"`, `12345678901234567890123`, `[]`))
	case table.KindArray:
		items := make([]table.Value, r.IntN(4))
		for i := range items {
			items[i] = r.Row(table.Schema{{Type: *t.Elem}})[0]
		}
		return table.Array(items...)
	default:
		return table.Struct(r.Row(t.Fields)...)
	}
}

func pick[T any](r Random, choices ...T) T { return choices[r.IntN(len(choices))] }

func (r Random) between(low, high int64) int64 {
	return pick(r, low, high, max(low, -1), 0, low+r.Int64N(high-low), low+r.Int64N(high-low))
}

func (r Random) text(pieces []string, count int) string {
	var text strings.Builder
	for range count {
		text.WriteString(pick(r, pieces...))
	}
	return text.String()
}

func (r Random) decimal(whole, fraction int) decimal.Decimal {
	digits := strings.Split(pick(r, "0123456789", "9", "01"), "")
	some := func(most int) string { return r.text(digits, pick(r, most, r.IntN(most), r.IntN(4))) }
	return decimal.RequireFromString(pick(r, "0", "-0") + some(whole) + "." + some(fraction) + "0")
}
