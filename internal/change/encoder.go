package change

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/table"
)

// Origin says where a table's changes come from and go to.
type Origin struct {
	// Connector is Debezium's name for the kind of source, such as "postgresql".
	Connector                          string
	Source, Database, Namespace, Table string
	// Topic is the topic's full name, prefix included.
	Topic string
}

// Encoder makes the records of one table in one schema. It is for one goroutine.
type Encoder struct {
	origin     Origin
	schema     table.Schema
	keyColumns []int
	key, value *avro.Encoder
	scratch    []byte
}

// NewEncoder registers the table's key and envelope. In the envelope only the key's columns are required,
// since a delete may carry nothing else.
func NewEncoder(ctx context.Context, registry avro.Registry, origin Origin, schema table.Schema, key []string) (*Encoder, error) {
	e := &Encoder{origin: origin, schema: schema.Nullable()}
	for _, name := range key {
		i := schema.Index(name)
		if i < 0 {
			return nil, fmt.Errorf("encode %s: the key's column %s is not in the schema", origin.Topic, name)
		}
		e.schema[i].Required = true
		e.keyColumns = append(e.keyColumns, i)
	}
	register := func(subject, name string, columns table.Schema) (*avro.Encoder, error) {
		s, err := avro.SchemaFor(origin.Topic+"."+name, columns)
		if err != nil {
			return nil, fmt.Errorf("make the schema of %s: %w", subject, err)
		}
		return avro.NewEncoder(ctx, registry, subject, s, avro.AnyChange)
	}
	var err error
	if e.key, err = register(avro.KeySubject(origin.Topic), "Key", e.schema.Pick(key...)); err != nil {
		return nil, err
	}
	if e.value, err = register(avro.ValueSubject(origin.Topic), "Envelope", envelopeOf(e.schema)); err != nil {
		return nil, err
	}
	return e, nil
}

// SchemaID returns the registry's id for the envelope.
func (e *Encoder) SchemaID() int { return e.value.ID }

// Key returns the key's columns of a row.
func (e *Encoder) Key(row table.Row) table.Row {
	key := make(table.Row, len(e.keyColumns))
	for i, column := range e.keyColumns {
		key[i] = row[column]
	}
	return key
}

// Encode returns the change's record, and after a Delete its tombstone. It ignores c.Schema, c.SchemaID
// and c.Key: the key is taken from Row, or from Before for a Delete.
func (e *Encoder) Encode(c Change) ([]*kgo.Record, error) {
	record := &kgo.Record{Topic: e.origin.Topic, Headers: commonHeaders(c)}
	var err error
	if c.Op != Truncate {
		keyed := c.Row
		if c.Op == Delete {
			keyed = c.Before
		}
		if record.Key, err = e.frame(e.key, e.Key(keyed)); err != nil {
			return nil, err
		}
	}
	if record.Value, err = e.frame(e.value, e.envelope(c)); err != nil {
		return nil, err
	}
	if len(c.Unchanged) > 0 {
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: unchangedHeader, Value: formatColumns(c.Unchanged)})
	}
	if c.OldKey != nil {
		oldKey, err := e.frame(e.key, c.OldKey)
		if err != nil {
			return nil, err
		}
		record.Headers = append(record.Headers, kgo.RecordHeader{Key: oldKeyHeader, Value: oldKey})
	}
	if c.Op == Delete {
		return []*kgo.Record{record, {Topic: record.Topic, Key: record.Key, Headers: commonHeaders(c)}}, nil
	}
	return []*kgo.Record{record}, nil
}

// frame encodes in a reused buffer, so that the result takes one allocation of the right size.
func (e *Encoder) frame(encoder *avro.Encoder, row table.Row) ([]byte, error) {
	framed, err := encoder.Append(e.scratch[:0], row)
	if err != nil {
		return nil, err
	}
	const keep = 64 << 10
	if cap(framed) > keep {
		return framed, nil
	}
	e.scratch = framed
	return slices.Clone(framed), nil
}

func (e *Encoder) envelope(c Change) table.Row {
	after := c.Row
	if len(c.Unchanged) > 0 {
		after = slices.Clone(after)
		for _, i := range c.Unchanged {
			after[i] = placeholder(e.schema[i].Type)
		}
	}
	transaction := table.Null
	if c.Transaction != "" {
		transaction = table.Struct(table.String(c.Transaction), table.Int64(c.Position.Ordinal+1))
	}
	source := table.Struct(
		table.String(e.origin.Connector), table.String(e.origin.Source),
		table.Int64(c.Committed.UnixMilli()), table.Int64(c.Committed.UnixMicro()), table.String(strconv.FormatBool(c.Op == Read)),
		table.String(e.origin.Database), table.String(e.origin.Namespace), table.String(e.origin.Table))
	return table.Row{image(c.Before), image(after), source, transaction, table.String(string(c.Op)), table.Int64(time.Now().UnixMilli())}
}

func image(row table.Row) table.Value {
	if row == nil {
		return table.Null
	}
	return table.Struct(row...)
}
