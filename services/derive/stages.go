package derive

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/sql/trace"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

const (
	// maxStates is how many tables of state a model may have.
	maxStates = 16
	// statelessFor is how long a model does without state after the warehouse has refused to compute that.
	statelessFor = 24 * time.Hour
	// smallState is the most rows for which comparing a table of state with its new rows is cheaper than making it anew.
	smallState = 20_000
)

// staging is a model's query cut into stages, of which all but the last keep state.
type staging struct {
	stages []*trace.Stage
	// digest tells the state from that of any other query or release. It is empty if there is none.
	digest string
}

func stateNames(name table.Name) []table.Name {
	names := make([]table.Name, maxStates)
	for i := range names {
		names[i] = warehouse.WorkTable(fmt.Sprint(warehouse.StatePurpose, i+1), name)
	}
	return names
}

// cut gives no stages for a model that updates by windows, by appending, or not from changes at all.
func (p *plan) cut(states []table.Name) (st staging) {
	if p.Windowed || p.Spec.Strategy == model.Append || p.volatile != "" || p.Spec.Seed != nil {
		return st
	}
	q := p.exact()
	if p.timed != nil {
		q = p.timed.Query
	}
	st.stages = trace.Stages(q, p.Table, states)
	digest := sha256.New()
	for _, stage := range st.states() {
		// An environment has other names for the same state. Stages has rendered each query already.
		text, _ := render.GoogleSQL(stage.Query, func(name table.Name) (string, error) { return sql.Path(name), nil })
		fmt.Fprintln(digest, stage.Table.Key, text)
		st.digest = fmt.Sprintf("%.12x", digest.Sum(nil))
	}
	return st
}

func (st staging) states() []*trace.Stage { return st.stages[:max(len(st.stages)-1, 0)] }

// follows reports whether changes to a table can pass all stages without one that reads an input computing everything.
// One that reads only state may: it has no more rows to look at than the model has groups.
func (st staging) follows(changed table.Name) bool {
	isInput := func(name table.Name) bool { return name.Dataset != warehouse.WorkDataset }
	reached := []table.Name{changed}
	for _, stage := range st.stages {
		read := stage.Query.Tables()
		met := slices.DeleteFunc(slices.Clone(reached), func(name table.Name) bool { return !slices.Contains(read, name) })
		if slices.ContainsFunc(read, isInput) && slices.ContainsFunc(met, func(name table.Name) bool { return !stage.Follows(name) }) {
			return false
		}
		if len(met) > 0 {
			reached = append(reached, stage.Table.Name)
		}
	}
	return true
}

// stagingAt returns the stages by which a model with the given progress runs.
func (s *step) stagingAt(p progress) staging {
	if s.timed != nil && s.tick.IsZero() { // the query then reads the warehouse's own clock
		return staging{}
	}
	if s.cfg.now().Sub(p.Stateless) < statelessFor {
		return s.stateless()
	}
	return s.staged()
}

// hasState reports whether the warehouse holds the stages' state as of the model's marks.
func (s *step) hasState(st staging) bool {
	missing := func(stage *trace.Stage) bool { return s.catalog.Tables[stage.Table.Name].Version == 0 }
	return s.progress.State == st.digest && !slices.ContainsFunc(st.states(), missing)
}

// commitWhole completes c with the writes that compute the target and the model's state from nothing, and commits it.
func (s *step) commitWhole(ctx context.Context, c warehouse.Commit, next progress, target table.Name) error {
	s.run.Mode, s.run.Method = fullMode, ""
	st := s.stagingAt(next)
	if len(st.states()) > 0 {
		staged := c
		staged.Inputs, staged.Writes = s.inputs(), sql.Each(st.stages, func(stage *trace.Stage) warehouse.Write { return s.atTick(stage.Rebuild()) })
		staged.Writes[len(st.states())].Table, next.State = target, st.digest
		err := s.prepareStates(ctx, st)
		if err == nil {
			err = s.commit(ctx, staged, next)
		}
		if !refusesQuery(err) {
			return s.thenDropStates(ctx, err, len(st.states()))
		}
		// The state may have rows that the query filters out before it could fail on them.
		s.cfg.Log.Debug("a model's state cannot be computed", "model", s.name, "error", err)
		next.Stateless = s.cfg.now()
	}
	next.State = ""
	s.writeWhole(&c, target)
	if s.Spec.Seed != nil {
		return s.commitSeed(ctx, c, next)
	}
	return s.thenDropStates(ctx, s.commit(ctx, c, next), 0)
}

// prepareStates readies the tables for a run from nothing. Should that fail, the next run finds them empty, and is one too.
func (s *step) prepareStates(ctx context.Context, st staging) error {
	if s.cfg.inJobs(s.Model) {
		return errComputes
	}
	for _, stage := range st.states() {
		have, exists := s.catalog.Tables[stage.Table.Name]
		if exists && fitsInPlace(have.Table, stage.Table) && have.Size.Rows <= smallState {
			continue
		}
		if err := s.recreate(ctx, stage.Table); err != nil {
			return err
		}
	}
	return nil
}

// thenDropStates returns a commit's error. If there is none, it drops the tables of state after the first few.
func (s *step) thenDropStates(ctx context.Context, err error, kept int) error {
	if err != nil {
		return err
	}
	catalog, err := s.cfg.Warehouse.Catalog(ctx, 0)
	if err != nil {
		return err
	}
	return dropExisting(ctx, s.cfg.Warehouse, catalog, stateNames(s.name)[kept:])
}

func dropExisting(ctx context.Context, w warehouse.Warehouse, catalog *warehouse.Catalog, names []table.Name) error {
	for _, name := range names {
		if _, exists := catalog.Tables[name]; exists {
			if err := w.Drop(ctx, name); err != nil {
				return fmt.Errorf("drop %s: %w", name, err)
			}
		}
	}
	return nil
}
