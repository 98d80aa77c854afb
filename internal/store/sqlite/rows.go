package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

// Apply implements store.Features.
func (s *Store) Apply(ctx context.Context, t store.Table, writes []store.Write) error {
	return store.Failed("write", t.Name, s.transact(ctx, func(tx *sql.Tx) error {
		upsert, err := tx.PrepareContext(ctx, upsertStatement(t))
		if err != nil {
			return err
		}
		defer upsert.Close()
		// The transaction watches ctx. The driver would start a goroutine for each row to do the same.
		ctx := context.WithoutCancel(ctx)
		nulls := make(table.Row, len(t.Features))
		for _, w := range writes {
			if w.Delete {
				w.Values = nulls
			}
			args := bind(bind([]any{w.Stamp, t.Generation, w.Delete}, t.Key, w.Key), t.Features, w.Values)
			if _, err := upsert.ExecContext(ctx, args...); err != nil {
				return err
			}
		}
		return nil
	}))
}

// Get implements store.Features.
func (s *Store) Get(ctx context.Context, t store.Table, keys []table.Row) ([]store.Entity, error) {
	query, err := s.readers.PrepareContext(ctx, selectStatement(t))
	if err != nil {
		return nil, store.Failed("read", t.Name, err)
	}
	defer query.Close()
	entities := make([]store.Entity, len(keys))
	for i, key := range keys {
		if entities[i], err = scanEntity(t, query.QueryRowContext(ctx, bind(nil, t.Key, key)...)); err != nil {
			return nil, store.Failed("read", t.Name, err)
		}
	}
	return entities, nil
}

func scanEntity(t store.Table, row *sql.Row) (store.Entity, error) {
	var stamp, generation int64
	stored := make([]any, len(t.Features))
	targets := []any{&stamp, &generation}
	for i := range stored {
		targets = append(targets, &stored[i])
	}
	switch err := row.Scan(targets...); {
	case errors.Is(err, sql.ErrNoRows):
		return store.Entity{}, nil
	case err != nil:
		return store.Entity{}, err
	case generation > t.Generation:
		return store.Entity{}, store.ErrRedefined
	}
	values := make(table.Row, len(stored))
	for i, c := range t.Features {
		var err error
		if values[i], err = decode(c.Type, stored[i]); err != nil {
			return store.Entity{}, fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return store.Entity{Values: values, Stamp: stamp}, nil
}

// Sweep implements store.Features.
func (s *Store) Sweep(ctx context.Context, t store.Table) (int64, error) {
	result, err := s.writer.ExecContext(ctx, sweepStatement(t), t.Generation)
	if err != nil {
		return 0, store.Failed("sweep", t.Name, err)
	}
	return result.RowsAffected()
}

func bind(args []any, columns table.Schema, row table.Row) []any {
	for i, c := range columns {
		args = append(args, encode(c.Type, row[i]))
	}
	return args
}
