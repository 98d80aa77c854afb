package render

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// DuckDBIdent quotes a name for DuckDB.
func DuckDBIdent(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

var duckTypes = map[table.Kind]string{
	table.KindBool: "BOOLEAN", table.KindInt64: "BIGINT", table.KindFloat64: "DOUBLE",
	table.KindNumeric: "DECIMAL(38,9)", table.KindBigNumeric: "BIGNUM",
	table.KindString: "VARCHAR", table.KindJSON: "VARCHAR", table.KindBytes: "BLOB",
	table.KindDate: "DATE", table.KindTime: "TIME", table.KindInterval: "INTERVAL",
	table.KindDatetime: "TIMESTAMP", table.KindTimestamp: "TIMESTAMP",
}

// DuckDBType names the DuckDB type that holds t. A TIMESTAMP is held as its time in UTC, so that no
// session setting matters, and a BIGNUMERIC, which DECIMAL is too narrow for, as its value times 10^38.
func DuckDBType(t table.Type) string {
	switch t.Kind {
	case table.KindArray:
		return DuckDBType(*t.Elem) + "[]"
	case table.KindStruct:
		return "STRUCT(" + list(DuckDBFields(t), func(f table.Column) string { return f.Name + " " + DuckDBType(f.Type) }) + ")"
	default:
		return duckTypes[t.Kind]
	}
}

// DuckDBFields returns a struct's fields as DuckDB holds them: named f1, f2 and so on, since GoogleSQL's
// names may be missing or repeated, and with one that is always NULL if there are none.
func DuckDBFields(t table.Type) table.Schema {
	fields := make(table.Schema, max(1, len(t.Fields)))
	for i := range fields {
		fields[i] = table.Column{Name: fieldName(i), Type: table.Of(table.KindBool)}
		if i < len(t.Fields) {
			fields[i].Type = t.Fields[i].Type
		}
	}
	return fields
}

func fieldName(i int) string { return "f" + strconv.Itoa(i+1) }

// DuckDBLiteral spells v as a DuckDB expression of DuckDBType(t).
func DuckDBLiteral(t table.Type, v table.Value) string {
	if v.IsNull() {
		return "NULL::" + DuckDBType(t)
	}
	switch t.Kind {
	case table.KindBool:
		return v.String()
	case table.KindInt64:
		if v.Int64() >= 0 {
			return v.String() + "::BIGINT"
		}
	case table.KindFloat64:
		if f := v.Float64(); f == 0 && math.Signbit(f) {
			return "'-0.0'::DOUBLE"
		}
	case table.KindBigNumeric:
		return "'" + v.Decimal().Shift(38).String() + "'::BIGNUM"
	case table.KindString, table.KindJSON:
		return duckString(v.Text())
	case table.KindBytes:
		return "unhex('" + hex.EncodeToString([]byte(v.Text())) + "')"
	case table.KindTimestamp:
		v = table.Datetime(v.Int64())
	case table.KindInterval:
		months, days, micros := v.Interval()
		return fill("(to_months($1) + to_days($2) + to_microseconds($3))", itoa(months), itoa(days), itoa(micros))
	case table.KindArray:
		return duckArray(t, sql.Each(v.Items(), func(item table.Value) string { return DuckDBLiteral(*t.Elem, item) }))
	case table.KindStruct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = DuckDBLiteral(f.Type, v.Items()[i])
		}
		return duckStruct(fields)
	}
	return "'" + v.String() + "'::" + DuckDBType(t)
}

// duckString spells NUL by a function, because SQL text passes to DuckDB as a C string.
func duckString(s string) string {
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if strings.Contains(s, "\x00") {
		return "decode(unhex('" + hex.EncodeToString([]byte(s)) + "'))"
	}
	return quoted
}

func duckArray(t table.Type, items []string) string {
	if len(items) == 0 {
		return "[]::" + DuckDBType(t)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func duckStruct(fields []string) string {
	if len(fields) == 0 {
		return "{'f1': NULL::BOOLEAN}"
	}
	named := make([]string, len(fields))
	for i, field := range fields {
		named[i] = "'" + fieldName(i) + "': " + field
	}
	return "{" + strings.Join(named, ", ") + "}"
}

// DuckDBCallbacks gives the functions by which rendered SQL calls package builtin, with the type that
// each returns. A function takes one struct, of an encoded builtin.Signature and the arguments.
func DuckDBCallbacks() map[string]table.Type {
	callbacks := map[string]table.Type{}
	for kind := range duckTypes {
		for _, t := range []table.Type{table.Of(kind), table.ArrayOf(table.Of(kind))} {
			callbacks[callbackName(t)] = t
		}
	}
	return callbacks
}

// callbackName is empty for a type that no callback returns.
func callbackName(t table.Type) string {
	if t.Kind == table.KindArray && duckTypes[t.Elem.Kind] != "" {
		return callbackName(*t.Elem) + "_array"
	}
	if duckTypes[t.Kind] == "" {
		return ""
	}
	return "sluice_" + strings.ToLower(t.Kind.String())
}
