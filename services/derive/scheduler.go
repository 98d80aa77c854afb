package derive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

const (
	// lateLag is the least time between two looks for late changes, or at the tables that checks read, unless the model sets a lag.
	lateLag = time.Second
	// A change with no time bound can reopen every window, so it waits this many times as long as the last windows took.
	restateRest = 4
	// Retries start after firstRetry, and double up to lastRetry, or to changedRetry if an input may have been mended.
	firstRetry, changedRetry, lastRetry = time.Second, 5 * time.Second, 2 * time.Minute
)

// scheduler starts the steps that the board says are due, a bounded number at a time.
type scheduler struct {
	cfg   Config
	board *board
	slots map[table.Name]*slot
	done  chan *step
	// workers and jobs count the steps that may yet start, so that models which wait for pods hold up no others.
	workers, jobs int
	running       int
}

// slot is what the scheduler remembers about one model. None of it has to survive a restart.
type slot struct {
	*standing
	// lease is kept between steps for as long as their commits succeed.
	lease warehouse.Lease
	// cancel is set while a step runs, which began under the orders in obeying, for the cause in runsFor.
	cancel            context.CancelCauseFunc
	obeying           modelOrders
	runsFor           table.Name
	started, finished time.Time
	err               error
	failures          int
	// busy is how long the steps have taken since the last that found no window waiting.
	busy time.Duration
	// tried is the inputsVersion at which the latest step began.
	tried int64
	// settled marks, under UntilIdle, a model that has done all that it can.
	settled bool
	// reopened marks one that has been let check again, after the models that follow it.
	reopened bool
}

func newScheduler(cfg Config) *scheduler {
	s := &scheduler{cfg: cfg, board: newBoard(cfg), slots: map[table.Name]*slot{}, workers: cmp.Or(cfg.Workers, 4), jobs: cmp.Or(cfg.MaxJobs, 50)}
	s.done = make(chan *step, s.workers+s.jobs)
	for _, m := range s.board.models {
		if cfg.covers(m.name) {
			s.slots[m.name] = &slot{standing: m}
		}
	}
	return s
}

func (s *scheduler) run(ctx context.Context) error {
	var goroutines sync.WaitGroup
	stepCtx, abort := context.WithCancel(context.WithoutCancel(ctx))
	jobCtx, leaveJobs := context.WithCancel(ctx) // for the next scheduler to adopt
	defer func() {
		leaveJobs()
		deadline := time.AfterFunc(drain.Grace, abort)
		goroutines.Wait()
		deadline.Stop()
		abort()
	}()

	if err := s.describe(ctx); err != nil {
		return err
	}
	if err := errors.Join(s.board.dropRemovedViews(ctx), s.board.dropRemovedMonitors(ctx)); err != nil {
		return err
	}
	views, err := s.board.unshownViews()
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		if err := s.board.refresh(ctx, 0); err != nil {
			return err
		}
		views = s.board.showViews(ctx, views)
		ready, wake := s.pick(time.Now())
		for _, slot := range ready {
			switch {
			case *s.room(slot) == 0:
			case s.cfg.inJobs(slot.Model):
				s.start(jobCtx, &goroutines, slot)
			default:
				s.start(stepCtx, &goroutines, slot)
			}
		}
		if s.cfg.UntilIdle && s.running == 0 {
			if s.reopenForChecks() {
				continue
			}
			return s.failures()
		}
		s.wait(ctx, wake)
	}
	return nil
}

// reopenForChecks gives one more step to each settled model whose checks read a table that has changed since.
func (s *scheduler) reopenForChecks() (reopened bool) {
	for _, slot := range s.slots {
		if slot.due == recheck && slot.err == nil && !slot.reopened {
			slot.settled, slot.finished, slot.reopened, reopened = false, time.Time{}, true, true
		}
	}
	return reopened
}

func (s *scheduler) room(slot *slot) *int {
	if s.cfg.inJobs(slot.Model) {
		return &s.jobs
	}
	return &s.workers
}

// describe brings the descriptions of built tables up to date, which takes no run.
func (s *scheduler) describe(ctx context.Context) error {
	if err := s.board.refresh(ctx, 0); err != nil {
		return err
	}
	sameText := func(a, b table.Column) bool { return a.Description == b.Description }
	for _, slot := range s.slots {
		have, want := s.board.catalog.Tables[slot.name], slot.table(live)
		if slot.built && (have.Description != want.Description || !slices.EqualFunc(have.Schema, want.Schema, sameText)) {
			if err := s.cfg.Warehouse.Ensure(ctx, want); err != nil {
				return fmt.Errorf("describe %s: %w", slot.name, err)
			}
		}
	}
	return nil
}

