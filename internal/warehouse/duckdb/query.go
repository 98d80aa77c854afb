package duckdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"time"

	"example.com/sluice/internal/spool"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

// The limits on an analyst's query.
const (
	defaultQueryTimeout = 30 * time.Minute
	maxUnreadBytes      = 1 << 30
	maxReaderPause      = time.Minute
	// promptQueryTime is how long it has the same claim to a core as the pipeline.
	promptQueryTime = 250 * time.Millisecond
)

var (
	errQueryMemory = errors.New("the query was stopped, because it needs more memory than the process can spare; " +
		"check that each join has its condition, aggregate fewer values, or raise memory in sluice.yaml")
	errQueryTime    = errors.New("the query was stopped, because it gave no row in time")
	errQueryStalled = errors.New("the query was stopped, because its result is too large to put aside and was not read for a minute; " +
		"add a LIMIT, or write it to a file with `sluice query --output`")
)

// Query is Read for an analyst's query, which must not harm the pipeline. It is stopped if it takes too much memory
// or time. Its rows wait on disk for a slow reader, so that its transaction ends as soon as they are computed.
func (w *Warehouse) Query(ctx context.Context, q *sql.Query) iter.Seq2[table.Row, error] {
	text, err := w.names.render(q)
	if err != nil {
		return func(yield func(table.Row, error) bool) { yield(nil, err) }
	}
	return w.query(ctx, text, q.Schema)
}

func (w *Warehouse) query(ctx context.Context, text string, schema table.Schema) iter.Seq2[table.Row, error] {
	limits := spool.Limits{Bytes: maxUnreadBytes, Stall: maxReaderPause}
	if w.config.Path != "" {
		limits.Dir = filepath.Dir(w.config.Path)
	}
	rows := spool.Rows(ctx, limits, func(ctx context.Context, emit func(table.Row) error) error {
		defer yieldAfter(promptQueryTime)()
		r := &queryRun{text: text, schema: schema}
		err := w.runQuery(ctx, r, emit)
		if errors.Is(err, errQueryMemory) && r.crowded && !r.streaming {
			// The memory may have been another query's.
			err = w.runQuery(ctx, &queryRun{text: text, schema: schema, alone: true}, emit)
		}
		return err
	})
	return func(yield func(table.Row, error) bool) {
		for row, err := range rows {
			if errors.Is(err, spool.ErrStalled) {
				err = errQueryStalled
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

func (w *Warehouse) runQuery(ctx context.Context, r *queryRun, emit func(table.Row) error) error {
	ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	timeout := cmp.Or(w.config.QueryTimeout, defaultQueryTimeout)
	timer := time.AfterFunc(timeout, func() {
		r.stop(fmt.Errorf("%w; check that each join has its condition, or raise warehouse.duckdb.query_timeout from %v", errQueryTime, timeout))
	})
	defer timer.Stop()
	if err := w.watchdog.add(ctx, r); err != nil {
		return context.Cause(ctx)
	}
	defer w.watchdog.remove(r)
	var emitErr error
	var renewed time.Time
	err := w.read(ctx, r.text, r.schema, func(row table.Row) bool {
		if renewed.IsZero() {
			w.watchdog.noteStreaming(r)
		}
		emitErr = emit(row)
		if time.Since(renewed) > timeout/100 { // resetting a timer takes longer than a row does
			renewed = time.Now()
			timer.Reset(timeout)
		}
		return emitErr == nil
	})
	if errors.Is(context.Cause(ctx), errQueryMemory) {
		engine.Trim()
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return cmp.Or(err, emitErr)
}
