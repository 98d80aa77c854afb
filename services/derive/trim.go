package derive

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

const (
	// trimInterval is how often feeds are trimmed by default, and how long a change is kept even when all have read it.
	trimInterval = time.Minute
	// feedRetention is how long a change is kept for a reader that is behind. One further behind rebuilds.
	feedRetention = 7 * 24 * time.Hour
	// logRetention is how long the metadata log keeps a run by default.
	logRetention = 30 * 24 * time.Hour
)

func trimRegularly(ctx context.Context, cfg Config) error {
	ticker := time.NewTicker(cmp.Or(cfg.TrimInterval, trimInterval))
	defer ticker.Stop()
	for logTrimmedAt := int64(0); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if err := TrimFeeds(ctx, cfg); err != nil && ctx.Err() == nil {
			cfg.Log.Warn("change feeds were not trimmed", "error", err)
		}
		if !cfg.covers(warehouse.RunsTable) {
			continue
		}
		// The log grows only while models commit, so an idle installation is spared the query.
		if commits := commitCount(ctx, cfg); commits != logTrimmedAt {
			err := cfg.Warehouse.TrimLog(ctx, cfg.now().Add(-cmp.Or(cfg.LogRetention, logRetention)))
			if err == nil {
				logTrimmedAt = commits
			} else if ctx.Err() == nil {
				cfg.Log.Warn("the metadata log was not trimmed", "error", err)
			}
		}
	}
}

// commitCount changes whenever a model runs or fails. It is 0 if the catalog cannot be read, which TrimFeeds reports.
func commitCount(ctx context.Context, cfg Config) (commits int64) {
	if catalog, err := cfg.Warehouse.Catalog(ctx, 0); err == nil {
		for _, m := range cfg.Graph.WithMonitors() {
			commits += catalog.Writers[warehouse.ModelWriter(m.Table.Name)].Seq
		}
	}
	return commits
}

// TrimFeeds forgets the changes that every model and export in the project has read.
func TrimFeeds(ctx context.Context, cfg Config) error {
	catalog, err := cfg.Warehouse.Catalog(ctx, 0)
	if err != nil {
		return err
	}
	now := cfg.now()
	for name, state := range catalog.Tables {
		through := now.Add(-trimInterval).UnixMicro()
		for _, reader := range readersOf(cfg, name) {
			through = min(through, catalog.Writers[reader].Marks[name])
		}
		// A feed that a reader holds back is long, and BigQuery bills all of it for each trim. So that goes a day at a time.
		through = min(max(through, now.Add(-feedRetention).Truncate(24*time.Hour).UnixMicro()), state.Version)
		if cfg.covers(name) && !state.NoFeed && through > state.FeedStart {
			if err := cfg.Warehouse.TrimFeed(ctx, name, through); err != nil {
				return fmt.Errorf("trim the feed of %s: %w", name, err)
			}
		}
	}
	return nil
}

// readersOf names the writers that follow a table's feed. One that is still on its first build counts too.
func readersOf(cfg Config, name table.Name) []string {
	var readers []string
	for _, m := range cfg.Graph.Dependents(name) {
		if slices.Contains(newPlan(cfg.Graph, m).watched(), name) {
			readers = append(readers, warehouse.ModelWriter(m.Table.Name))
		}
	}
	if m := cfg.Graph.Model(name); m != nil && m.Export != nil {
		readers = append(readers, warehouse.ExportWriter(m.Export.Name))
	}
	if m := cfg.Graph.Model(name); m != nil && m.Changes != nil {
		readers = append(readers, warehouse.ChangesWriter(m.Changes.Topic))
	}
	return readers
}
