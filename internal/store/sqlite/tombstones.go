package sqlite

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"strings"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

// A deleted row leaves its stamp for good, so that no late write brings it back. That is kept under a digest of the key,
// which may be an erased person's.

const (
	createTombstones = `CREATE TABLE IF NOT EXISTS sluice_tombstones (
		export TEXT, digest BLOB, stamp INTEGER NOT NULL, PRIMARY KEY (export, digest)) WITHOUT ROWID`
	upsertTombstone = `INSERT INTO sluice_tombstones VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET stamp = max(stamp, excluded.stamp)`
)

// digestOf takes a key as the driver does.
func digestOf(key []any) ([]byte, error) {
	text, err := json.Marshal(key)
	sum := sha256.Sum256(text)
	return sum[:16], err
}

func dropTombstones(ctx context.Context, tx *sql.Tx, name string) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM sluice_tombstones WHERE export = ?`, strings.ToLower(name))
	return err
}

// deletedFlag is the column by which the first release kept its tombstones among a table's rows.
const deletedFlag = table.HiddenPrefix + "deleted"

// migrateTombstones moves those out of every table that has the column.
func migrateTombstones(ctx context.Context, tx *sql.Tx) error {
	flagged, err := texts(ctx, tx, `SELECT t.name FROM sqlite_schema AS t, pragma_table_info(t.name) AS c WHERE c.name = ?`, deletedFlag)
	if err != nil || len(flagged) == 0 {
		return err
	}
	tables, err := definitions(ctx, tx)
	if err != nil {
		return err
	}
	for _, name := range flagged {
		if t, defined := store.Find(tables, name); defined {
			if err := moveTombstones(ctx, tx, t); err != nil {
				return fmt.Errorf("move the tombstones of %s: %w", name, err)
			}
		}
	}
	return nil
}

func moveTombstones(ctx context.Context, tx *sql.Tx, t store.Table) error {
	name, flag := store.Identifier(t.Name), store.Identifier(deletedFlag)
	query := fmt.Sprintf("SELECT %s, %s FROM %s WHERE %s", stampColumn, store.ColumnList(t.PrimaryKey()), name, flag)
	rows, err := tx.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	var stamp int64
	for key, targets := receivers(t.PrimaryKey(), &stamp); rows.Next(); {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		digest, err := digestOf(key)
		if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, upsertTombstone, strings.ToLower(t.Name), digest, stamp); err != nil {
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, fmt.Sprintf("DELETE FROM %[1]s WHERE %[2]s; ALTER TABLE %[1]s DROP COLUMN %[2]s", name, flag))
	return err
}
