package bigquery

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	bq "cloud.google.com/go/bigquery"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/bigquery/script"
)

// logPath locates the table behind one of the metadata log's views.
func (w *Warehouse) logPath(name table.Name) script.Path {
	return w.path(table.Name{Dataset: name.Dataset, Table: name.Table + "_log"})
}

func logSchema(t warehouse.Table) table.Schema {
	return append(t.Schema.Nullable(), table.Column{Name: script.EntryColumn, Type: table.Of(table.KindString)})
}

// logRows returns an entry's rows as its log holds them. Rows made with the same id show only once.
func logRows(entry warehouse.LogEntry, id string) (table.Schema, []table.Row, error) {
	all := warehouse.MetaTables()
	i := slices.IndexFunc(all, func(t warehouse.Table) bool { return t.Name == entry.Table })
	if i < 0 {
		return nil, nil, fmt.Errorf("%s is not a table of the metadata log", entry.Table)
	}
	rows := make([]table.Row, len(entry.Rows))
	for n, row := range entry.Rows {
		rows[n] = append(slices.Clip(row), table.String(fmt.Sprint(id, "/", n)))
	}
	return logSchema(all[i]), rows, nil
}

// Log implements warehouse.Warehouse.
func (w *Warehouse) Log(ctx context.Context, entry warehouse.LogEntry) error {
	return w.log(ctx, entry, token())
}

func (w *Warehouse) log(ctx context.Context, entry warehouse.LogEntry, id string) error {
	schema, rows, err := logRows(entry, id)
	if err != nil {
		return err
	}
	return w.appendRows(ctx, w.logPath(entry.Table), schema, rows)
}

func (w *Warehouse) appendRows(ctx context.Context, log script.Path, schema table.Schema, rows []table.Row) error {
	encoded, err := encodeRows(schema, rows, nil)
	if err == nil {
		err = w.logs.append(ctx, log, schema, encoded)
	}
	if err != nil {
		return fmt.Errorf("append to %s: %w", log, err)
	}
	return nil
}

// TrimLog implements warehouse.Warehouse. Each delete is a job of its own, and in no transaction:
// only so may it remove rows that were streamed in the last 30 minutes. Inserts do not conflict with it.
func (w *Warehouse) TrimLog(ctx context.Context, before time.Time) error {
	for _, name := range warehouse.RunTables {
		trim := statement("trim", name.String(), script.TrimLog(w.logPath(name), before))
		trim.paces = append(trim.paces, w.metaPace[name])
		if err := w.exec(ctx, trim); err != nil {
			return fmt.Errorf("trim %s: %w", name, err)
		}
	}
	return nil
}

// DropLetters implements warehouse.Warehouse.
func (w *Warehouse) DropLetters(ctx context.Context, letters []warehouse.DeadLetter) error {
	name := warehouse.DeadLettersTable
	drop := statement("trim", name.String(), script.DropLetters(w.logPath(name), letters))
	drop.paces = append(drop.paces, w.metaPace[name])
	return w.exec(ctx, drop)
}

// logRun records a committed run with what its job cost, which is known only once the job has ended.
// The job is looked up unless it is the one given.
func (w *Warehouse) logRun(ctx context.Context, p plan, outcome warehouse.Outcome, job *bq.Job) (err error) {
	own := job != nil && job.ID() == p.Job
	if !own {
		job, err = w.job(ctx, p.Job)
	}
	outcome.Finished = time.Now()
	switch {
	case missing(err) || hasStatus(err, http.StatusForbidden):
		// The job is too old, or another account's. The run is logged without its cost.
	case err != nil:
		return err
	default:
		status, err := await(ctx, job)
		if err != nil {
			return err
		}
		if stats := status.Statistics; stats != nil {
			outcome.Finished = stats.EndTime
			outcome.Bytes, outcome.SlotMillis = table.Int64(stats.TotalBytesProcessed), table.Int64(stats.TotalSlotDuration.Milliseconds())
			outcome.Billed = table.Int64(billed(stats))
		}
		if own { // and so is on the bill, with the rest of its run
			outcome.Billed = table.Int64(max(outcome.Billed.Int64(), warehouse.BillOf(ctx).Bytes()))
		}
	}
	if outcome.Finished.Before(p.Run.Started) { // by another clock
		outcome.Finished = p.Run.Started
	}
	return w.log(ctx, p.Run.End(outcome), p.Job)
}
