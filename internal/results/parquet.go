package results

import (
	"context"
	"fmt"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/parquet"
	"example.com/sluice/internal/table"
)

// Source gives each batch of a result to take, and returns nil only if that was the whole result.
type Source func(take func(control.Rows) error) error

// WriteParquet puts the file in place only if the source succeeds.
func WriteParquet(ctx context.Context, path string, source Source) error {
	var w *parquet.Writer
	var columns table.Schema
	defer func() {
		if w != nil {
			w.Close()
		}
	}()
	err := source(func(batch control.Rows) (err error) {
		if w == nil {
			columns = batch.Columns
			if w, err = parquet.Create(ctx, path, columns); err != nil {
				return fmt.Errorf("write %s: %w", path, err)
			}
		}
		rows := make([]table.Row, len(batch.Rows))
		for i, cells := range batch.Rows {
			rows[i] = make(table.Row, len(cells))
			for j, cell := range cells {
				if rows[i][j], err = table.ParseJSON(columns[j].Type, cell); err != nil {
					return err
				}
			}
		}
		return w.Append(ctx, rows)
	})
	if err != nil {
		return err
	}
	return w.Finish(ctx)
}
