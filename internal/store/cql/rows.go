package cql

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

const (
	// inFlight bounds the requests of one call. Rows go singly, each straight to a replica:
	// a batch across partitions would only move that work to a coordinator.
	inFlight = 64
	// sweepPage is how many keys a sweep reads at a time.
	sweepPage = 2000
)

// Apply implements store.Features.
func (s *Store) Apply(ctx context.Context, t store.Table, writes []store.Write) error {
	insert, remove := insertStatement(t), deleteStatement(t)
	return store.Failed("write", t.Name, each(ctx, len(writes), func(ctx context.Context, i int) error {
		w := writes[i]
		if w.Delete {
			return s.query(ctx, remove, bind(nil, w.Key)...).WithTimestamp(w.Stamp).Exec()
		}
		args := bind(bind([]any{w.Stamp, t.Generation}, w.Key), w.Values)
		return s.query(ctx, insert, args...).WithTimestamp(w.Stamp).Exec()
	}))
}

// Get implements store.Features.
func (s *Store) Get(ctx context.Context, t store.Table, keys []table.Row) ([]store.Entity, error) {
	statement := selectStatement(t, t.Features) + whereKey(t)
	entities := make([]store.Entity, len(keys))
	err := each(ctx, len(keys), func(ctx context.Context, i int) (err error) {
		if t.CheckKey(keys[i]) != nil {
			return nil //nolint:nilerr // no row can have this key, so it is not found
		}
		// Unlike Query.Scan, an Iter reads on past the empty pages that ScyllaDB returns behind tombstones.
		rows := s.query(ctx, statement, bind(nil, keys[i])...).Iter()
		r := newRowReader(t.Features)
		found := rows.Scan(r.targets...)
		switch err := rows.Close(); {
		case err != nil || !found:
			return err
		case r.generation > t.Generation:
			return store.ErrRedefined
		}
		entities[i].Stamp = r.stamp
		entities[i].Values, err = r.row()
		return err
	})
	return entities, store.Failed("read", t.Name, err)
}

// Sweep implements store.Features.
func (s *Store) Sweep(ctx context.Context, t store.Table) (int64, error) {
	var swept int64
	var deletes []store.Write
	flush := func() error {
		err := s.Apply(ctx, t, deletes)
		swept, deletes = swept+int64(len(deletes)), deletes[:0]
		return err
	}
	rows := s.query(ctx, selectStatement(t, t.Key)).PageSize(sweepPage).Iter()
	for r := newRowReader(t.Key); rows.Scan(r.targets...); {
		if r.stamp >= t.Generation {
			continue
		}
		key, err := r.row()
		if deletes = append(deletes, store.Write{Key: key, Delete: true, Stamp: t.Generation}); err == nil && len(deletes) == sweepPage {
			err = flush()
		}
		if err != nil {
			return 0, store.Failed("sweep", t.Name, errors.Join(err, rows.Close()))
		}
	}
	if err := rows.Close(); err != nil {
		return 0, store.Failed("sweep", t.Name, err)
	}
	err := flush()
	return swept, err
}

// each calls do for 0 to n-1, at most inFlight at a time, and stops at the first error.
func each(ctx context.Context, n int, do func(context.Context, int) error) error {
	if n == 1 {
		return do(ctx, 0)
	}
	group, running := errgroup.WithContext(ctx)
	for worker := range min(n, inFlight) {
		group.Go(func() error {
			for i := worker; i < n; i += inFlight {
				if err := do(running, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func bind(args []any, row table.Row) []any {
	for _, v := range row {
		args = append(args, encode(v))
	}
	return args
}

// rowReader receives a row of selectStatement.
type rowReader struct {
	stamp, generation int64
	columns           table.Schema
	cells             []cellReader
	targets           []any
}

func newRowReader(columns table.Schema) *rowReader {
	r := &rowReader{columns: columns, cells: make([]cellReader, len(columns))}
	r.targets = []any{&r.stamp, &r.generation}
	for i := range r.cells {
		r.targets = append(r.targets, &r.cells[i])
	}
	return r
}

func (r *rowReader) row() (table.Row, error) {
	row := make(table.Row, len(r.columns))
	for i, c := range r.columns {
		var err error
		if row[i], err = decode(c.Type, r.cells[i].cell); err != nil {
			return nil, fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return row, nil
}
