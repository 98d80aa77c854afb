package export

import (
	"context"

	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/store"
)

// exportAll streams the whole table as a new generation.
//
// The read may see a snapshot newer than the catalog's version, which becomes the mark. The next pass
// then meets some changes again, but its catalog is no older than that snapshot and it sends only each
// key's last state, so no row goes back.
func (e *exporter) exportAll(ctx context.Context, todo work) error {
	// The clock and the topic know of stamps that a recreated warehouse does not.
	sent, err := e.out.lastStamp(ctx)
	if err != nil {
		return err
	}
	e.progress.Filling, e.progress.Skipped = true, Skipped{}
	generation, err := e.reserve(ctx, max(e.Now().UnixMicro(), todo.version+1, todo.mark+1, sent+1), todo.version)
	if err != nil {
		return err
	}
	e.Logger.Info("exporting the whole table", "model", e.Model, "reason", todo.full)
	t := todo.table
	t.Generation = generation
	begin := &feature.Begin{Table: t, Partitions: e.out.partitions, Replace: todo.replace}
	if err := e.out.mark(ctx, feature.Header{Stamp: generation, Begin: begin}); err != nil {
		return err
	}
	for row, err := range e.Warehouse.Read(ctx, sql.Select(e.Model, t.Columns().Nullable())) {
		if err != nil {
			return err
		}
		w := store.Write{Key: row[:len(t.Key)], Values: row[len(t.Key):], Stamp: generation}
		if !e.keyed(w.Key, true) {
			continue
		}
		if err := e.send(ctx, w); err != nil {
			return err
		}
	}
	if err := e.out.mark(ctx, feature.Header{Stamp: generation, End: true}); err != nil {
		return err
	}
	unfinished := e.progress
	e.progress.Filling, e.progress.Fingerprint, e.progress.Topic, e.progress.Refill = false, todo.fingerprint, e.out.identity(), todo.refill
	if err := e.finish(ctx, todo.version, todo); err != nil {
		e.progress = unfinished
		return err
	}
	e.reportSkipped(0)
	return nil
}
