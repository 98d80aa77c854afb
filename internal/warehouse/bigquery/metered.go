package bigquery

import (
	"context"
	"errors"
	"fmt"

	bq "cloud.google.com/go/bigquery"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/bigquery/script"
)

// Estimate implements warehouse.Metered.
func (w *Warehouse) Estimate(ctx context.Context, q *sql.Query) (int64, error) {
	stats, err := w.dryRun(ctx, q, w.resolve)
	if err != nil {
		return 0, err
	}
	return stats.TotalBytesProcessed, nil
}

// Describe implements warehouse.Metered.
func (w *Warehouse) Describe(ctx context.Context, q *sql.Query) (table.Schema, error) {
	schemas := sql.Schemas{}
	gather(q, schemas)
	stats, err := w.dryRun(ctx, q, func(name table.Name) (string, error) { return "(" + script.Empty(schemas[name]) + ")", nil })
	if err != nil {
		return nil, err
	}
	schema, err := columns(stats.Schema)
	return schema.Nullable(), err
}

// gather collects the columns that a query reads of each table.
func gather(q *sql.Query, schemas sql.Schemas) {
	for _, ref := range q.Refs {
		if ref.Bound != nil {
			gather(ref.Bound, schemas)
			continue
		}
		for _, c := range ref.Schema {
			if schemas[ref.Name].Index(c.Name) < 0 {
				schemas[ref.Name] = append(schemas[ref.Name], c)
			}
		}
	}
}

func (w *Warehouse) dryRun(ctx context.Context, q *sql.Query, resolve func(table.Name) (string, error)) (*bq.QueryStatistics, error) {
	text, err := render.GoogleSQL(q, resolve)
	if err != nil {
		return nil, err
	}
	query := w.client.Query(text)
	query.DryRun, query.DisableQueryCache = true, true // a cached result would count as no bytes
	job, err := call(ctx, query.Run)
	if err == nil {
		err = job.LastStatus().Err()
	}
	if err != nil {
		return nil, fmt.Errorf("dry run: %w", err)
	}
	if stats := job.LastStatus().Statistics; stats != nil {
		if details, ok := stats.Details.(*bq.QueryStatistics); ok {
			return details, nil
		}
	}
	return nil, errors.New("dry run: BigQuery sent no statistics")
}

// Inspect implements warehouse.Metered.
func (w *Warehouse) Inspect(ctx context.Context, name table.Name) (warehouse.Foreign, error) {
	found, err := w.metadata(ctx, w.path(name))
	if err != nil {
		return warehouse.Foreign{}, fmt.Errorf("inspect %s: %w", name, err)
	}
	if found == nil {
		return warehouse.Foreign{}, fmt.Errorf("BigQuery has no table %s; check its name under external", w.path(name))
	}
	var foreign warehouse.Foreign
	for _, f := range found.Schema {
		if c, err := column(f); err == nil {
			foreign.Schema = append(foreign.Schema, c)
		} else {
			foreign.Unreadable = append(foreign.Unreadable, f.Name)
		}
	}
	if found.Type == bq.RegularTable && found.StreamingBuffer == nil {
		foreign.Changed = found.LastModifiedTime
	}
	return foreign, nil
}
