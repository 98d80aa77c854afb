package derive

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// board holds where every model stands in one catalog. Reading it runs no query.
type board struct {
	cfg     Config
	catalog *warehouse.Catalog
	now     time.Time
	// models is in dependency order.
	models []*standing
	byName map[table.Name]*standing
	// retired holds, by table, the columns that sources no longer have.
	retired map[table.Name][]string
}

func newBoard(cfg Config) *board {
	cfg.Watermarks = cmp.Or(cfg.Watermarks, new(Watermarks))
	b := &board{cfg: cfg, byName: map[table.Name]*standing{}}
	for _, m := range cfg.Graph.WithMonitors() {
		s := &standing{plan: newPlan(cfg.Graph, m)}
		b.models = append(b.models, s)
		b.byName[s.name] = s
	}
	return b
}

// readBoard returns a board for the warehouse as it is now.
func readBoard(ctx context.Context, cfg Config) (*board, error) {
	b := newBoard(cfg)
	return b, b.refresh(ctx, 0)
}

// refresh moves the board to the current catalog, first waiting for one after the given revision.
func (b *board) refresh(ctx context.Context, after int64) error {
	catalog, err := b.cfg.Warehouse.Catalog(ctx, after)
	if err != nil {
		return fmt.Errorf("read the warehouse's catalog: %w", err)
	}
	b.catalog, b.now = catalog, b.cfg.now()
	b.findStranded()
	for _, s := range b.models {
		if err := s.load(catalog); err != nil {
			return err
		}
		b.readInputs(s)
		s.stale = b.staleInput(s)
		s.assess(catalog, b.cfg)
		s.complete = b.cfg.Watermarks.raise(s, catalog)
	}
	return nil
}

// findStranded analyses models only when a source has lost or regained a column.
func (b *board) findStranded() {
	retired := map[table.Name][]string{}
	for name, state := range b.catalog.Tables {
		// A history, which alone has no key, keeps such columns for its older rows.
		if input, ok := b.cfg.Graph.Input(name); ok && input.Kind == model.SourceInput && len(state.Retired) > 0 && len(state.Key) > 0 {
			retired[name] = state.Retired
		}
	}
	if maps.EqualFunc(retired, b.retired, slices.Equal) {
		return
	}
	b.retired = retired
	stranded := b.cfg.Graph.Stranded(b.cfg.Analyzer, retired)
	for _, s := range b.models {
		s.stranded = stranded[s.name]
	}
}

// readInputs notes what the model's inputs, which have been assessed already, allow it to do.
func (b *board) readInputs(s *standing) {
	s.blocker, s.pausedUpstream, s.slowest, s.inputsComplete = table.Name{}, nil, table.Name{}, b.now
	for _, name := range slices.Concat(s.Inputs, s.Checked) {
		s.inputsVersion = max(s.inputsVersion, b.catalog.Tables[name].Version)
	}
	s.awaited = b.awaited(s)
	for _, name := range s.Needs {
		if !b.usable(name) {
			s.blocker = name
		}
	}
	for _, name := range s.versioned {
		complete, root := b.catalog.Complete(name), name
		if upstream := b.byName[name]; upstream != nil {
			complete, root = upstream.complete, upstream.slowest
			if s.pausedUpstream = cmp.Or(s.pausedUpstream, upstream.pausedUpstream); upstream.orders.Paused {
				s.pausedUpstream = upstream
			}
		}
		if s.slowest == (table.Name{}) || complete.Before(s.inputsComplete) {
			s.inputsComplete, s.slowest = complete, root
		}
	}
	if s.slowest == (table.Name{}) {
		s.slowest = s.name
	}
}

// usable reports whether models may be derived from a table.
func (b *board) usable(name table.Name) bool {
	if upstream := b.byName[name]; upstream != nil {
		return upstream.built && upstream.progress.Failure == nil && upstream.stale == nil && !upstream.blocked()
	}
	return b.catalog.Tables[name].Version > 0 || isExternal(b.cfg.Graph, name)
}

func (b *board) find(name table.Name) (*standing, error) {
	if s := b.byName[name]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("the project has no model %s", name)
}
