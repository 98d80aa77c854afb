package duckdb

import (
	"context"
	"fmt"
	"time"

	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

// Log implements warehouse.Warehouse.
func (w *Warehouse) Log(ctx context.Context, entry warehouse.LogEntry) error {
	return w.writing(ctx, func(conn *engine.Conn) error { return w.log(ctx, conn, entry) })
}

func (w *Warehouse) log(ctx context.Context, conn *engine.Conn, entry warehouse.LogEntry) error {
	for _, meta := range warehouse.MetaTables() {
		if meta.Name == entry.Table {
			return conn.Append(ctx, w.names.catalog, meta.Name.Dataset, meta.Name.Table, meta.Schema, entry.Rows)
		}
	}
	return fmt.Errorf("%s is not part of the metadata log", entry.Table)
}

// TrimLog implements warehouse.Warehouse.
func (w *Warehouse) TrimLog(ctx context.Context, before time.Time) error {
	release, err := w.locks.acquire(ctx, trimLogLock)
	if err != nil {
		return err
	}
	defer release()
	limit := render.DuckDBLiteral(table.Of(table.KindTimestamp), table.Instant(before))
	return w.writing(ctx, func(conn *engine.Conn) error {
		for _, name := range warehouse.RunTables {
			if _, err := conn.Exec(ctx, fmt.Sprintf("DELETE FROM %s WHERE %s < %s", w.names.table(name), warehouse.StartedColumn, limit)); err != nil {
				return fmt.Errorf("trim %s: %w", name, err)
			}
		}
		return nil
	})
}

// DropLetters implements warehouse.Warehouse.
func (w *Warehouse) DropLetters(ctx context.Context, letters []warehouse.DeadLetter) error {
	return w.writing(ctx, func(conn *engine.Conn) error {
		_, err := conn.Exec(ctx, "DELETE FROM "+w.names.table(warehouse.DeadLettersTable)+" WHERE "+warehouse.MatchLetters(letters, render.DuckDBLiteral))
		return err
	})
}
