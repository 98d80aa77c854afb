package change

import "example.com/sluice/internal/table"

// Unavailable stands, for Debezium's consumers, in a column that kept its value. Sluice's own readers go
// by a header instead, since a column may really hold this text.
const Unavailable = "__debezium_unavailable_value"

// The places of the envelope's fields, and of the ones that are read from its source and transaction.
const (
	beforeField = iota
	afterField
	sourceField
	transactionField
	opField

	sourceMicrosField  = 3
	transactionIDField = 0
)

func envelopeOf(columns table.Schema) table.Schema {
	text := func(name string) table.Column {
		return table.Column{Name: name, Type: table.Of(table.KindString), Required: true}
	}
	number := func(name string) table.Column {
		return table.Column{Name: name, Type: table.Of(table.KindInt64), Required: true}
	}
	return table.Schema{
		{Name: "before", Type: table.StructOf(columns...)},
		{Name: "after", Type: table.StructOf(columns...)},
		{Name: "source", Required: true, Type: table.StructOf(
			text("connector"), text("name"), number("ts_ms"), number("ts_us"), text("snapshot"), text("db"), text("schema"), text("table"))},
		{Name: "transaction", Type: table.StructOf(text("id"), number("total_order"))},
		text("op"),
		number("ts_ms"),
	}
}

// columnsOf is the inverse of envelopeOf. It fails for a schema that is no envelope.
func columnsOf(envelope table.Schema) (table.Schema, bool) {
	if len(envelope) <= afterField {
		return nil, false
	}
	columns := envelope[afterField].Type.Fields
	return columns, envelope.Equal(envelopeOf(columns))
}

// placeholder returns Unavailable in a form of the type, or NULL if the type has none.
func placeholder(t table.Type) table.Value {
	switch t.Kind {
	case table.KindString:
		return table.String(Unavailable)
	case table.KindBytes:
		return table.Bytes([]byte(Unavailable))
	case table.KindJSON:
		return table.JSON(`"` + Unavailable + `"`)
	case table.KindArray:
		if item := placeholder(*t.Elem); !item.IsNull() {
			return table.Array(item)
		}
		return table.Null
	default:
		return table.Null
	}
}
