package store

import (
	"encoding/json"
	"fmt"
)

// Format is the version of everything that a store holds: definitions, checkpoints and the tables' layout.
const Format = 1

type document[T any] struct {
	Format int `json:"format"`
	Body   T   `json:"body"`
}

// Encode returns a definition or checkpoint as the text that back ends store.
func Encode[T Table | Checkpoint](body T) (string, error) {
	text, err := json.Marshal(document[T]{Format: Format, Body: body})
	return string(text), err
}

// DecodeAll reverses Encode for each text. It refuses a newer format.
func DecodeAll[T Table | Checkpoint](texts []string) ([]T, error) {
	bodies := make([]T, len(texts))
	for i, text := range texts {
		var outer document[json.RawMessage]
		if err := json.Unmarshal([]byte(text), &outer); err != nil {
			return nil, err
		}
		if outer.Format > Format {
			return nil, fmt.Errorf("the store is in format %d, and this Sluice reads only up to %d; upgrade Sluice", outer.Format, Format)
		}
		if err := json.Unmarshal(outer.Body, &bodies[i]); err != nil {
			return nil, err
		}
	}
	return bodies, nil
}
