package bigquery

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	bq "cloud.google.com/go/bigquery"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/shopspring/decimal"

	"example.com/sluice/internal/table"
)

const bigNumericScale = 38

// as gives a value the type that the analyzer found for it. The APIs do not tell all types apart.
func as(t table.Type, v table.Value) (table.Value, error) {
	if v.Kind() == t.Kind {
		return v, nil
	}
	return table.Parse(t, v.String())
}

// listedRow converts a row that came as JSON.
func listedRow(schema table.Schema, cells []bq.Value) (table.Row, error) {
	if len(cells) != len(schema) {
		return nil, fmt.Errorf("BigQuery sent %d values for %d columns", len(cells), len(schema))
	}
	row := make(table.Row, len(schema))
	for i, c := range schema {
		var err error
		if row[i], err = listedValue(c.Type, cells[i]); err != nil {
			return nil, fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return row, nil
}

func listedValue(t table.Type, cell bq.Value) (_ table.Value, err error) {
	switch v := cell.(type) {
	case nil:
		return table.Null, nil
	case bool:
		return as(t, table.Bool(v))
	case int64:
		return as(t, table.Int64(v))
	case float64:
		return as(t, table.Float64(v))
	case string:
		return as(t, table.String(v))
	case []byte:
		return as(t, table.Bytes(v))
	case time.Time:
		return as(t, table.Timestamp(v.UnixMicro()))
	case *big.Rat:
		return as(t, table.BigNumeric(decimal.NewFromBigRat(v, bigNumericScale)))
	case *bq.IntervalValue:
		seconds := int64(v.Hours)*3600 + int64(v.Minutes)*60 + int64(v.Seconds)
		return as(t, table.Interval(int64(v.Years)*12+int64(v.Months), int64(v.Days), seconds*1e6+int64(v.SubSecondNanos)/1e3))
	case []bq.Value:
		if t.Kind != table.KindArray {
			fields, err := listedRow(t.Fields, v)
			return table.Struct(fields...), err
		}
		items := make([]table.Value, len(v))
		for i := range v {
			if items[i], err = listedValue(*t.Elem, v[i]); err != nil {
				return table.Null, err
			}
		}
		return table.Array(items...), nil
	default: // a civil date or time
		return table.Parse(t, fmt.Sprint(v))
	}
}

// arrowValue converts a value that came through the Storage Read API.
func arrowValue(t table.Type, column arrow.Array, i int) (_ table.Value, err error) {
	if column.IsNull(i) {
		return table.Null, nil
	}
	switch a := column.(type) {
	case *array.Boolean:
		return as(t, table.Bool(a.Value(i)))
	case *array.Int64:
		return as(t, table.Int64(a.Value(i)))
	case *array.Float64:
		return as(t, table.Float64(a.Value(i)))
	case *array.String:
		return as(t, table.String(strings.Clone(a.Value(i)))) // or it would keep the whole batch alive
	case *array.Binary:
		return as(t, table.Bytes(a.Value(i)))
	case *array.Date32:
		return as(t, table.Date(int64(a.Value(i))))
	case *array.Time64:
		return as(t, table.Time(int64(a.Value(i))))
	case *array.Timestamp:
		if t.Kind == table.KindDatetime {
			return table.Datetime(int64(a.Value(i))), nil
		}
		return as(t, table.Timestamp(int64(a.Value(i))))
	case *array.Decimal128:
		return decimalValue(t, a.Value(i).BigInt(), a.DataType())
	case *array.Decimal256:
		return decimalValue(t, a.Value(i).BigInt(), a.DataType())
	case *array.MonthDayNanoInterval:
		v := a.Value(i)
		return as(t, table.Interval(int64(v.Months), int64(v.Days), v.Nanoseconds/1e3))
	case *array.List:
		if t.Kind != table.KindArray {
			break
		}
		start, end := a.ValueOffsets(i)
		items := make([]table.Value, end-start)
		for j := range items {
			if items[j], err = arrowValue(*t.Elem, a.ListValues(), int(start)+j); err != nil {
				return table.Null, err
			}
		}
		return table.Array(items...), nil
	case *array.Struct:
		if len(t.Fields) != a.NumField() {
			break
		}
		fields := make([]table.Value, len(t.Fields))
		for j, f := range t.Fields {
			if fields[j], err = arrowValue(f.Type, a.Field(j), i); err != nil {
				return table.Null, err
			}
		}
		return table.Struct(fields...), nil
	}
	return table.Null, fmt.Errorf("BigQuery sent %s for %s", column.DataType(), t)
}

func decimalValue(t table.Type, unscaled *big.Int, sent arrow.DataType) (table.Value, error) {
	d := decimal.NewFromBigInt(unscaled, -sent.(arrow.DecimalType).GetScale())
	if t.Kind == table.KindNumeric && table.FitsDecimal(t.Kind, d) {
		return table.Numeric(d), nil
	}
	return as(t, table.BigNumeric(d))
}
