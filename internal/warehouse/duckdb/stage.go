package duckdb

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

type stage struct {
	w      *Warehouse
	name   table.Name
	schema table.Schema
}

// Stage implements warehouse.Warehouse.
func (w *Warehouse) Stage(ctx context.Context, _ table.Name, schema table.Schema) (warehouse.Stage, error) {
	s := &stage{w: w, schema: schema, name: table.Name{Dataset: warehouse.StageDataset, Table: "s" + strconv.FormatInt(w.stages.Add(1), 10)}}
	if err := s.exec(ctx, w.names.createTable(warehouse.Table{Name: s.name, Schema: schema})); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *stage) Name() table.Name { return s.name }

func (s *stage) Append(ctx context.Context, rows []table.Row) error {
	if slices.ContainsFunc(rows, isLong) {
		s.w.longStages.Store(s.name, true)
	}
	return s.w.connected(func(conn *engine.Conn) error {
		return conn.Append(ctx, stageCatalog, "main", s.name.Table, s.schema, rows)
	})
}

func (s *stage) Discard(ctx context.Context) error {
	s.w.longStages.Delete(s.name)
	if err := s.exec(ctx, "DROP TABLE IF EXISTS "+s.w.names.table(s.name)); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}

func (s *stage) exec(ctx context.Context, statement string) error {
	return s.w.connected(func(conn *engine.Conn) error {
		_, err := conn.Exec(ctx, statement)
		return err
	})
}
