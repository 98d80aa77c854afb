package derive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/trace"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// verifyTries is how often Verify starts over when inputs whose changes it cannot place keep changing.
const verifyTries = 5

// Verify compares a model's table with its query run from scratch. It works under live writes. It reads the tables as
// they were at the model's last run, or for a windowed model, leaves out the windows that later changes reach.
func Verify(ctx context.Context, cfg Config, name table.Name) (control.Difference, error) {
	b := newBoard(cfg)
	s, err := b.find(name)
	if err != nil {
		return control.Difference{}, err
	}
	if why := s.Query.Nondeterminism(); why != "" {
		return control.Difference{}, fmt.Errorf("%s cannot be verified, because its result can differ from run to run: %s", name, why)
	}
	var moved []table.Name
	for try := range verifyTries {
		if err := b.refresh(ctx, 0); err != nil {
			return control.Difference{}, err
		}
		status := b.status(s)
		if stuck := status.State == Failing || status.State == Paused || s.blocked(); !s.built || s.rebuild != "" || stuck && len(s.changed) > 0 {
			return control.Difference{}, status.asError()
		}
		v := verifier{step: step{standing: *s, cfg: cfg, catalog: b.catalog}, busy: try > 0}
		if len(s.changed) > 0 {
			v.found.Notes = append(v.found.Notes, "the model has yet to take in the latest changes to "+joinNames(s.changed)+", which were left out")
		}
		if closed := s.progress.Windows.Closed; closed != nil {
			v.found.Notes = append(v.found.Notes, "changes came later than its lateness; `"+s.backfillCommand(*closed)+"` takes them in")
		}
		if len(s.progress.Windows.Skipped) > 0 {
			v.found.Notes = append(v.found.Notes, s.skippedNote())
		}
		failure := v.compare(ctx)
		if err := b.refresh(ctx, 0); err != nil {
			return control.Difference{}, err
		}
		switch moved = v.unsettled(b.catalog); {
		case len(moved) > 0:
		case failure != nil:
			return control.Difference{}, fmt.Errorf("verify %s: %w", name, failure)
		default:
			return v.found, nil
		}
		if !s.Windowed {
			continue
		}
		wait, cancel := context.WithTimeout(ctx, time.Second)
		_, err := cfg.Warehouse.Catalog(wait, b.catalog.Revision)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) && len(s.changed) > 0 {
			break // nothing is running the model
		}
	}
	return control.Difference{}, fmt.Errorf("%[1]s cannot be verified now, because %[2]s changed since its last run; run `sluice run %[1]s` while that is at rest", name, joinNames(moved))
}

// verifier borrows a step's ways of finding windows, and commits nothing.
type verifier struct {
	step
	found control.Difference
	// still lists the inputs that must be at the model's marks throughout, and mustRest that the model must not run.
	still    []table.Name
	mustRest bool
	// busy says that tables are changing, so that even those that are at rest for now have to be rewound.
	busy bool
	// rewound has the versions as of which tables were read.
	rewound map[table.Name]int64
}

// unsettled lists the tables whose changes make the comparison void.
func (v *verifier) unsettled(now *warehouse.Catalog) []table.Name {
	moved := slices.DeleteFunc(slices.Clone(v.versioned), func(name table.Name) bool {
		state, mark := now.Tables[name], v.writer.Marks[name]
		trimmed := state.FeedStart > mark && slices.Contains(v.watched(), name)
		return !trimmed && (state.Version == mark || !slices.Contains(v.still, name))
	})
	for name, version := range v.rewound {
		if state := now.Tables[name]; (state.FeedStart > version || state.Version < version) && !slices.Contains(moved, name) {
			moved = append(moved, name)
		}
	}
	if v.mustRest && now.Tables[v.name].Version != v.catalog.Tables[v.name].Version {
		moved = append(moved, v.name)
	}
	return moved
}

func (v *verifier) compare(ctx context.Context) error {
	if v.keepsWindows() {
		return v.compareWindows(ctx)
	}
	if !v.Windowed {
		return v.compareAsOfMarks(ctx)
	}
	schema := v.Table.Schema
	c := comparison{schema: schema, have: sql.Select(v.name, schema), want: v.result(v.progress.Tick)}
	v.still, v.mustRest = v.versioned, true
	if v.progress.Tick.Before(v.calendar.opening()) {
		c.want = sql.Values(schema, nil)
	}
	return c.addTo(ctx, v.cfg, &v.found)
}

