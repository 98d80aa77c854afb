package derive

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/trace"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// update completes c with the cheapest writes that bring the table up to date, and commits it. A way that the warehouse
// refuses gives way to a more general one, and the last is the whole query.
func (s *step) update(ctx context.Context, c warehouse.Commit, next progress) error {
	attempts, whyFull := s.attempts(next)
	for _, attempt := range attempts {
		changed, ok := attempt(c)
		if !ok {
			break
		}
		err := s.commitInTime(ctx, changed, next)
		if errors.Is(err, errOvertime) {
			whyFull = "a run from the changes took too long"
			break
		}
		if !s.mayRetry(changed, err) {
			return err
		}
		whyFull = "the changes alone did not give the result"
		s.cfg.Log.Debug("a run is tried in another way", "model", s.name, "method", s.run.Method, "error", err)
	}
	if whyFull != "" {
		s.run.Reason += "; in full, since " + whyFull
	}
	return s.commitWhole(ctx, c, next, s.name)
}

// attempt completes a commit with writes that compute only what the inputs' changes affect, if there are such.
// They read the feeds up to the commit's own snapshot, so inputs that keep changing cannot starve it.
type attempt func(warehouse.Commit) (warehouse.Commit, bool)

// attempts gives none for a run that must be full, and says why if the model's runs are not always so.
func (s *step) attempts(next progress) (_ []attempt, whyNone string) {
	if s.Spec.Strategy == model.Append && !s.Windowed && s.volatile == "" {
		return []attempt{s.appending}, ""
	}
	st := s.stagingAt(next)
	if len(st.stages) == 0 || s.timed != nil && s.progress.Tick.IsZero() {
		return nil, ""
	}
	if !s.hasState(st) {
		return nil, "its state had to be computed"
	}
	if why := s.whyRebuildIsCheaper(st); why != "" {
		return nil, why
	}
	return []attempt{
		func(c warehouse.Commit) (warehouse.Commit, bool) { return s.byStages(c, st, true) },
		func(c warehouse.Commit) (warehouse.Commit, bool) { return s.byStages(c, st, false) },
	}, ""
}

func (s *step) mayRetry(c warehouse.Commit, err error) bool {
	if failed, ok := errors.AsType[*warehouse.CheckError](err); ok {
		return failed.Check == inputsOnlyGrew
	}
	return refusesQuery(err) || s.hopeful && errors.Is(err, warehouse.ErrStale) && len(c.Expect) > 0
}

// refusesQuery reports that a commit did not happen, and that other queries for the same rows might.
func refusesQuery(err error) bool {
	_, failed := errors.AsType[*warehouse.QueryError](err)
	return failed || errors.Is(err, warehouse.ErrTooLarge)
}

// errOvertime ends a run that has taken much longer than a rebuild would.
var errOvertime = errors.New("the run takes longer than a rebuild")

func (s *step) commitInTime(ctx context.Context, c warehouse.Commit, next progress) error {
	limit := s.patience()
	if limit == 0 {
		return s.commit(ctx, c, next)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := s.commit(limited, c, next)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		s.wasted += limit
		return errOvertime
	}
	return err
}

// sinceMarks is inputs for a commit that reads their feeds.
func (s *step) sinceMarks() []warehouse.Input {
	inputs := s.inputs()
	for i, input := range inputs {
		inputs[i].Since = s.writer.Marks[input.Table]
	}
	return inputs
}

// inputsOnlyGrew names the check that an append-only input lost no row, as one does when it is rebuilt in place.
const inputsOnlyGrew = "inputs only grew"

func (s *step) requireGrowth(c *warehouse.Commit, input table.Name) {
	check := warehouse.Check{Name: inputsOnlyGrew, Query: s.feed(input, s.writer.Marks[input]).removed()}
	c.Checks = slices.Concat([]warehouse.Check{check}, c.Checks)
}

func (s *step) appending(c warehouse.Commit) (warehouse.Commit, bool) {
	for _, name := range s.versioned {
		s.requireGrowth(&c, name)
	}
	s.run.Mode, s.run.Method = incrementalMode, string(model.Append)
	c.Inputs, c.Writes = s.sinceMarks(), []warehouse.Write{{Table: s.name, Rows: s.appended()}}
	return c, true
}

// appended is the query's result on the rows that its inputs gained since the model's marks.
func (s *standing) appended() *sql.Query {
	rows := s.Query
	for _, name := range s.versioned {
		rows = rows.Bind(name, s.feed(name, s.writer.Marks[name]).added())
	}
	return s.Conform(rows)
}

// byStages has each stage take in the changes of the inputs and of the stages before it. A hopeful commit is planned
// for the inputs that have changed so far, and fails if it meets more than it is ready for.
func (s *step) byStages(c warehouse.Commit, st staging, hopeful bool) (warehouse.Commit, bool) {
	changes := trace.Changes{Tables: map[table.Name]trace.Change{}, Rows: map[table.Name]int64{}, Hopeful: hopeful}
	c.Inputs, c.Expect, s.hopeful = s.sinceMarks(), map[table.Name]int64{}, hopeful
	for _, name := range s.versioned {
		changes.Rows[name] = s.catalog.Tables[name].Size.Rows
		if !slices.Contains(s.changed, name) && !s.ages(name) && (hopeful || !st.follows(name)) {
			c.Expect[name] = s.writer.Marks[name]
			continue
		}
		input, _ := s.cfg.Graph.Input(name)
		changes.Tables[name] = trace.Change{After: s.writer.Marks[name], Grew: hopeful && input.AppendOnly && !s.ages(name)}
		if changes.Tables[name].Grew {
			s.requireGrowth(&c, name)
		}
	}

	var methods []string
	for _, stage := range st.stages {
		state := s.catalog.Tables[stage.Table.Name]
		c.Expect[state.Name], changes.Rows[state.Name] = state.Version, state.Size.Rows
		if write, method := stage.Update(changes); method != "" {
			c.Writes, methods = append(c.Writes, s.atTick(write)), append(methods, string(method))
			changes.Tables[state.Name] = trace.Change{After: state.Version}
		}
	}
	if _, written := changes.Tables[s.name]; !written { // so that the run is logged with the table's version
		c.Writes = append(c.Writes, warehouse.Write{Table: s.name})
	}
	s.run.Mode, s.run.Method = incrementalMode, strings.Join(methods, ", ")
	if slices.Equal(slices.Compact(slices.Clone(methods)), []string{string(trace.Whole)}) {
		s.run.Mode = fullMode
	}
	return c, s.run.Mode == incrementalMode || len(methods) < len(st.stages)
}

// minPatience is how long a run may always take, since a busy machine can hold up even the cheapest.
const minPatience = 2 * time.Second

// patience is how long a run may take before a rebuild is made instead, or 0 for no limit.
func (s *step) patience() time.Duration {
	costs := s.settledCosts()
	if costs.PerRow == 0 || s.Spec.Strategy == model.Append {
		return 0
	}
	return max(minPatience, 3*costs.rebuild(s.inputSize()))
}
