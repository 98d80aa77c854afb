package derive

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Reopening returns the backfill of the windows that changes have reached too late, if there are any.
func Reopening(catalog *warehouse.Catalog, m *model.Model) (_ Request, closed bool, _ error) {
	p, err := progressOf(catalog.Writers[warehouse.ModelWriter(m.Table.Name)])
	if err != nil || p.Windows.Closed == nil {
		return Request{}, false, err
	}
	from := latest(calendar{m.Spec.Schedule, m.Spec}.Prev(p.Windows.Closed.First), dawn)
	return Request{Model: m.Table.Name, From: from, To: p.Windows.Closed.Last}, true, nil
}

// RemoveErased deletes erased subjects' rows from a model whose windows cannot run again. A scheduler gives way to it.
func RemoveErased(ctx context.Context, cfg Config, m *model.Model, columns erasure.Columns) error {
	p := newPlan(cfg.Graph, m)
	var writes []warehouse.Write
	for _, t := range slices.CompactFunc([]warehouse.Table{p.windowTable(live), p.table(live)}, func(a, b warehouse.Table) bool { return a.Name == b.Name }) {
		removal, err := erasure.Finder{Analyzer: cfg.Analyzer, Columns: columns.In(t.Schema)}.Removal(t)
		if err != nil {
			return err
		}
		writes = append(writes, removal...)
	}
	for len(writes) > 0 {
		writer, err := cfg.Warehouse.Claim(ctx, warehouse.ModelWriter(p.name))
		if err != nil {
			return err
		}
		c := writer.Next()
		c.Writes = writes
		if _, err := cfg.Warehouse.Commit(ctx, c); !errors.Is(err, warehouse.ErrFenced) {
			return err
		}
	}
	return nil
}

// ForgetChanges trims some feeds up to given versions. It names the readers that have yet to come so far, whose feeds it leaves.
func ForgetChanges(ctx context.Context, cfg Config, through map[table.Name]int64) (behind []string, _ error) {
	catalog, err := cfg.Warehouse.Catalog(ctx, 0)
	if err != nil {
		return nil, err
	}
	for name, version := range through {
		state, exists := catalog.Tables[name]
		if !exists || state.NoFeed || state.FeedStart >= version {
			continue
		}
		waiting := slices.DeleteFunc(readersOf(cfg, name), func(reader string) bool {
			mark := catalog.Writers[reader].Marks[name]
			return mark >= version || mark < state.FeedStart // which reads the whole table anyway
		})
		if behind = append(behind, waiting...); len(waiting) > 0 {
			continue
		}
		if err := cfg.Warehouse.TrimFeed(ctx, name, version); err != nil {
			return nil, fmt.Errorf("trim the feed of %s: %w", name, err)
		}
	}
	slices.Sort(behind)
	return slices.Compact(behind), nil
}
