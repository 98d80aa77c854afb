package export

import (
	"context"
	"fmt"
	"log/slog"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/feature"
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

// sender turns the writes of one definition into records, and notes those that no store can hold.
type sender struct {
	table   store.Table
	encoder *feature.Encoder
	out     *producer
	skipped *Skipped
}

func newSender(ctx context.Context, registry avro.Registry, out *producer, t store.Table, skipped *Skipped) (sender, error) {
	encoder, err := feature.NewEncoder(ctx, registry, out.topic, t)
	return sender{table: t, encoder: encoder, out: out, skipped: skipped}, err
}

// begin starts a full export.
func (s sender) begin(ctx context.Context, generation int64, replace bool) error {
	s.table.Generation = generation
	return s.out.mark(ctx, feature.Header{Stamp: generation, Begin: &feature.Begin{Table: s.table, Partitions: s.out.partitions, Replace: replace}})
}

// keyed reports whether a store can have a row with this key. If not, and count is set, it notes the row.
func (s sender) keyed(key table.Row, count bool) bool {
	cause := s.table.CheckKey(key)
	if cause != nil && count {
		s.skip(key, cause)
	}
	return cause == nil
}

// send produces a write. One whose values cannot be served becomes a delete, so that no outdated row stands in for it.
func (s sender) send(ctx context.Context, w store.Write) error {
	record, cause := s.encoder.Encode(w)
	if cause == nil {
		cause = s.table.CheckValues(w.Values)
	}
	if cause != nil {
		s.skip(w.Key, cause)
		var err error
		if record, err = s.encoder.Encode(store.Write{Key: w.Key, Delete: true, Stamp: w.Stamp}); err != nil {
			return err
		}
	}
	return s.out.send(ctx, record)
}

func (s sender) skip(key table.Row, cause error) {
	s.skipped.add(fmt.Sprintf("the row %.200s cannot be served: %v", s.table.Key.AppendJSON(nil, key), cause))
}

func (s *Skipped) add(why string) { s.Rows, s.Last = s.Rows+1, why }

// report logs once for a pass, however many rows it skipped.
func (s Skipped) report(log *slog.Logger, before int64) {
	if s.Rows > before {
		log.Warn("some rows are not served; filter them out or mend them", "rows", s.Rows-before, "last", s.Last)
	}
}
