package derive

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"reflect"
	"slices"
	"time"

	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// step is one move of one model: it plans from a copy of the model's standing, and commits.
type step struct {
	standing
	cfg     Config
	catalog *warehouse.Catalog
	lease   warehouse.Lease
	// continues says that this process has taken a step of the model before.
	continues bool
	// run is logged if the step comes to compute something, or fails.
	run warehouse.Run
	// crossChecks holds, by name, the commit's checks that read other tables.
	crossChecks map[string]*crossCheck

	// logged says that the run's start has been, and hopeful that its commit is.
	logged, hopeful bool
	// wasted is the time that went to attempts which were given up.
	wasted time.Duration

	// err is the model's failure. With replan set instead, the step has not looked at its inputs, through no fault of the model.
	err    error
	replan bool
}

// The modes of a run.
const (
	fullMode        = "full"
	incrementalMode = "incremental"
	windowMode      = "window"
)

func (s *step) take(ctx context.Context) {
	s.run = warehouse.Run{
		ID: rand.Text(), Model: s.name, Mode: fullMode, Reason: s.due, Definition: s.Fingerprint, Tick: s.tick, Started: time.Now(),
	}
	ctx = warehouse.WithBill(ctx, &warehouse.Bill{Writer: warehouse.ModelWriter(s.name), Began: s.run.Started, OneOff: s.isOneOff()})
	wasFailing := s.progress.Failure != nil
	advance := s.advanceInTime
	if s.cfg.inJobs(s.Model) && s.stale == nil {
		advance = s.delegate
	}
	err := advance(ctx)
	if failed, ok := errors.AsType[recorded](err); ok {
		s.err = failed
		s.cfg.Log.Error("model failed", "model", s.name, "error", s.err)
		return
	}
	if err == nil || errors.Is(err, errHeld) {
		if wasFailing && s.progress.Failure == nil { // or else a job mended it, and has said so
			s.notify(ctx, nil)
		}
		return
	}

	// The commit may have happened all the same. Only a new claim can tell, and stop it from happening later.
	s.lease = warehouse.Lease{}
	if errors.Is(err, warehouse.ErrFenced) {
		s.giveWay(ctx)
	}
	if s.replan = ctx.Err() != nil || errors.Is(err, warehouse.ErrStale) || errors.Is(err, warehouse.ErrFenced); s.replan {
		return
	}
	recordErr := s.recordFailure(ctx, err)
	if s.replan = errors.Is(recordErr, warehouse.ErrStale); s.replan {
		return
	}
	s.err = errors.Join(err, recordErr)
	if !s.cfg.UntilIdle {
		s.cfg.Log.Error("model failed", "model", s.name, "error", s.err)
	}
	if !wasFailing {
		s.notify(ctx, err)
	}
}

// giveWay leaves the process that has claimed the model time for its step. Two that each claimed it back at once would never commit.
func (s *step) giveWay(ctx context.Context) {
	took := time.Since(s.run.Started)
	_ = drain.Sleep(ctx, 2*took+mathrand.N(took+1)) // the step is planned again either way
}

