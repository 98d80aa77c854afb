package engine

import (
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
)

// The C structs that vectors hold, as duckdb.h declares them.
type (
	hugeint struct {
		lower uint64
		upper int64
	}
	interval struct {
		months, days int32
		micros       int64
	}
	listEntry struct{ offset, length uint64 }
	// text holds a short string itself, and of a longer one the first four bytes and a pointer.
	text struct {
		length uint32
		inline [12]byte
	}
)

// element returns the i-th element of a C array.
func element[T any](data unsafe.Pointer, i int) *T {
	var zero T
	return (*T)(unsafe.Add(data, uintptr(i)*unsafe.Sizeof(zero)))
}

// bytes is valid only as long as the vector is.
func (t *text) bytes() []byte {
	if int(t.length) <= len(t.inline) {
		return t.inline[:t.length]
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&t.inline[4])), t.length)
}

var physicalTypes = map[table.Kind]duckdb.Type{
	table.KindBool: duckdb.TypeBoolean, table.KindInt64: duckdb.TypeBigInt, table.KindFloat64: duckdb.TypeDouble,
	table.KindNumeric: duckdb.TypeDecimal, table.KindBigNumeric: duckdb.TypeBigNum,
	table.KindString: duckdb.TypeVarchar, table.KindJSON: duckdb.TypeVarchar, table.KindBytes: duckdb.TypeBlob,
	table.KindDate: duckdb.TypeDate, table.KindTime: duckdb.TypeTime, table.KindInterval: duckdb.TypeInterval,
	table.KindDatetime: duckdb.TypeTimestamp, table.KindTimestamp: duckdb.TypeTimestamp,
	table.KindArray: duckdb.TypeList, table.KindStruct: duckdb.TypeStruct,
}

// logicalType returns the type that render.DuckDBType names. The caller destroys it.
func logicalType(t table.Type) duckdb.LogicalType {
	switch t.Kind {
	case table.KindNumeric:
		return duckdb.CreateDecimalType(38, numericScale)
	case table.KindArray:
		elem := logicalType(*t.Elem)
		defer duckdb.DestroyLogicalType(&elem)
		return duckdb.CreateListType(elem)
	case table.KindStruct:
		fields := render.DuckDBFields(t)
		types := make([]duckdb.LogicalType, len(fields))
		defer destroyTypes(types)
		for i, f := range fields {
			types[i] = logicalType(f.Type)
		}
		return duckdb.CreateStructType(types, fields.Names())
	default:
		return duckdb.CreateLogicalType(physicalTypes[t.Kind])
	}
}

func destroyTypes(types []duckdb.LogicalType) {
	for i := range types {
		duckdb.DestroyLogicalType(&types[i])
	}
}
