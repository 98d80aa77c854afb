package change

import (
	"fmt"
	"strconv"
	"time"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/table"
)

// Unavailable stands, for Debezium's consumers, in a column that kept its value. Sluice's own readers go
// by a header instead, since a column may really hold this text.
const Unavailable = avro.Unavailable

// The places of the envelope's fields, and of those in its source and transaction that vary.
const (
	beforeField = iota
	afterField
	sourceField
	transactionField
	opField
	sentField

	sourceMillisField   = 2
	sourceMicrosField   = 3
	sourceSnapshotField = 4

	transactionIDField    = 0
	transactionOrderField = 1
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

// envelope holds the values of one envelope at a time. Its structs are overwritten, so none may be kept.
type envelope struct {
	columns                    table.Schema
	fields                     table.Row
	before, after, transaction table.Value
}

func newEnvelope(origin Origin, columns table.Schema) *envelope {
	blank := func(n int) table.Value { return table.Struct(make(table.Row, n)...) }
	e := &envelope{
		columns: columns, fields: make(table.Row, sentField+1),
		before: blank(len(columns)), after: blank(len(columns)), transaction: blank(transactionOrderField + 1),
	}
	e.fields[sourceField] = table.Struct(table.String(origin.Connector), table.String(origin.Source), table.Null, table.Null, table.Null,
		table.String(origin.Database), table.String(origin.Namespace), table.String(origin.Table))
	return e
}

// fill returns the fields of a change's envelope, which hold until the next call.
func (e *envelope) fill(c Change, now time.Time) (fields table.Row, err error) {
	if e.fields[beforeField], err = image(e.before, c.Before); err != nil {
		return nil, err
	}
	if e.fields[afterField], err = image(e.after, c.Row); err != nil {
		return nil, err
	}
	for _, i := range c.Unchanged {
		e.after.Items()[i] = placeholder(e.columns[i].Type)
	}
	source := e.fields[sourceField].Items()
	source[sourceMillisField], source[sourceMicrosField] = table.Int64(c.Committed.UnixMilli()), table.Int64(c.Committed.UnixMicro())
	source[sourceSnapshotField] = table.String(strconv.FormatBool(c.Op == Read))
	e.fields[transactionField] = table.Null
	if c.Transaction != "" {
		transaction := e.transaction.Items()
		transaction[transactionIDField], transaction[transactionOrderField] = table.String(c.Transaction), table.Int64(c.Position.Ordinal+1)
		e.fields[transactionField] = e.transaction
	}
	e.fields[opField], e.fields[sentField] = table.String(string(c.Op)), table.Int64(now.UnixMilli())
	return e.fields, nil
}

func image(into table.Value, row table.Row) (table.Value, error) {
	if row == nil {
		return table.Null, nil
	}
	if len(row) != len(into.Items()) {
		return table.Null, fmt.Errorf("%d values for %d columns", len(row), len(into.Items()))
	}
	copy(into.Items(), row)
	return into, nil
}

// placeholder returns Unavailable as Debezium has it for the type, or NULL if the type has none.
func placeholder(t table.Type) table.Value {
	switch t.Kind {
	case table.KindString:
		return table.String(Unavailable)
	case table.KindBytes:
		return table.Bytes([]byte(Unavailable))
	case table.KindJSON:
		return table.JSON(Unavailable)
	case table.KindArray:
		if t.Elem.Kind == table.KindInt64 {
			codes := make([]table.Value, len(Unavailable))
			for i := range codes {
				codes[i] = table.Int64(int64(Unavailable[i]))
			}
			return table.Array(codes...)
		}
		if item := placeholder(*t.Elem); !item.IsNull() {
			return table.Array(item)
		}
		return table.Null
	default:
		return table.Null
	}
}