// compareAsOfMarks also compares the model's state, in which a fault would reach the table with a later change.
func (v *verifier) compareAsOfMarks(ctx context.Context) error {
	v.rewound, v.mustRest = map[table.Name]int64{}, !v.busy && len(v.changed) == 0
	for _, name := range v.versioned {
		if v.busy || slices.Contains(v.changed, name) {
			v.rewound[name] = v.writer.Marks[name]
		} else {
			v.still = append(v.still, name)
		}
	}
	compare := func(t warehouse.Table, want *sql.Query, into *control.Difference) error {
		if !v.mustRest {
			v.rewound[t.Name] = v.catalog.Tables[t.Name].Version
		}
		c := comparison{schema: t.Schema, have: v.rewind(sql.Select(t.Name, t.Schema)), want: want, personal: v.cfg.Graph.PII(t.Name)}
		return c.addTo(ctx, v.cfg, into)
	}
	if err := compare(v.Table, v.Conform(v.rewind(v.exact()).At(v.progress.Tick)), &v.found); err != nil {
		return err
	}
	st := v.stagingAt(v.progress)
	if !v.hasState(st) {
		return nil
	}
	for _, stage := range st.states() {
		var found control.Difference
		if err := compare(stage.Table, v.rewind(v.timed.Bind(stage.Query, trace.Passage{Now: v.progress.Tick})), &found); err != nil {
			return err
		}
		if !found.None() {
			v.found.Extra, v.found.Missing = v.found.Extra+found.Extra, v.found.Missing+found.Missing
			v.found.Notes = append(v.found.Notes, fmt.Sprintf("of those rows, %d are in its state, %s; `sluice run %s --full` computes that again",
				found.Extra+found.Missing, stage.Table.Name, v.name))
		}
	}
	return nil
}

// rewind makes a query read the tables as of their versions in rewound.
func (v *verifier) rewind(q *sql.Query) *sql.Query {
	for _, ref := range q.Refs {
		if ref.Bound != nil {
			q = q.BindRef(ref.ID, v.rewind(ref.Bound))
		} else if version, ok := v.rewound[ref.Name]; ok {
			schema := ref.Schema
			if len(schema) == 0 { // a query must select something
				schema = v.catalog.Tables[ref.Name].Schema[:1]
			}
			q = q.BindRef(ref.ID, trace.AsOf(v.catalog.Tables[ref.Name].Table, schema, version))
		}
	}
	return q
}

func (v *verifier) compareWindows(ctx context.Context) error {
	if v.progress.Tick.IsZero() {
		return nil
	}
	schedule, held, scratch := v.Spec.Schedule, v.windowTable(live), v.progress.Windows
	left, err := v.usedWindows(ctx, &scratch, tickRange{Last: v.progress.Tick})
	if err != nil {
		return err
	}
	var late map[table.Name]*sql.Query
	late, v.still = v.lateRows(v.watched())
	left = left.without(schedule, v.progress.Windows.Skipped)
	for len(left) > 0 {
		var ends []time.Time
		ends, left = left.take(schedule, windowsPerRun)
		if ends = slices.DeleteFunc(ends, v.progress.Windows.Pending.has); len(ends) == 0 {
			continue
		}
		c := comparison{schema: held.Schema, have: storedWindows(held, ends), want: v.windowRows(ends)}
		if len(late) > 0 {
			windows := make([]trace.Window, len(ends))
			for i, end := range ends {
				windows[i] = v.calendar.window(end)
			}
			c.skip, c.skipColumns = v.windows().Reading(late, windows), []string{windowColumn.Name}
		}
		if err := c.addTo(ctx, v.cfg, &v.found); err != nil {
			return err
		}
	}
	if v.Spec.Strategy != model.Merge {
		return nil
	}
	newest, err := v.newestPerKey(v.cfg.Analyzer, false)
	if err != nil {
		return err
	}
	return comparison{schema: v.Table.Schema, have: sql.Select(v.name, v.Table.Schema), want: newest}.addTo(ctx, v.cfg, &v.found)
}

func storedWindows(held warehouse.Table, ends []time.Time) *sql.Query {
	scan := sql.NewTableScan(held.Name, held.Schema)
	in := []sql.Expr{scan.Cols[held.Schema.Index(windowColumn.Name)].Read()}
	for _, end := range ends {
		in = append(in, constant(table.Instant(end)))
	}
	return sql.New(&sql.Filter{Input: scan, Where: sql.Predicate(sql.OpIn, in...)}, sql.Named(scan.Cols...)...)
}
