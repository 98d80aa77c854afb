package debezium

import (
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/shopspring/decimal"

	"example.com/sluice/internal/table"
)

// A decimal is an integer in big-endian two's complement, to be divided by 10^scale. The scale is in the
// schema, or where the column has none, beside each value.
const (
	decimalName         = "org.apache.kafka.connect.data.Decimal"
	variableDecimalName = "io.debezium.data.VariableScaleDecimal"
)

// These bound the work of printing a decimal, at what PostgreSQL's numeric holds.
const (
	maxScale        = 1 << 17
	maxDecimalBytes = 64 << 10
)

func fixedDecimal(kind table.Kind, raw jsontext.Value, scale string) (table.Value, error) {
	var unscaled []byte
	if json.Unmarshal(raw, &unscaled) != nil {
		return table.Null, fmt.Errorf("%s is not a decimal in base64; with decimal.handling.mode=string and no schemas, declare a string", table.Quote(text(raw)))
	}
	places, err := strconv.Atoi(scale)
	if err != nil {
		return table.Null, errors.New("its schema gives the decimal no scale")
	}
	return decimalValue(kind, unscaled, places)
}

func variableDecimal(kind table.Kind, raw jsontext.Value) (table.Value, error) {
	var parts struct {
		Scale int    `json:"scale"`
		Value []byte `json:"value"`
	}
	if err := json.Unmarshal(raw, &parts); err != nil {
		return table.Null, fmt.Errorf("it is not a decimal's scale and value: %w", err)
	}
	return decimalValue(kind, parts.Value, parts.Scale)
}

func decimalValue(kind table.Kind, data []byte, scale int) (table.Value, error) {
	if len(data) == 0 || len(data) > maxDecimalBytes || scale < -maxScale || scale > maxScale {
		return table.Null, fmt.Errorf("a decimal cannot have %d bytes and the scale %d", len(data), scale)
	}
	unscaled := new(big.Int).SetBytes(data)
	if data[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	switch digits := decimal.NewFromBigInt(unscaled, int32(-scale)).String(); kind {
	case table.KindString:
		return table.String(digits), nil
	case table.KindInt64, table.KindNumeric, table.KindBigNumeric:
		return table.ParseJSON(table.Of(kind), []byte(digits))
	default:
		return table.Null, fmt.Errorf("it was written as a decimal and cannot be read as %s", kind)
	}
}
