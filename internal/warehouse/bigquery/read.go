package bigquery

import (
	"context"
	"fmt"
	"iter"
	"slices"

	bq "cloud.google.com/go/bigquery"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/bigquery/script"
)

// maxListedRows is the longest result that is fetched as JSON. The Storage Read API takes longer to start.
const maxListedRows = 5000

// resolve returns what a query reads in place of a table's name.
func (w *Warehouse) resolve(name table.Name) (string, error) {
	switch name.Dataset {
	case warehouse.FeedDataset:
		return script.Changes(w.path(name)), nil
	case warehouse.StageDataset:
		if s, ok := w.openStage(name); ok {
			return s.Subquery(), nil
		}
		return "", fmt.Errorf("%s is not an open stage", name)
	default:
		return w.path(name).String(), nil
	}
}

// Read implements warehouse.Warehouse.
func (w *Warehouse) Read(ctx context.Context, q *sql.Query) iter.Seq2[table.Row, error] {
	return func(yield func(table.Row, error) bool) {
		if err := w.read(ctx, q, func(row table.Row) bool { return yield(row, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

func (w *Warehouse) read(ctx context.Context, q *sql.Query, yield func(table.Row) bool) error {
	if name, ok := wholeTable(q); ok && w.ledger.entry(name).Table != nil {
		return w.scan(ctx, selection{path: w.path(name), schema: q.Schema}, yield)
	}
	text, err := render.GoogleSQL(q, w.resolve)
	if err != nil {
		return err
	}
	var subject string
	if tables := q.Tables(); len(tables) > 0 {
		subject = tables[0].String()
	}
	job, err := w.run(ctx, statement("read", subject, text))
	if err != nil {
		return err
	}

	long := false
	rows, err := call(ctx, func(ctx context.Context) ([][]bq.Value, error) {
		result, err := job.Read(ctx)
		if long = err == nil && result.TotalRows > maxListedRows; long || err != nil {
			return nil, err
		}
		return collect[[]bq.Value](result)
	})
	if err != nil {
		return fmt.Errorf("fetch the result of job %s: %w", job.ID(), err)
	}
	if long {
		return w.scanResult(ctx, job.ID(), q.Schema, yield)
	}
	for _, cells := range rows {
		row, err := listedRow(q.Schema, cells)
		if err != nil || !yield(row) {
			return err
		}
	}
	return nil
}

// wholeTable returns the table of a query that only picks some of its columns. That needs no job,
// is billed at a sixth of a query's price, and is not bound by the 10 GB that a result may have.
func wholeTable(q *sql.Query) (table.Name, bool) {
	scan, ok := q.Root.(*sql.TableScan)
	if !ok || len(q.Refs) != 1 || q.Refs[0].Bound != nil {
		return table.Name{}, false
	}
	renamed := slices.ContainsFunc(q.Outputs, func(o sql.Output) bool {
		i := scan.Schema.Index(o.Name)
		return i < 0 || scan.Cols[i].ID != o.Column.ID
	})
	return q.Refs[0].Name, !renamed
}

func (w *Warehouse) scanResult(ctx context.Context, id string, schema table.Schema, yield func(table.Row) bool) error {
	job, err := w.job(ctx, id)
	if err != nil {
		return err
	}
	config, err := job.Config()
	if err != nil {
		return err
	}
	query, ok := config.(*bq.QueryConfig)
	if !ok || query.Dst == nil {
		return fmt.Errorf("job %s does not say where its result is", id)
	}
	path := script.Path{Project: query.Dst.ProjectID, Dataset: query.Dst.DatasetID, Table: query.Dst.TableID}
	return w.scan(ctx, selection{path: path, schema: schema, byPosition: true}, yield)
}
