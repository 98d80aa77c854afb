package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"example.com/sluice/internal/store"
)

// Define implements store.Features.
func (s *Store) Define(ctx context.Context, t store.Table, replace bool) (store.Table, error) {
	var change store.Change
	err := s.transact(ctx, func(tx *sql.Tx) error {
		stored, err := definitions(ctx, tx)
		if err != nil {
			return err
		}
		columns, err := texts(ctx, tx, `SELECT name FROM pragma_table_info(?)`, t.Name)
		if err != nil {
			return err
		}
		if change, err = store.PlanDefine(t, replace, stored, columns); err != nil || !change.Save {
			return err
		}
		if change.Create {
			if err := dropTombstones(ctx, tx, t.Name); err != nil {
				return err
			}
		}
		for _, statement := range changeStatements(change) {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		document, err := store.Encode(change.Table)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `REPLACE INTO sluice_definitions VALUES (?, ?)`, strings.ToLower(t.Name), document)
		return err
	})
	return change.Table, store.Failed("define", t.Name, err)
}

// Tables implements store.Features.
func (s *Store) Tables(ctx context.Context) ([]store.Table, error) {
	return definitions(ctx, s.readers)
}

func definitions(ctx context.Context, q querier) ([]store.Table, error) {
	stored, err := texts(ctx, q, `SELECT document FROM sluice_definitions ORDER BY name`)
	if err != nil {
		return nil, fmt.Errorf("list feature tables: %w", err)
	}
	return store.DecodeAll[store.Table](stored)
}

// Checkpoints implements store.Features.
func (s *Store) Checkpoints(ctx context.Context, export string) ([]store.Checkpoint, error) {
	stored, err := texts(ctx, s.readers, `SELECT document FROM sluice_checkpoints WHERE export = ? ORDER BY part`, strings.ToLower(export))
	if err != nil {
		return nil, store.Failed("read the checkpoints of", export, err)
	}
	return store.DecodeAll[store.Checkpoint](stored)
}

// SaveCheckpoints implements store.Features.
func (s *Store) SaveCheckpoints(ctx context.Context, export string, checkpoints []store.Checkpoint) error {
	return store.Failed("save the checkpoints of", export, s.transact(ctx, func(tx *sql.Tx) error {
		for _, c := range checkpoints {
			document, err := store.Encode(c)
			if err != nil {
				return err
			}
			_, err = tx.ExecContext(ctx, `REPLACE INTO sluice_checkpoints VALUES (?, ?, ?)`, strings.ToLower(export), c.Partition, document)
			if err != nil {
				return err
			}
		}
		return nil
	}))
}
