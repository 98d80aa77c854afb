package cql

import (
	"context"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/store"
)

// Drop implements store.Features.
func (s *Store) Drop(ctx context.Context, name string) error {
	err := s.withSchemaLock(ctx, func(ctx context.Context) error { return s.drop(ctx, strings.ToLower(name)) })
	return store.Failed("drop", name, err)
}

func (s *Store) drop(ctx context.Context, name string) error {
	stored, err := s.Tables(ctx)
	t, defined := store.Find(stored, name)
	if err != nil || !defined {
		return err
	}
	columns, err := s.columns(ctx, name)
	if err != nil {
		return err
	}
	if slices.Contains(columns, store.StampColumn) {
		if err := s.query(ctx, "DROP TABLE IF EXISTS "+store.Identifier(name)).Exec(); err != nil {
			return err
		}
	}
	err = s.query(ctx, `DELETE FROM sluice_checkpoints WHERE export = ?`, name).WithTimestamp(time.Now().UnixMicro()).Exec()
	if err != nil {
		return err
	}
	// A definition is written at its generation, and a delete wins the tie.
	return s.query(ctx, `DELETE FROM sluice_definitions WHERE kind = 'features' AND name = ?`, name).WithTimestamp(t.Generation).Exec()
}
