package features

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"example.com/sluice/internal/table"
)

const microDigits = 6

// appendValue is table.AppendJSON, but for the types that Feast spells otherwise: a TIMESTAMP counts
// seconds since the Unix epoch, and a whole FLOAT64 ends in .0, so that Python reads it as a float.
func appendValue(dst []byte, t table.Type, v table.Value) []byte {
	switch v.Kind() {
	case table.KindTimestamp:
		return append(dst, decimal.New(v.Int64(), -microDigits).String()...)
	case table.KindArray:
		items := v.Items()
		return appendList(dst, len(items), func(dst []byte, i int) []byte { return appendValue(dst, *t.Elem, items[i]) })
	}
	start := len(dst)
	dst = table.AppendJSON(dst, t, v)
	if v.Kind() == table.KindFloat64 && !bytes.ContainsAny(dst[start:], `.e"`) {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendList(dst []byte, n int, appendItem func(dst []byte, i int) []byte) []byte {
	dst = append(dst, '[')
	for i := range n {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, i)
	}
	return append(dst, ']')
}

// parseValue reads a key as appendValue writes it, or as any text that table.Parse takes.
func parseValue(t table.Type, raw jsontext.Value) (table.Value, error) {
	if t.Kind != table.KindTimestamp || raw.Kind() != '0' {
		return table.ParseJSON(t, raw)
	}
	if seconds, err := table.ParseJSON(table.Of(table.KindNumeric), raw); err == nil {
		micros := seconds.Decimal().Shift(microDigits)
		if micros.IsInteger() && micros.Cmp(decimal.NewFromInt(table.MinMicros)) >= 0 && micros.Cmp(decimal.NewFromInt(table.MaxMicros)) <= 0 {
			return table.Timestamp(micros.IntPart()), nil
		}
	}
	return table.Null, fmt.Errorf("cannot read %s as TIMESTAMP: a number counts seconds since 1970, to at most six decimals, in the years 1 to 9999", table.Quote(string(raw)))
}
