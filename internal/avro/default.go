package avro

import (
	"fmt"
	"maps"
	"slices"

	"example.com/sluice/internal/table"
)

// defaultValue converts a field's default from the Go form that the schema parser gives it.
func (n *node) defaultValue(given any) (table.Value, error) {
	switch v := given.(type) {
	case nil:
		return table.Null, nil
	case bool:
		return table.Bool(v), nil
	case int32:
		return n.fromLong(int64(v))
	case int64:
		return n.fromLong(v)
	case float32:
		return table.Float64(float64(v)), nil
	case float64:
		return table.Float64(v), nil
	case string:
		return n.fromBytes([]byte(v))
	case []byte:
		return n.fromBytes(v)
	case []any:
		return n.defaultArray(v)
	case map[string]any:
		if n.wire == wireRecord {
			return n.defaultRecord(v)
		}
		var entries []any
		for _, key := range slices.Sorted(maps.Keys(v)) {
			entries = append(entries, map[string]any{"key": key, "value": v[key]})
		}
		return n.defaultArray(entries)
	}
	return table.Null, fmt.Errorf("%v is not a %s", given, n.Type)
}

func (n *node) defaultArray(given []any) (table.Value, error) {
	if n.elem == nil {
		return table.Null, fmt.Errorf("%v is not a %s", given, n.Type)
	}
	items := make([]table.Value, len(given))
	for i, item := range given {
		var err error
		if items[i], err = n.elem.defaultValue(item); err != nil {
			return table.Null, err
		}
	}
	return table.Array(items...), nil
}

func (n *node) defaultRecord(given map[string]any) (table.Value, error) {
	values := make([]table.Value, len(n.fields))
	for i, f := range n.fields {
		var err error
		if v, ok := given[f.Name]; ok {
			values[i], err = f.defaultValue(v)
		} else {
			values[i], err = f.Absent()
		}
		if err != nil {
			return table.Null, err
		}
	}
	return table.Struct(values...), nil
}
