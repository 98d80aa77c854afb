package load

import (
	"context"
	"fmt"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// expiry removes a table's rows once the time in its partitioning column is older than an age.
// That is an ordinary write, so the models over the table follow it.
type expiry struct {
	table table.Name
	age   time.Duration
	due   time.Time
}

// expire sweeps the tables that are due: each at the start, and then after a tenth of its age or an hour.
func (w *writer) expire(ctx context.Context) error {
	for i := range w.expiries {
		if e, now := &w.expiries[i], time.Now(); !now.Before(e.due) {
			if err := w.sweep(ctx, e.table, now.Add(-e.age)); err != nil {
				return fmt.Errorf("remove the expired rows of %s: %w", e.table, err)
			}
			e.due = now.Add(min(e.age/10, time.Hour))
		}
	}
	return nil
}

func (w *writer) sweep(ctx context.Context, name table.Name, before time.Time) error {
	catalog, err := w.Warehouse.Catalog(ctx, 0)
	if err != nil {
		return err
	}
	state := catalog.Tables[name]
	if state.Version == 0 || state.Partition == nil {
		return nil
	}
	column := state.Schema.Pick(state.Partition.Column)[0]
	limit := table.Instant(before)
	switch column.Type.Kind {
	case table.KindDate:
		limit = table.Date(before.Unix() / (24 * 60 * 60)) // a day goes once all of it is too old
	case table.KindDatetime:
		limit = table.Datetime(before.UnixMicro())
	default:
	}
	text := fmt.Sprintf("SELECT stored.%s FROM %s AS stored WHERE stored.%[1]s < %[3]s", sql.Ident(column.Name), sql.Path(name), sql.Literal(column.Type, limit))
	expired, err := w.Analyzer.Analyze(text, sql.Env{Tables: sql.Schemas{name: state.Schema}})
	if err != nil {
		return err
	}
	c := w.state.Next()
	c.Writes = []warehouse.Write{{Table: name, Scope: warehouse.Scope{Keys: expired}}}
	return w.send(ctx, c)
}
