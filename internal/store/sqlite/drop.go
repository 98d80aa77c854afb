package sqlite

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"example.com/sluice/internal/store"
)

// Drop implements store.Features.
func (s *Store) Drop(ctx context.Context, name string) error {
	return store.Failed("drop", name, s.transact(ctx, func(tx *sql.Tx) error {
		stored, err := definitions(ctx, tx)
		if _, defined := store.Find(stored, name); err != nil || !defined {
			return err
		}
		columns, err := texts(ctx, tx, `SELECT name FROM pragma_table_info(?)`, name)
		if err != nil {
			return err
		}
		if slices.Contains(columns, store.StampColumn) {
			if _, err := tx.ExecContext(ctx, "DROP TABLE "+store.Identifier(name)); err != nil {
				return err
			}
		}
		if err := dropTombstones(ctx, tx, name); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM sluice_checkpoints WHERE export = ?`, strings.ToLower(name)); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `DELETE FROM sluice_definitions WHERE name = ?`, strings.ToLower(name))
		return err
	}))
}
