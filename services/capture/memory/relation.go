package memory

import (
	"fmt"
	"slices"

	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
)

// relation is a table.
type relation struct {
	shape  *capture.Shape
	schema table.Schema
	key    []string
	places []int // of the key's columns

	// slots are in order of number. Those of deleted rows stay until the next sweep.
	slots    []*slot
	byKey    map[string]*slot
	numbered uint64
}

// slot holds a row for its whole life, whatever becomes of its key. Its number is the row's cursor.
type slot struct {
	number uint64
	row    table.Row // nil once deleted
}

func newRelation(name string, schema table.Schema, key []string) (*relation, error) {
	r := &relation{
		shape:  &capture.Shape{Name: capture.TableName{Namespace: namespace, Table: name}, Schema: schema.Nullable()},
		schema: slices.Clone(schema), key: slices.Clone(key), byKey: map[string]*slot{},
	}
	for _, column := range key {
		i := schema.Index(column)
		if i < 0 {
			return nil, fmt.Errorf("the key's column %s is not in the schema", column)
		}
		r.schema[i].Required, r.places = true, append(r.places, i)
	}
	return r, nil
}

func (r *relation) check(row table.Row) error {
	if len(row) != len(r.schema) {
		return fmt.Errorf("the row has %d values for %d columns", len(row), len(r.schema))
	}
	for i, c := range r.schema {
		if kind := row[i].Kind(); kind != c.Type.Kind && (c.Required || !row[i].IsNull()) {
			return fmt.Errorf("column %s takes %s, not %s", c.Name, c.Type, kind)
		}
	}
	return nil
}

// keyOf returns the text of a row's key.
func (r *relation) keyOf(row table.Row) string {
	key := make(table.Row, len(r.places))
	for i, place := range r.places {
		key[i] = row[place]
	}
	return keyText(key)
}

func keyText(key table.Row) string { return fmt.Sprintf("%q", []table.Value(key)) }

// set makes a slot hold a row, or none.
func (r *relation) set(s *slot, row table.Row) {
	if len(r.key) > 0 {
		if s.row != nil {
			delete(r.byKey, r.keyOf(s.row))
		}
		if row != nil {
			r.byKey[r.keyOf(row)] = s
		}
	}
	s.row = row
}

// sweep drops the slots of deleted rows once they are the greater part.
func (r *relation) sweep() {
	if len(r.key) > 0 && len(r.slots) > 2*len(r.byKey) {
		r.slots = slices.DeleteFunc(r.slots, func(s *slot) bool { return s.row == nil })
	}
}

func (r *relation) all() []table.Row {
	var rows []table.Row
	for _, s := range r.slots {
		if s.row != nil {
			rows = append(rows, s.row)
		}
	}
	return rows
}