func (s *step) advanceInTime(ctx context.Context) error {
	if s.Spec.Timeout == 0 {
		return s.advance(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, s.Spec.Timeout)
	defer cancel()
	err := s.advance(limited)
	if err != nil && limited.Err() != nil {
		return fmt.Errorf("the run took longer than the model's timeout of %v", s.Spec.Timeout)
	}
	return err
}

func (s *step) advance(ctx context.Context) (err error) {
	if err := s.claim(ctx); err != nil {
		return err
	}
	if s.progress.Phase == swapping {
		s.replan = !s.continues // the rebuild was another process's, and its inputs may have moved on since
		return s.swap(ctx)
	}
	if s.stale != nil {
		return s.stale
	}
	if s.stranded != nil {
		return s.stranded
	}
	next := s.progress
	next.Order, next.Failure, next.Held = s.orders.Run.ID, nil, nil
	switch {
	case s.rebuild != "":
		err = s.build(ctx, next)
	case s.keepsWindows():
		err = s.runWindows(ctx, next)
	default:
		err = s.refresh(ctx, next)
	}
	if err != nil {
		return err
	}
	if err := s.noteFinding(ctx); err != nil {
		return err
	}
	return s.noteQuiet(ctx)
}

// claim makes sure that the step owns the model's writer, and that its plan rests on the writer's last commit.
func (s *step) claim(ctx context.Context) error {
	if s.lease.Writer == "" {
		w, err := s.cfg.Warehouse.Claim(ctx, warehouse.ModelWriter(s.name))
		if err != nil {
			return fmt.Errorf("claim the model: %w", err)
		}
		if !sameCommit(w, s.writer) {
			return warehouse.ErrStale
		}
		s.lease = w.Lease
	}
	s.writer.Lease = s.lease
	return nil
}

// commit stores next with c. A commit that writes is a run, and is logged as one.
func (s *step) commit(ctx context.Context, c warehouse.Commit, next progress) error {
	if s.cfg.inJobs(s.Model) && len(c.Writes)+len(c.Checks) > 0 {
		return errComputes
	}
	if c.Run != nil {
		c.MaxBytes = s.Spec.MaxBytes
	}
	c.Secret = slices.Clone(s.PII)
	for _, check := range s.Checks {
		c.Secret = append(c.Secret, check.PII...)
	}
	if c.Run != nil && !s.logged {
		if err := s.cfg.Warehouse.Log(ctx, c.Run.Start()); err != nil {
			return fmt.Errorf("log the run's start: %w", err)
		}
		s.logged = true
	}
	err := s.sendChecked(ctx, c, next)
	if errors.Is(err, warehouse.ErrOverBudget) {
		return fmt.Errorf("%w; raise the model's max_bytes_billed, or have it read less", err)
	}
	return s.explainCheck(s.withholdValues(err))
}

func (s *step) send(ctx context.Context, c warehouse.Commit, next progress) (err error) {
	next.Format, next.Costs = format, s.costsAfter(c.Run != nil)
	if c.Progress, err = json.Marshal(next); err != nil {
		return err
	}
	c.Idle = len(c.Writes) == 0 && s.onlyTicks(next)
	result, err := s.cfg.Warehouse.Commit(ctx, c)
	if err != nil {
		return err
	}
	s.writer, s.progress = c.After(result), next
	if c.Run != nil {
		written := result.Tables[c.Writes[len(c.Writes)-1].Table]
		s.cfg.Log.Debug("model ran", "model", s.name, "mode", s.run.Mode, "method", s.run.Method, "reason", s.run.Reason,
			"added", written.Added, "removed", written.Removed, "took", time.Since(s.run.Started))
	}
	return nil
}

// onlyTicks reports whether next differs from the stored progress in nothing but its tick, which is safe to forget.
func (s *step) onlyTicks(next progress) bool {
	next.Tick = s.progress.Tick
	return reflect.DeepEqual(next, s.progress)
}

// recordFailure logs the failed run and notes it in the model's progress, which holds its dependents.
// It returns ErrStale if the step turns out to have committed.
func (s *step) recordFailure(ctx context.Context, cause error) error {
	if err := s.claim(ctx); err != nil {
		return err
	}
	failed := failure{
		Error: cause.Error(), Since: s.run.Started, Count: 1, Order: s.orders.latest(),
		Lasting: lasts(cause), At: s.run.Started, Tick: s.tick, Recipe: s.recipe(), Inputs: s.inputsVersion,
	}
	if before := s.progress.Failure; before != nil {
		failed.Since, failed.Count = before.Since, before.Count+1
	}
	next := s.progress
	next.Failure = &failed
	c := s.writer.Next()
	c.Complete = latest(c.Complete, s.complete)
	outcome, bill := warehouse.Outcome{Finished: time.Now(), Err: cause}, warehouse.BillOf(ctx)
	if _, metered := s.cfg.Warehouse.(warehouse.Metered); metered {
		outcome.Billed, bill.Failed = table.Int64(bill.Bytes()), true
	}
	c.Log = []warehouse.LogEntry{s.run.End(outcome)}
	return s.commit(ctx, c, next)
}

// inputs marks every versioned input at the version that the commit sees.
func (s *step) inputs() []warehouse.Input {
	inputs := make([]warehouse.Input, len(s.versioned))
	for i, name := range s.versioned {
		inputs[i] = warehouse.Input{Table: name}
	}
	return inputs
}

// lineage is the definition's entry in meta.lineage. An input that feeds no column has a row of its own.
func (s *step) lineage() warehouse.LogEntry {
	entry := warehouse.LogEntry{Table: warehouse.LineageTable}
	named := map[table.Name]bool{}
	add := func(column table.Value, input table.Name, inputColumn table.Value) {
		named[input] = true
		entry.Rows = append(entry.Rows, table.Row{
			table.String(s.name.String()), table.String(s.Fingerprint), column, table.String(input.String()), inputColumn, table.Instant(s.run.Started),
		})
	}
	for i, origins := range s.Lineage {
		for _, origin := range origins {
			add(table.String(s.Table.Schema[i].Name), origin.Table, table.String(origin.Column))
		}
	}
	for _, input := range s.Inputs {
		if !named[input] {
			add(table.Null, input, table.Null)
		}
	}
	return entry
}
