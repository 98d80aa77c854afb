package control

import (
	"encoding/json"
	"iter"

	"example.com/sluice/internal/table"
)

// Rows is a batch of a result. The first has the columns, even if there are no rows.
type Rows struct {
	Columns table.Schema `json:"columns,omitempty"`
	// Rows holds each cell as table.AppendJSON spells it.
	Rows [][]json.RawMessage `json:"rows"`
}

const batchBytes = 256 << 10

// SendAll is SendRows for a result that is in memory.
func SendAll(reply Reply[Rows], schema table.Schema, rows []table.Row) error {
	return SendRows(reply, schema, func(yield func(table.Row, error) bool) {
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	})
}

// SendRows streams a result in batches.
func SendRows(reply Reply[Rows], schema table.Schema, rows iter.Seq2[table.Row, error]) error {
	return Batch(schema, rows, reply.Send)
}

// Batch gives a result to send in batches, each of which is valid only until send returns.
func Batch(schema table.Schema, rows iter.Seq2[table.Row, error], send func(Rows) error) error {
	batch := Rows{Columns: schema}
	var text []byte // of the batch's cells
	for row, err := range rows {
		if err != nil {
			return err
		}
		cells := make([]json.RawMessage, len(row))
		for i, v := range row {
			start := len(text)
			text = table.AppendJSON(text, schema[i].Type, v)
			cells[i] = text[start:]
		}
		if batch.Rows = append(batch.Rows, cells); len(text) >= batchBytes {
			if err := send(batch); err != nil {
				return err
			}
			batch, text = Rows{Rows: batch.Rows[:0]}, text[:0]
		}
	}
	return send(batch)
}