// pick returns the models that may take a step now, in turn, and when to look again.
func (s *scheduler) pick(now time.Time) (ready []*slot, wake time.Time) {
	wake = now.Add(time.Second) // the clock alone can bring a tick
	running := map[table.Name]int{}
	for _, m := range s.board.models {
		slot := s.slots[m.name]
		switch {
		case slot == nil || slot.settled:
		case slot.cancel != nil:
			running[slot.runsFor]++
			if slot.orders.Cancelled != slot.obeying.Cancelled {
				slot.cancel(errCancelled)
			}
		case s.awaitsUpstream(slot):
		case !slot.wants():
			if slot.settled = s.cfg.UntilIdle; slot.followsClock() && slot.due == "" {
				wake = earliest(wake, now.Add(slot.progress.Quiet.Sub(slot.tick)))
			}
		case slot.stuck:
			if slot.settled = s.cfg.UntilIdle; slot.settled && slot.err == nil {
				slot.err = errors.New(slot.progress.Failure.Error + slot.restNote())
			}
		case s.cfg.UntilIdle:
			if slot.settled = slot.err != nil || !slot.finished.IsZero() && !slot.midway(); !slot.settled {
				ready = append(ready, slot)
			}
		case slot.restsUntil.After(now):
			wake = earliest(wake, slot.restsUntil)
		case slot.notBefore(s.cfg.DefaultLag).After(now):
			wake = earliest(wake, slot.notBefore(s.cfg.DefaultLag))
		default:
			ready = append(ready, slot)
		}
	}
	inTurn(ready, running)
	return ready, wake
}

// awaitsUpstream holds a model back while an input is about to change, so that it seldom mixes old and new.
// It waits for one step of each input only, or a busy input would starve it, and never for a job.
func (s *scheduler) awaitsUpstream(slot *slot) bool {
	for _, name := range slot.Needs {
		switch upstream := s.slots[name]; {
		case upstream == nil || s.cfg.inJobs(upstream.Model):
		case s.cfg.UntilIdle && !upstream.settled:
			return true
		case upstream.cancel != nil && upstream.finished.Before(slot.started):
			return true
		}
	}
	return false
}

func (s *slot) wants() bool {
	return s.due != "" && !s.blocked() && !s.held && !s.unasked && !s.orders.Paused && s.awaited == table.Name{}
}

// notBefore is when the model's back-off or lag runs out.
func (s *slot) notBefore(defaultLag time.Duration) time.Time {
	switch {
	case s.orders.latest() != s.obeying.latest() || s.inputIsBack():
		return time.Time{}
	case s.err != nil:
		pause := min(firstRetry<<min(s.failures-1, 16), lastRetry)
		if s.inputsVersion > s.tried {
			pause = min(pause, max(changedRetry, cmp.Or(s.Spec.Lag, defaultLag)))
		}
		return s.finished.Add(pause)
	case s.midway() || s.due == "schedule":
		return time.Time{}
	case s.Windowed && slices.ContainsFunc(s.changed, s.followsUnbounded):
		return latest(s.started.Add(max(defaultLag, lateLag)), s.finished.Add(restateRest*s.busy))
	case s.Windowed || s.due == recheck:
		return s.started.Add(cmp.Or(s.Spec.Lag, max(defaultLag, lateLag)))
	default:
		return s.started.Add(cmp.Or(s.Spec.Lag, defaultLag))
	}
}

func (s *scheduler) start(ctx context.Context, goroutines *sync.WaitGroup, slot *slot) {
	step := &step{standing: *slot.standing, cfg: s.cfg, catalog: s.board.catalog, lease: slot.lease, continues: !slot.finished.IsZero()}
	if len(slot.progress.Windows.Pending) == 0 {
		slot.busy = 0
	}
	ctx, slot.cancel = context.WithCancelCause(ctx)
	slot.started, slot.obeying, slot.tried = time.Now(), slot.orders, slot.inputsVersion
	slot.runsFor = slot.cause()
	s.running++
	*s.room(slot)--
	goroutines.Go(func() {
		step.take(ctx)
		s.done <- step
	})
}

// wait returns once a step has ended, the catalog has changed, or it is time to wake.
func (s *scheduler) wait(ctx context.Context, wake time.Time) {
	ctx, cancel := context.WithDeadline(ctx, wake)
	changed := make(chan struct{})
	go func() {
		defer close(changed)
		// An error that lasts is reported by the refresh that follows.
		_, _ = s.cfg.Warehouse.Catalog(ctx, s.board.catalog.Revision)
	}()
	select {
	case step := <-s.done:
		s.finish(step)
	case <-changed:
	}
	cancel()
	<-changed
	for len(s.done) > 0 {
		s.finish(<-s.done)
	}
}

func (s *scheduler) finish(step *step) {
	slot := s.slots[step.name]
	slot.cancel(nil)
	s.running--
	*s.room(slot)++
	slot.cancel, slot.lease, slot.err = nil, step.lease, step.err
	if step.replan {
		slot.started = time.Time{}
		return
	}
	slot.finished = time.Now()
	slot.busy += slot.finished.Sub(slot.started)
	if slot.failures++; step.err == nil {
		slot.failures = 0
	}
}

func (s *scheduler) failures() error {
	var errs []error
	for _, m := range s.board.models {
		switch slot := s.slots[m.name]; {
		case slot == nil:
		case m.Monitor != nil:
			errs = append(errs, s.board.failureOf(m))
		case slot.err != nil:
			errs = append(errs, fmt.Errorf("model %s failed: %w", m.name, slot.err))
		}
	}
	return errors.Join(errs...)
}
