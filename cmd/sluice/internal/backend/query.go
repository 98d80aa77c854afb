package backend

import (
	"context"
	"iter"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// Query reads an analyst's query. On the embedded warehouse, which it shares with the pipeline, it has limits of its own.
func (b *Set) Query(ctx context.Context, q *sql.Query) iter.Seq2[table.Row, error] {
	w, err := b.Warehouse.Get(ctx)
	switch {
	case err != nil:
		return func(yield func(table.Row, error) bool) { yield(nil, err) }
	case b.duckDB != nil:
		return b.duckDB.Query(ctx, q)
	default:
		return w.Read(ctx, q)
	}
}
