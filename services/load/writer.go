package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// sends is how often a commit is sent before its error is believed.
const sends = 3

// writer is a unit's hold on the warehouse.
type writer struct {
	Config
	// state is the writer as last committed, but with any progress that is ahead.
	state warehouse.Writer
	// ahead says that state has progress which changed no table, and which waits for the next commit.
	ahead bool
	// committed is the time of the last commit, and wrote that of the last one that was not a flush.
	committed, wrote time.Time
	// result is that of the last commit.
	result   warehouse.Result
	stages   []warehouse.Stage
	expiries []expiry
	// erasures is the version of the erased keys, and guarded has the tables that take no rows of those.
	erasures int64
	guarded  map[table.Name]erasure.Columns
	// bill is that of the step under way.
	bill *warehouse.Bill
	// unbudgeted says that the last wait ended with no news, so that the budget was not asked. What has come since is left
	// for the next wait.
	unbudgeted bool
}

func claim(ctx context.Context, config Config, name string) (*writer, error) {
	state, err := config.Warehouse.Claim(ctx, name)
	if err != nil {
		return nil, err
	}
	return &writer{Config: config.withDefaults(), state: state, bill: &warehouse.Bill{Writer: name, Began: time.Now()}}, nil
}

// nextCommit starts the commit that stores some progress. Completeness never falls.
func nextCommit[P sourceProgress | topicProgress](w *writer, progress P, complete time.Time) (c warehouse.Commit, err error) {
	if c = w.state.Next(); complete.After(c.Complete) {
		c.Complete = complete
	}
	c.Progress, err = json.Marshal(progress)
	return c, err
}

// advance notes progress that changed no table, for a later commit to store.
func advance[P sourceProgress | topicProgress](w *writer, progress P, complete time.Time) error {
	c, err := nextCommit(w, progress, complete)
	if err == nil {
		w.state.Progress, w.state.Complete, w.ahead = c.Progress, c.Complete, true
	}
	return err
}

// flush commits any progress that is ahead.
func (w *writer) flush(ctx context.Context, last bool) error {
	if !w.ahead {
		return nil
	}
	c := w.state.Next()
	c.Idle = !last // the last has to outlive the process
	return w.send(ctx, c)
}

// commit sends c, and starts the CommitInterval.
func (w *writer) commit(ctx context.Context, c warehouse.Commit) error {
	err := w.send(ctx, c)
	w.wrote = w.committed
	return err
}

// send repeats a commit whose reply may have been lost, which the warehouse makes harmless.
func (w *writer) send(ctx context.Context, c warehouse.Commit) (err error) {
	if c.Writes, err = w.guardWrites(c.Writes); err != nil {
		return err
	}
	w.bill.OneOff = w.bill.OneOff || slices.ContainsFunc(c.Writes, func(write warehouse.Write) bool { return write.Scope.Everything })
	for sent := 1; ; sent++ {
		result, err := w.Warehouse.Commit(ctx, c)
		if err == nil {
			w.state, w.result, w.ahead, w.committed = c.After(result), result, false, time.Now()
			return nil
		}
		_, broken := errors.AsType[*warehouse.CheckError](err)
		_, tooLong := errors.AsType[*warehouse.LongRowsError](err)
		if broken || tooLong || errors.Is(err, warehouse.ErrFenced) || errors.Is(err, warehouse.ErrStale) ||
			errors.Is(err, warehouse.ErrTooLarge) || sent == sends || ctx.Err() != nil {
			return fmt.Errorf("commit %s: %w", c.ID(), err)
		}
		w.Logger.Warn("sending a commit again", "commit", c.ID(), "error", err)
		_ = drain.Sleep(ctx, time.Duration(sent-1)*time.Second) // the next try then fails
	}
}

// stage opens a stage that lasts until the next discard.
func (w *writer) stage(ctx context.Context, target table.Name, schema table.Schema) (warehouse.Stage, error) {
	stage, err := w.Warehouse.Stage(ctx, target, schema)
	if err != nil {
		return nil, fmt.Errorf("stage rows for %s: %w", target, err)
	}
	w.stages = append(w.stages, stage)
	return stage, nil
}

func (w *writer) discard(ctx context.Context) { w.discardFrom(ctx, 0) }

// discardFrom frees all but the first n stages. One that stays behind costs only space.
func (w *writer) discardFrom(ctx context.Context, n int) {
	for _, stage := range w.stages[n:] {
		if err := stage.Discard(ctx); err != nil {
			w.Logger.Warn("could not free a stage", "stage", stage.Name(), "error", err)
		}
	}
	w.stages = w.stages[:n]
}
