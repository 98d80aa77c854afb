package messages

import (
	"encoding/json"

	"example.com/sluice/internal/chat"
)

// mirrorRecord has some writes, or else a checkpoint.
type mirrorRecord struct {
	Format     int          `json:"format"`
	Writes     *chat.Writes `json:"writes,omitempty"`
	Checkpoint string       `json:"checkpoint,omitempty"`
	Stamp      int64        `json:"stamp,omitempty"`
}

// mirrorRecords encodes writes in values of up to limit bytes. Each write has its stamp, so their order does not matter.
func mirrorRecords(w chat.Writes, limit int) ([][]byte, error) {
	value, err := json.Marshal(mirrorRecord{Format: format, Writes: &w})
	if err != nil || len(value) <= limit || max(len(w.Messages), len(w.Deletes), len(w.Nonces), len(w.Holed)) <= 1 {
		return [][]byte{value}, err
	}
	rest := chat.Writes{Channel: w.Channel, Made: w.Made, HoleStamp: w.HoleStamp}
	w.Messages, rest.Messages = halve(w.Messages)
	w.Deletes, rest.Deletes = halve(w.Deletes)
	w.Nonces, rest.Nonces = halve(w.Nonces)
	w.Holed, rest.Holed = halve(w.Holed)
	first, err := mirrorRecords(w, limit)
	if err != nil {
		return nil, err
	}
	second, err := mirrorRecords(rest, limit)
	return append(first, second...), err
}

func halve[T any](items []T) (first, second []T) {
	return items[:len(items)/2], items[len(items)/2:]
}
