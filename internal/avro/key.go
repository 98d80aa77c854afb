package avro

import (
	"encoding/json"
	"errors"
	"fmt"

	"example.com/sluice/internal/table"
)

// EncodeKey returns the Kafka key of an event, given its key columns and their values. The key is plain,
// not Avro, so that any producer can write it and it keeps its partition when the schema changes.
// One STRING or BYTES is itself, another scalar is its text, and several values are a JSON array.
// No columns, or one NULL, give no key.
func EncodeKey(columns table.Schema, values table.Row) []byte {
	switch {
	case len(values) == 0, len(values) == 1 && values[0].IsNull():
		return nil
	case len(values) == 1 && values[0].Kind() == table.KindBytes:
		return []byte(values[0].Text())
	case len(values) == 1:
		return []byte(values[0].String())
	}
	key := []byte{'['}
	for i, c := range columns {
		key = append(table.AppendJSON(key, c.Type, values[i]), ',')
	}
	key[len(key)-1] = ']'
	return key
}

// DecodeKey is the inverse of EncodeKey. Its error is ErrUndecodable.
func DecodeKey(columns table.Schema, key []byte) (table.Row, error) {
	values, err := decodeKey(columns, key)
	if err != nil {
		return nil, undecodable(fmt.Errorf("its key: %w", err))
	}
	return values, nil
}

func decodeKey(columns table.Schema, key []byte) (table.Row, error) {
	switch {
	case key == nil && (len(columns) != 1 || columns[0].Required):
		return nil, errors.New("it is missing")
	case key == nil:
		return table.Row{table.Null}, nil
	case len(columns) == 1 && columns[0].Type.Kind == table.KindBytes:
		return table.Row{table.Bytes(key)}, nil
	case len(key) >= frameSize && key[0] == 0:
		return nil, errors.New("it is binary or Avro; produce keys with a string serializer")
	case len(columns) == 1:
		v, err := table.Parse(columns[0].Type, string(key))
		return table.Row{v}, err
	}
	var parts []json.RawMessage
	if json.Unmarshal(key, &parts) != nil || len(parts) != len(columns) {
		return nil, fmt.Errorf("%s is not a JSON array of %d values", table.Quote(string(key)), len(columns))
	}
	values := make(table.Row, len(columns))
	for i, c := range columns {
		var err error
		if values[i], err = table.ParseJSON(c.Type, parts[i]); err != nil {
			return nil, table.InField(c.Name, err)
		}
	}
	return values, nil
}
