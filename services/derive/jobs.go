package derive

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"time"

	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/warehouse"
)

// Jobs runs a model in a process of its own, which calls Run with UntilIdle and Only that model.
// A job outlives the process that started it. Jobs need not keep two from running at once: each claims the model.
type Jobs interface {
	// Running reports whether the model has a job that has yet to end.
	Running(ctx context.Context, m *model.Model) (bool, error)
	// Run starts a job unless the model has one, and returns how it ended. When ctx ends, the job goes on.
	Run(ctx context.Context, m *model.Model) error
	// Stop ends the model's job, if it has one.
	Stop(ctx context.Context, m *model.Model) error
}

var (
	// errComputes stops a step at the commit that has to be left to a job.
	errComputes = errors.New("the step computes")
	// errCancelled is the cause with which a user's cancellation ends a step.
	errCancelled = errors.New("the run was cancelled")
)

// futileJobPause follows a job that found nothing to do, as one with another release of the project may.
const futileJobPause = 5 * time.Second

func (c Config) inJobs(m *model.Model) bool {
	return c.Jobs != nil && m.Spec.Schedule != nil && m.Monitor == nil
}

// delegate is advance for a model that computes only in jobs. It starts none for a step that only notes
// a tick or finds that changes reach no window, as most steps of a model over a busy input do.
func (s *step) delegate(ctx context.Context) error {
	// Asking first spares a job that is under way from being fenced by this step's claim.
	running, err := s.cfg.Jobs.Running(ctx, s.Model)
	if err != nil {
		return err
	}
	if !running && !s.midway() {
		if err := s.advanceInTime(ctx); !errors.Is(err, errComputes) {
			return err
		}
	}
	s.lease = warehouse.Lease{}
	outcome := s.cfg.Jobs.Run(ctx, s.Model)
	if errors.Is(context.Cause(ctx), errCancelled) {
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		if err := s.cfg.Jobs.Stop(stopping, s.Model); err != nil {
			s.cfg.Log.Warn("a cancelled model's job was not stopped", "model", s.name, "error", err)
		}
	}
	return s.judge(ctx, outcome)
}

// judge goes by what the job committed, and only if that is nothing, by how it ended.
func (s *step) judge(ctx context.Context, outcome error) error {
	catalog, err := s.cfg.Warehouse.Catalog(ctx, 0)
	if err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	}
	after := catalog.Writers[warehouse.ModelWriter(s.name)]
	if sameCommit(after, s.writer) {
		if outcome != nil {
			return outcome
		}
		_ = drain.Sleep(ctx, futileJobPause) // the step is planned again either way
		return warehouse.ErrStale
	}
	stored, err := progressOf(after)
	if stored.Failure != nil {
		return recorded{errors.New(stored.Failure.Error)}
	}
	return err
}

// recorded is a failure that a job has logged and announced itself.
type recorded struct{ error }

// sameCommit looks past the sequence numbers, since an idle commit's can be used again by another process.
func sameCommit(a, b warehouse.Writer) bool {
	return a.Seq == b.Seq && bytes.Equal(a.Progress, b.Progress) && maps.Equal(a.Marks, b.Marks)
}
