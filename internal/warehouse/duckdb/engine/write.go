package engine

import (
	"errors"
	"fmt"
	"math"
	"unicode/utf8"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"example.com/sluice/internal/sql/builtin"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
)

// writer stores the i-th value of a vector.
type writer func(i int, v table.Value) error

// newWriter needs a vector of logicalType(t) that holds no NULL yet.
func newWriter(vector duckdb.Vector, t table.Type) writer {
	var write writer
	switch t.Kind {
	case table.KindArray:
		write = listWriter(vector, t)
	case table.KindStruct:
		write = structWriter(vector, t)
	default:
		write = scalarWriter(vector, t.Kind)
	}
	var validity unsafe.Pointer
	return func(i int, v table.Value) error {
		switch v.Kind() {
		case t.Kind:
			return write(i, v)
		case table.KindNull:
			if validity == nil {
				duckdb.VectorEnsureValidityWritable(vector)
				validity = duckdb.VectorGetValidity(vector)
			}
			*element[uint64](validity, i/64) &^= 1 << (i % 64)
			if t.Kind == table.KindStruct { // whose fields must be NULL too
				return write(i, v)
			}
			return nil
		default:
			return fmt.Errorf("a %s is no %s", v.Kind(), t)
		}
	}
}

func scalarWriter(vector duckdb.Vector, kind table.Kind) writer {
	data := duckdb.VectorGetData(vector)
	switch kind {
	case table.KindBool:
		return func(i int, v table.Value) error { *element[bool](data, i) = v.Bool(); return nil }
	case table.KindFloat64:
		return func(i int, v table.Value) error { *element[float64](data, i) = v.Float64(); return nil }
	case table.KindInt64:
		return integerWriter[int64](data, math.MinInt64, math.MaxInt64)
	case table.KindDate:
		return integerWriter[int32](data, table.MinDays, table.MaxDays)
	case table.KindTime:
		return integerWriter[int64](data, 0, 24*60*60*1e6-1)
	case table.KindDatetime, table.KindTimestamp:
		return integerWriter[int64](data, table.MinMicros, table.MaxMicros)
	case table.KindInterval:
		return func(i int, v table.Value) error {
			months, days, micros := v.Interval()
			*element[interval](data, i) = interval{int32(months), int32(days), micros}
			_, err := builtin.Interval(months, days, micros)
			return err
		}
	case table.KindNumeric:
		return func(i int, v table.Value) error {
			n, ok := scaleNumeric(v.Text())
			if *element[hugeint](data, i) = n; !ok {
				return outOfRange(v)
			}
			return nil
		}
	case table.KindBigNumeric:
		return func(i int, v table.Value) error {
			d := v.Decimal()
			if held, err := builtin.Decimal(kind, d); err != nil || !held.Equal(v) {
				return outOfRange(v)
			}
			duckdb.UnsafeVectorAssignStringElementLen(vector, duckdb.IdxT(i), encodeBignum(d.Shift(bigNumericScale).BigInt()))
			return nil
		}
	default:
		return textWriter(vector, kind != table.KindBytes)
	}
}

func outOfRange(v table.Value) error { return fmt.Errorf("%s cannot hold %s", v.Kind(), v) }

func integerWriter[T int32 | int64](data unsafe.Pointer, least, most int64) writer {
	return func(i int, v table.Value) error {
		if v.Int64() < least || v.Int64() > most {
			return outOfRange(v)
		}
		*element[T](data, i) = T(v.Int64())
		return nil
	}
}

func textWriter(vector duckdb.Vector, unicode bool) writer {
	data := duckdb.VectorGetData(vector)
	return func(i int, v table.Value) error {
		s := v.Text()
		if unicode && !utf8.ValidString(s) {
			return errors.New("the text is not valid UTF-8")
		}
		short := text{length: uint32(len(s))}
		if copy(short.inline[:], s) == len(s) {
			*element[text](data, i) = short
		} else {
			duckdb.UnsafeVectorAssignStringElementLen(vector, duckdb.IdxT(i), unsafe.Slice(unsafe.StringData(s), len(s)))
		}
		return nil
	}
}

func listWriter(vector duckdb.Vector, t table.Type) writer {
	data := duckdb.VectorGetData(vector)
	var write writer
	size, capacity := 0, 0
	return func(i int, v table.Value) error {
		items := v.Items()
		if size == 0 { // a list inside a list gets a new writer when that one grows
			size = int(duckdb.ListVectorGetSize(vector))
		}
		if size+len(items) > capacity {
			capacity = 2 * (size + len(items))
			if duckdb.ListVectorReserve(vector, duckdb.IdxT(capacity)) == duckdb.StateError {
				return errors.New("the array is too long")
			}
			write = newWriter(duckdb.ListVectorGetChild(vector), *t.Elem) // its memory has moved
		}
		*element[listEntry](data, i) = listEntry{uint64(size), uint64(len(items))}
		for j, item := range items {
			if err := write(size+j, item); err != nil {
				return err
			}
		}
		size += len(items)
		duckdb.ListVectorSetSize(vector, duckdb.IdxT(size))
		return nil
	}
}

func structWriter(vector duckdb.Vector, t table.Type) writer {
	fields := render.DuckDBFields(t)
	writers := make([]writer, len(fields))
	for j, f := range fields {
		writers[j] = newWriter(duckdb.StructVectorGetChild(vector, duckdb.IdxT(j)), f.Type)
	}
	return func(i int, v table.Value) error {
		items := v.Items()
		if !v.IsNull() && len(items) != len(t.Fields) {
			return fmt.Errorf("a struct of %d fields is no %s", len(items), t)
		}
		for j, write := range writers {
			field := table.Null
			if j < len(items) {
				field = items[j]
			}
			if err := write(i, field); err != nil {
				return err
			}
		}
		return nil
	}
}
