package engine

import (
	"fmt"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/shopspring/decimal"

	"example.com/sluice/internal/sql/builtin"
	"example.com/sluice/internal/table"
)

// reader copies the i-th value out of a vector.
type reader func(i int) (table.Value, error)

// newReader checks that the vector holds values of type t, since it is read as raw memory.
func newReader(vector duckdb.Vector, t table.Type) (reader, error) {
	logical := duckdb.VectorGetColumnType(vector)
	defer duckdb.DestroyLogicalType(&logical)
	var read reader
	var err error
	switch physical, data := duckdb.GetTypeId(logical), duckdb.VectorGetData(vector); {
	case physical == duckdb.TypeList && t.Kind == table.KindArray:
		read, err = listReader(vector, t)
	case physical == duckdb.TypeStruct && t.Kind == table.KindStruct && int(duckdb.StructTypeChildCount(logical)) >= len(t.Fields):
		read, err = structReader(vector, t)
	case physical == duckdb.TypeDecimal && t.Kind == table.KindNumeric && duckdb.DecimalScale(logical) <= numericScale:
		read = numericReader(integers(data, duckdb.DecimalInternalType(logical)), int32(duckdb.DecimalScale(logical)))
	case t.Kind == table.KindInt64 && integers(data, physical) != nil:
		read = int64Reader(integers(data, physical))
	case physical == physicalTypes[t.Kind], physical == duckdb.TypeTimestampTZ && t.Kind == table.KindTimestamp:
		read = scalarReader(data, t.Kind)
	}
	if err != nil {
		return nil, err
	}
	if read == nil { // which is fine for a bare NULL, whatever type DuckDB gave it
		read = func(int) (table.Value, error) {
			return table.Null, fmt.Errorf("a value is not of type %s; if it is from an external table, make that match its declaration", t)
		}
	}
	validity := duckdb.VectorGetValidity(vector)
	if validity == nil {
		return read, nil
	}
	return func(i int) (table.Value, error) {
		if *element[uint64](validity, i/64)&(1<<(i%64)) == 0 {
			return table.Null, nil
		}
		return read(i)
	}, nil
}

// integers reads signed integers of any width, and is nil for other types.
func integers(data unsafe.Pointer, physical duckdb.Type) func(int) hugeint {
	switch physical {
	case duckdb.TypeTinyInt:
		return widened[int8](data)
	case duckdb.TypeSmallInt:
		return widened[int16](data)
	case duckdb.TypeInteger:
		return widened[int32](data)
	case duckdb.TypeBigInt:
		return widened[int64](data)
	case duckdb.TypeHugeInt:
		return func(i int) hugeint { return *element[hugeint](data, i) }
	default:
		return nil
	}
}

func widened[T int8 | int16 | int32 | int64](data unsafe.Pointer) func(int) hugeint {
	return func(i int) hugeint {
		n := int64(*element[T](data, i))
		return hugeint{lower: uint64(n), upper: n >> 63}
	}
}

func int64Reader(integer func(int) hugeint) reader {
	return func(i int) (table.Value, error) {
		n := integer(i)
		if !n.fitsInt64() {
			return table.Null, fmt.Errorf("int64 overflow: %s", n.decimal(0))
		}
		return table.Int64(int64(n.lower)), nil
	}
}

func numericReader(integer func(int) hugeint, scale int32) reader {
	return func(i int) (table.Value, error) {
		n := integer(i)
		d := n.decimal(scale)
		if !n.fitsInt64() && !table.FitsDecimal(table.KindNumeric, d) {
			return table.Null, fmt.Errorf("NUMERIC overflow: %s", d)
		}
		return table.Numeric(d), nil
	}
}

func scalarReader(data unsafe.Pointer, kind table.Kind) reader {
	switch kind {
	case table.KindBool:
		return plainReader(data, table.Bool)
	case table.KindFloat64:
		return plainReader(data, table.Float64)
	case table.KindDate:
		return plainReader(data, func(days int32) table.Value { return table.Date(int64(days)) })
	case table.KindTime:
		return plainReader(data, table.Time)
	case table.KindDatetime:
		return plainReader(data, table.Datetime)
	case table.KindTimestamp:
		return plainReader(data, table.Timestamp)
	case table.KindInterval:
		return plainReader(data, func(v interval) table.Value { return table.Interval(int64(v.months), int64(v.days), v.micros) })
	case table.KindString:
		return func(i int) (table.Value, error) { return table.String(string(element[text](data, i).bytes())), nil }
	case table.KindJSON:
		return func(i int) (table.Value, error) { return table.JSON(string(element[text](data, i).bytes())), nil }
	case table.KindBytes:
		return func(i int) (table.Value, error) { return table.Bytes(element[text](data, i).bytes()), nil }
	case table.KindBigNumeric:
		return func(i int) (table.Value, error) {
			d := decimal.NewFromBigInt(decodeBignum(element[text](data, i).bytes()), -bigNumericScale)
			return builtin.Decimal(table.KindBigNumeric, d)
		}
	default:
		return nil
	}
}

func plainReader[T any](data unsafe.Pointer, value func(T) table.Value) reader {
	return func(i int) (table.Value, error) { return value(*element[T](data, i)), nil }
}

func listReader(vector duckdb.Vector, t table.Type) (reader, error) {
	data := duckdb.VectorGetData(vector)
	read, err := newReader(duckdb.ListVectorGetChild(vector), *t.Elem)
	return func(i int) (_ table.Value, err error) {
		entry := element[listEntry](data, i)
		items := make([]table.Value, entry.length)
		for j := 0; err == nil && j < len(items); j++ {
			items[j], err = read(int(entry.offset) + j)
		}
		return table.Array(items...), err
	}, err
}

func structReader(vector duckdb.Vector, t table.Type) (_ reader, err error) {
	readers := make([]reader, len(t.Fields))
	for j := 0; err == nil && j < len(readers); j++ {
		readers[j], err = newReader(duckdb.StructVectorGetChild(vector, duckdb.IdxT(j)), t.Fields[j].Type)
	}
	return func(i int) (_ table.Value, err error) {
		fields := make([]table.Value, len(readers))
		for j := 0; err == nil && j < len(fields); j++ {
			fields[j], err = readers[j](i)
		}
		return table.Struct(fields...), err
	}, err
}
