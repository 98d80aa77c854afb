package capturetest

import (
	"fmt"
	"slices"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
)

// rows holds values by key and column name.
type rows struct {
	byKey map[string]map[string]table.Value
	sums  map[string]int64 // by column
	// deleted is the last row deleted, from which the second half of a key change takes its unchanged values.
	deleted map[string]table.Value
}

func newRows() *rows {
	return &rows{byKey: map[string]map[string]table.Value{}, sums: map[string]int64{}}
}

// set puts a row, or removes it if values is nil.
func (r *rows) set(key string, values map[string]table.Value) {
	for column, v := range r.byKey[key] {
		r.sums[column] -= v.Int64()
	}
	for column, v := range values {
		r.sums[column] += v.Int64()
	}
	if r.byKey[key] = values; values == nil {
		delete(r.byKey, key)
	}
}

// apply keeps only the columns that the cut's schema has.
func (r *rows) apply(c change.Change, schema table.Schema) {
	key := fmt.Sprintf("%q", []table.Value(c.Key))
	switch c.Op {
	case change.Truncate:
		*r = *newRows()
	case change.Delete:
		r.deleted = r.byKey[key]
		r.set(key, nil)
	default:
		earlier, values := r.byKey[key], make(map[string]table.Value, len(c.Row))
		if c.OldKey != nil {
			earlier = r.deleted
		}
		for i, column := range c.Schema {
			switch {
			case schema.Index(column.Name) < 0:
			case slices.Contains(c.Unchanged, i):
				values[column.Name] = earlier[column.Name]
			default:
				values[column.Name] = c.Row[i]
			}
		}
		r.set(key, values)
	}
}
