package duckdb

import (
	"context"
	"fmt"
	"time"

	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Log implements warehouse.Warehouse.
func (w *Warehouse) Log(ctx context.Context, entry warehouse.LogEntry) error {
	return w.transact(ctx, nil, func(tx *transaction) error { return tx.log(entry) })
}

func (tx *transaction) log(entry warehouse.LogEntry) error {
	tx.logs = true
	for _, meta := range warehouse.MetaTables() {
		if meta.Name == entry.Table {
			return tx.conn.Append(tx.ctx, tx.names.catalog, meta.Name.Dataset, meta.Name.Table, meta.Schema, entry.Rows)
		}
	}
	return fmt.Errorf("%s is not part of the metadata log", entry.Table)
}

// TrimLog implements warehouse.Warehouse.
func (w *Warehouse) TrimLog(ctx context.Context, before time.Time) error {
	limit := render.DuckDBLiteral(table.Of(table.KindTimestamp), table.Instant(before))
	return w.transact(ctx, []string{trimLogLock}, func(tx *transaction) error {
		for _, name := range warehouse.RunTables {
			if err := tx.unlog(name, warehouse.StartedColumn+" < "+limit); err != nil {
				return fmt.Errorf("trim %s: %w", name, err)
			}
		}
		return nil
	})
}

// DropLetters implements warehouse.Warehouse.
func (w *Warehouse) DropLetters(ctx context.Context, letters []warehouse.DeadLetter) error {
	return w.transact(ctx, []string{trimLogLock}, func(tx *transaction) error {
		return tx.unlog(warehouse.DeadLettersTable, warehouse.MatchLetters(letters, render.DuckDBLiteral))
	})
}

func (tx *transaction) unlog(name table.Name, condition string) error {
	tx.logs = true
	return tx.exec("DELETE FROM " + tx.names.table(name) + " WHERE " + condition)
}
