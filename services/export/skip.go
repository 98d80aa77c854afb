package export

import (
	"context"
	"fmt"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

// Skipped tells of the rows that no store can hold, since the last full export began.
type Skipped struct {
	// Rows counts a row once for each time that it was met.
	Rows int64 `json:"rows"`
	// Last names the latest such row, and the cause.
	Last string `json:"last"`
}

// keyed reports whether a store can have a row with this key. If not, and count is set, it notes the row.
func (e *exporter) keyed(key table.Row, count bool) bool {
	cause := e.shape.table.CheckKey(key)
	if cause != nil && count {
		e.skip(key, cause)
	}
	return cause == nil
}

// send produces a write. One whose values cannot be served becomes a delete, so that no outdated row stands in for it.
func (e *exporter) send(ctx context.Context, w store.Write) error {
	record, cause := e.shape.encoder.Encode(w)
	if cause == nil {
		cause = e.shape.table.CheckValues(w.Values)
	}
	if cause != nil {
		e.skip(w.Key, cause)
		var err error
		if record, err = e.shape.encoder.Encode(store.Write{Key: w.Key, Delete: true, Stamp: w.Stamp}); err != nil {
			return err
		}
	}
	return e.out.send(ctx, record)
}

func (e *exporter) skip(key table.Row, cause error) {
	e.progress.Skipped.Rows++
	e.progress.Skipped.Last = fmt.Sprintf("the row %.200s cannot be served: %v", e.shape.table.Key.AppendJSON(nil, key), cause)
}

// reportSkipped logs once for a pass, however many rows it skipped.
func (e *exporter) reportSkipped(before int64) {
	if s := e.progress.Skipped; s.Rows > before {
		e.Logger.Warn("some rows are not served; filter them out or mend them in the model's query",
			"model", e.Model, "rows", s.Rows-before, "last", s.Last)
	}
}
