package duckdb

import (
	"context"

	"example.com/sluice/internal/memory"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

// gauges returns the watchdog's, always in the same order.
func (w *Warehouse) gauges() []gauge {
	if w.config.MemoryLimit == 0 {
		return nil
	}
	usage, maxNative := memory.Measure(), w.config.MemoryLimit+w.config.MemoryMargin
	if usage.Native > maxNative { // no query is to be stopped for memory that is free
		engine.Trim()
		usage = memory.Measure()
	}
	return []gauge{
		{usage.Native, maxNative},
		{usage.Reserved, usage.MaxReserved / 10 * 8},
		// The rest of DuckDB's memory is kept for commits and checkpoints.
		{w.unspillable(), w.config.MemoryLimit / 3 * 2},
	}
}

// unspillable is what DuckDB counts against its limit and cannot move to disk, such as the states of ARRAY_AGG and STRING_AGG.
// It is 0 if DuckDB cannot tell. It reads no table, so it need not wait for a checkpoint.
func (w *Warehouse) unspillable() (bytes int64) {
	const query = "SELECT memory_usage_bytes FROM duckdb_memory() WHERE tag = 'ALLOCATOR'"
	schema := table.Schema{{Name: "bytes", Type: table.Of(table.KindInt64)}}
	_ = w.admitted(func(conn *engine.Conn) error {
		row, err := firstRow(context.Background(), conn, query, schema)
		if row != nil {
			bytes = row[0].Int64()
		}
		return err
	})
	return bytes
}
