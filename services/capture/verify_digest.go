package capture

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/internal/table"
)

// digester makes entries of a table's rows, whatever columns they come with. A row with no key is its own key.
type digester struct {
	schema table.Schema
	// key and rest divide the schema's places.
	key, rest []int
	loose     bool
	scratch   []byte
}

// maxLabel bounds the text by which a key is named.
const maxLabel = 200

func newDigester(t Table, loose bool) *digester {
	d := &digester{schema: t.Schema, loose: loose}
	for _, name := range t.Key {
		d.key = append(d.key, t.Schema.Index(name))
	}
	for i, c := range t.Schema {
		if len(t.Key) == 0 {
			d.key = append(d.key, i)
		} else if t.Schema.Pick(t.Key...).Index(c.Name) < 0 {
			d.rest = append(d.rest, i)
		}
	}
	return d
}

// places gives, for each of the table's columns, its place among others, or -1 for one that counts as NULL.
func (d *digester) places(others table.Schema) []int {
	places := make([]int, len(d.schema))
	for i, c := range d.schema {
		places[i] = others.Index(c.Name)
	}
	return places
}

func (d *digester) entry(side side, row table.Row, places []int) entry {
	value := func(column int) table.Value {
		if places[column] < 0 {
			return table.Null
		}
		return row[places[column]]
	}
	var label strings.Builder
	text := d.scratch[:0]
	for i, column := range d.key {
		if text = d.append(text, value(column)); i > 0 {
			label.WriteString(", ")
		}
		label.WriteString(d.schema[column].Name)
		label.WriteByte('=')
		label.WriteString(value(column).String())
	}
	e, sum := entry{side: side, label: label.String()[:min(label.Len(), maxLabel)]}, sha256.Sum256(text)
	copy(e.key[:], sum[:])
	if len(d.rest) > 0 && side != inFlight {
		for _, column := range d.rest {
			text = d.append(text, value(column))
		}
		sum = sha256.Sum256(text)
	}
	e.sum, d.scratch = binary.LittleEndian.Uint64(sum[len(e.key):]), text
	return e
}

// append spells a value so that no other, nor any run of others, has the same bytes.
func (d *digester) append(dst []byte, v table.Value) []byte {
	text := v.Text()
	switch {
	case v.Kind() == table.KindArray && len(v.Items()) == 0: // as a warehouse holds a NULL array
		v = table.Null
	case d.loose && v.Kind() == table.KindJSON:
		if canonical := jsontext.Value(text); canonical.Canonicalize(jsontext.CanonicalizeRawInts(false)) == nil {
			text = string(canonical)
		}
	case v.Kind() == table.KindFloat64: // NaN has many bit patterns
		v, text = table.Float64(0), v.String()
	}
	dst = binary.AppendVarint(append(dst, byte(v.Kind())), v.Int64())
	dst = append(binary.AppendUvarint(dst, uint64(len(text))), text...)
	dst = binary.AppendUvarint(dst, uint64(len(v.Items())))
	for _, item := range v.Items() {
		dst = d.append(dst, item)
	}
	return dst
}
