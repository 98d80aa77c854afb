package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

// Apply implements store.Features.
func (s *Store) Apply(ctx context.Context, t store.Table, writes []store.Write) error {
	return store.Failed("write", t.Name, s.transact(ctx, func(tx *sql.Tx) error {
		var statements [3]*sql.Stmt // the transaction closes them
		for i, text := range []string{upsertStatement(t), deleteStatement(t), upsertTombstone} {
			var err error
			if statements[i], err = tx.PrepareContext(ctx, text); err != nil {
				return err
			}
		}
		a := applier{table: t, export: strings.ToLower(t.Name), upsert: statements[0], remove: statements[1], bury: statements[2]}
		// The transaction watches ctx. The driver would start a goroutine for each row to do the same.
		ctx := context.WithoutCancel(ctx)
		for _, w := range writes {
			if err := a.apply(ctx, w); err != nil {
				return err
			}
		}
		return nil
	}))
}

// applier has one transaction's statements for a table.
type applier struct {
	table                store.Table
	export               string
	upsert, remove, bury *sql.Stmt
}

func (a applier) apply(ctx context.Context, w store.Write) error {
	key := bind(nil, a.table.PrimaryKey(), store.PrimaryValues(w.Key))
	digest, err := digestOf(key)
	if err != nil {
		return err
	}
	if !w.Delete {
		args := bind(append([]any{w.Stamp, a.table.Generation}, key...), a.table.Features, w.Values)
		_, err := a.upsert.ExecContext(ctx, append(args, a.export, digest)...)
		return err
	}
	if _, err := a.remove.ExecContext(ctx, append([]any{w.Stamp}, key...)...); err != nil {
		return err
	}
	_, err = a.bury.ExecContext(ctx, a.export, digest, w.Stamp)
	return err
}

// maxParameters is SQLite's limit for one statement.
const maxParameters = 32766

// Get implements store.Features.
func (s *Store) Get(ctx context.Context, t store.Table, keys []table.Row) ([]store.Entity, error) {
	entities := make([]store.Entity, 0, len(keys))
	for chunk := range slices.Chunk(keys, maxParameters/len(t.PrimaryKey())) {
		found, err := s.get(ctx, t, chunk)
		if err != nil {
			return nil, store.Failed("read", t.Name, err)
		}
		entities = append(entities, found...)
	}
	return entities, nil
}

func (s *Store) get(ctx context.Context, t store.Table, keys []table.Row) ([]store.Entity, error) {
	var args []any
	for _, key := range keys {
		args = bind(args, t.PrimaryKey(), store.PrimaryValues(key))
	}
	conn, err := s.readers.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	// The read is short, and the driver would start a goroutine for each row to watch ctx.
	rows, err := conn.QueryContext(context.WithoutCancel(ctx), selectStatement(t, len(keys)), args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	entities := make([]store.Entity, len(keys))
	var place, stamp, generation int64
	for stored, targets := receivers(t.Features, &place, &stamp, &generation); rows.Next(); {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		if generation > t.Generation {
			return nil, store.ErrRedefined
		}
		values, err := decodeRow(t.Features, stored)
		if err != nil {
			return nil, err
		}
		entities[place] = store.Entity{Values: values, Stamp: stamp}
	}
	return entities, rows.Err()
}

// receivers returns a place for each column, and the targets by which Scan fills those after the given ones.
func receivers(columns table.Schema, first ...any) (stored, targets []any) {
	stored, targets = make([]any, len(columns)), first
	for i := range stored {
		targets = append(targets, &stored[i])
	}
	return stored, targets
}

func decodeRow(columns table.Schema, stored []any) (table.Row, error) {
	row := make(table.Row, len(stored))
	for i, c := range columns {
		var err error
		if row[i], err = decode(c.Type, stored[i]); err != nil {
			return nil, fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return row, nil
}

// Keys implements store.Features.
func (s *Store) Keys(ctx context.Context, t store.Table) iter.Seq2[store.Stamped, error] {
	return func(yield func(store.Stamped, error) bool) {
		if err := s.keys(ctx, t, yield); err != nil {
			yield(store.Stamped{}, store.Failed("scan", t.Name, err))
		}
	}
}

func (s *Store) keys(ctx context.Context, t store.Table, yield func(store.Stamped, error) bool) error {
	rows, err := s.scanners.QueryContext(ctx, keysStatement(t))
	if err != nil {
		return err
	}
	defer rows.Close()
	var next store.Stamped
	for stored, targets := receivers(t.Key, &next.Stamp); rows.Next(); {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if next.Key, err = decodeRow(t.Key, stored); err != nil || !yield(next, nil) {
			return err
		}
	}
	return rows.Err()
}

func bind(args []any, columns table.Schema, row table.Row) []any {
	for i, c := range columns {
		args = append(args, encode(c.Type, row[i]))
	}
	return args
}
