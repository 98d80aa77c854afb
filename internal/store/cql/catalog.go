package cql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"example.com/sluice/internal/store"
)

// ownTable is one of Sluice's, which is known by having a column.
type ownTable struct{ name, column, layout string }

// The definitions share a partition, so that reading them all is one point read.
var featureTables = []ownTable{
	{"sluice_definitions", "document", `(kind text, name text, document text, PRIMARY KEY (kind, name))`},
	{"sluice_checkpoints", "document", `(export text, part int, document text, PRIMARY KEY (export, part))`},
}

// ensure looks before it creates, so that a role that only reads needs no right to create.
func (s *Store) ensure(ctx context.Context, tables []ownTable) error {
	missing, err := s.missing(ctx, tables)
	if err != nil {
		return err
	}
	if len(missing) == 0 {
		s.awaitChanges(ctx)
		return nil
	}
	return s.withSchemaLock(ctx, func(ctx context.Context) error {
		for _, t := range missing {
			if err := s.query(ctx, s.withOptions("CREATE TABLE IF NOT EXISTS "+t.name+" "+t.layout)).Exec(); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) missing(ctx context.Context, tables []ownTable) (missing []ownTable, err error) {
	for _, t := range tables {
		columns, err := s.columns(ctx, t.name)
		switch {
		case err != nil:
			return nil, err
		case len(columns) == 0:
			missing = append(missing, t)
		case !slices.Contains(columns, t.column):
			return nil, fmt.Errorf("table %s: %w; choose another keyspace", t.name, store.ErrForeign)
		}
	}
	return missing, nil
}

func (s *Store) ensureOwnTables(ctx context.Context) error {
	if err := s.ensure(ctx, featureTables); err != nil {
		return err
	}
	return s.query(ctx, `SELECT id FROM system_schema.tables WHERE keyspace_name = ? AND table_name = 'sluice_checkpoints'`, s.keyspace).Scan(&s.identity)
}

func (s *Store) columns(ctx context.Context, name string) ([]string, error) {
	return texts(s.query(ctx, `SELECT column_name FROM system_schema.columns WHERE keyspace_name = ? AND table_name = ?`,
		s.keyspace, strings.ToLower(name)))
}

// Define implements store.Features.
func (s *Store) Define(ctx context.Context, t store.Table, replace bool) (store.Table, error) {
	change, err := s.planDefine(ctx, t, replace)
	defined := change.Table
	// A table that another process is replacing looks lost.
	if change.Save || errors.Is(err, store.ErrLost) {
		err = s.withSchemaLock(ctx, func(ctx context.Context) (err error) {
			defined, err = s.define(ctx, t, replace)
			return err
		})
	}
	return defined, store.Failed("define", t.Name, err)
}

func (s *Store) planDefine(ctx context.Context, t store.Table, replace bool) (store.Change, error) {
	stored, err := s.Tables(ctx)
	if err != nil {
		return store.Change{}, err
	}
	columns, err := s.columns(ctx, t.Name)
	if err != nil {
		return store.Change{}, err
	}
	return store.PlanDefine(t, replace, stored, columns)
}

// define needs the schema's lock. Without it, a table that another process has just created would be taken for one
// that was left half made, and dropped with its rows.
func (s *Store) define(ctx context.Context, t store.Table, replace bool) (store.Table, error) {
	change, err := s.planDefine(ctx, t, replace)
	if err != nil || !change.Save {
		return change.Table, err
	}
	for _, statement := range changeStatements(change) {
		if err := s.query(ctx, s.withOptions(statement)).Exec(); err != nil {
			return store.Table{}, err
		}
	}
	document, err := store.Encode(change.Table)
	if err != nil {
		return store.Table{}, err
	}
	return change.Table, s.query(ctx, `INSERT INTO sluice_definitions (kind, name, document) VALUES ('features', ?, ?)`,
		strings.ToLower(t.Name), document).WithTimestamp(t.Generation).Exec()
}

// Tables implements store.Features.
func (s *Store) Tables(ctx context.Context) ([]store.Table, error) {
	tables, err := documents[store.Table](s.query(ctx, `SELECT document FROM sluice_definitions WHERE kind = 'features'`))
	if err != nil {
		return nil, fmt.Errorf("list feature tables: %w", err)
	}
	return tables, nil
}

// Checkpoints implements store.Features.
func (s *Store) Checkpoints(ctx context.Context, export string) ([]store.Checkpoint, error) {
	all, err := documents[store.Checkpoint](s.query(ctx, `SELECT document FROM sluice_checkpoints WHERE export = ?`, strings.ToLower(export)))
	return all, store.Failed("read the checkpoints of", export, err)
}

// SaveCheckpoints implements store.Features.
func (s *Store) SaveCheckpoints(ctx context.Context, export string, checkpoints []store.Checkpoint) error {
	batch := s.session.NewBatch(gocql.UnloggedBatch).WithContext(ctx).WithTimestamp(time.Now().UnixMicro())
	for _, c := range checkpoints {
		document, err := store.Encode(c)
		if err != nil {
			return err
		}
		batch.Query(`INSERT INTO sluice_checkpoints (export, part, document) VALUES (?, ?, ?)`, strings.ToLower(export), c.Partition, document)
	}
	return store.Failed("save the checkpoints of", export, s.session.ExecuteBatch(batch))
}

func documents[T store.Table | store.Checkpoint](q *gocql.Query) ([]T, error) {
	stored, err := texts(q)
	if err != nil {
		return nil, err
	}
	return store.DecodeAll[T](stored)
}
