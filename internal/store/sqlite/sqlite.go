// Package sqlite is the embedded serving store: one SQLite file, synced at every commit. A deleted
// row leaves a tombstone with its stamp, so that writes settle exactly as they do in CQL.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"runtime"

	_ "github.com/mattn/go-sqlite3" // registers the driver

	"example.com/sluice/internal/store"
)

// Store implements store.Features.
type Store struct {
	// writer has one connection, so that writers queue in Go rather than spin on the file's lock.
	writer *sql.DB
	// readers never wait for the writer, since the journal is a write-ahead log.
	readers *sql.DB
	// scanners are apart, so that long scans cannot take all the readers' connections.
	scanners *sql.DB
}

var _ store.Features = (*Store)(nil)

const ownTables = `
CREATE TABLE IF NOT EXISTS sluice_definitions (name TEXT PRIMARY KEY, document TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS sluice_checkpoints (export TEXT, part INTEGER, document TEXT NOT NULL, PRIMARY KEY (export, part));
` + createTombstones

// Open opens the file at path. If it is missing, Open creates it and its folder, private to the user.
func Open(ctx context.Context, path string) (*Store, error) {
	s, err := open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", path, err)
	}
	return s, nil
}

func open(ctx context.Context, path string) (*Store, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createPrivate(path); err != nil {
		return nil, err
	}
	file := url.URL{Scheme: "file", Path: path, RawQuery: "_journal_mode=WAL&_synchronous=FULL&_busy_timeout=60000"}
	s := &Store{}
	if s.writer, err = sql.Open("sqlite3", file.String()+"&_txlock=immediate&_secure_delete=on"); err != nil {
		return nil, err
	}
	if s.readers, err = sql.Open("sqlite3", file.String()+"&_query_only=true"); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	if s.scanners, err = sql.Open("sqlite3", file.String()+"&_query_only=true"); err != nil {
		return nil, errors.Join(err, s.readers.Close(), s.writer.Close())
	}
	s.writer.SetMaxOpenConns(1)
	readers := 2 * runtime.GOMAXPROCS(0)
	s.readers.SetMaxOpenConns(readers)
	s.readers.SetMaxIdleConns(readers)
	if _, err := s.writer.ExecContext(ctx, ownTables); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := s.transact(ctx, func(tx *sql.Tx) error { return migrateTombstones(ctx, tx) }); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// createPrivate never opens a file that exists: closing it would release the locks that SQLite holds on it in this process.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// Identity implements store.Features.
func (*Store) Identity() string { return "" }

// Close implements store.Features.
func (s *Store) Close() error {
	return errors.Join(s.scanners.Close(), s.readers.Close(), s.writer.Close())
}

// transact commits what do did if it returns nil.
func (s *Store) transact(ctx context.Context, do func(*sql.Tx) error) error {
	tx, err := s.writer.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it only fails if the transaction has already ended
	if err := do(tx); err != nil {
		return err
	}
	return tx.Commit()
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// collect returns a query's rows, given where each one's columns go.
func collect[T any](ctx context.Context, q querier, targets func(*T) []any, query string, args ...any) (all []T, err error) {
	rows, err := q.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(targets(&row)...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// texts collects the rows of a query for one text column.
func texts(ctx context.Context, q querier, query string, args ...any) ([]string, error) {
	return collect(ctx, q, func(text *string) []any { return []any{text} }, query, args...)
}
