package derive_test

import (
	"context"
	"errors"
	"iter"
	"sync"
	"sync/atomic"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

var errTrialFault = errors.New("a fault that the test caused")

// runWithFaults runs the service, and makes things happen around some of its calls to the warehouse.
func (c *trial) runWithFaults() {
	ctx, stop := context.WithCancel(c.Context())
	defer stop()
	if err := c.derive(ctx, &trialWarehouse{Warehouse: c.warehouse, trial: c, stop: stop}); err != nil && !errors.Is(err, errTrialFault) {
		c.Fatalf("a run with faults failed for another reason: %v", err)
	}
}

// trialWarehouse is the warehouse as one unlucky process sees it.
type trialWarehouse struct {
	warehouse.Warehouse
	// mu guards the trial, whose goroutine waits for the service meanwhile.
	mu    sync.Mutex
	trial *trial
	stop  context.CancelFunc
	dead  atomic.Bool
}

type trialFault string

const (
	faultNone        trialFault = ""
	faultDiesBefore  trialFault = "death before a call"
	faultDiesAfter   trialFault = "death after a call"
	faultCancelled   trialFault = "cancellation during a call"
	faultRequestLost trialFault = "lost request"
	faultReplyLost   trialFault = "lost reply"
	faultOvertaken   trialFault = "source change after planning"
	faultTrimmed     trialFault = "trim after planning"
)

// draw chooses the next call's fault, and causes it if it comes before the call.
func (w *trialWarehouse) draw() trialFault {
	w.mu.Lock()
	defer w.mu.Unlock()
	c := w.trial
	if w.dead.Load() || !c.chance(25) {
		return faultNone
	}
	faults := []trialFault{faultDiesBefore, faultDiesAfter, faultCancelled, faultRequestLost, faultReplyLost, faultReplyLost, faultReplyLost, faultOvertaken, faultOvertaken, faultTrimmed}
	fault := faults[c.rand.IntN(len(faults))]
	switch fault {
	case faultDiesBefore:
		w.die()
	case faultOvertaken:
		c.changeSources()
	case faultTrimmed:
		c.trim(c.chance(30))
	}
	c.seen.add("faults")
	c.seen.add("faults: " + string(fault))
	return fault
}

func (w *trialWarehouse) die() {
	w.dead.Store(true)
	w.stop()
}

func (w *trialWarehouse) call(ctx context.Context, do func(context.Context) error) error {
	switch fault := w.draw(); {
	case w.dead.Load(), fault == faultRequestLost:
		return errTrialFault
	case fault == faultReplyLost:
		return errors.Join(do(ctx), errTrialFault)
	case fault == faultDiesAfter:
		defer w.die()
		return errors.Join(do(ctx), errTrialFault)
	case fault == faultCancelled:
		w.stop()
		ctx, cancel := context.WithTimeout(ctx, 5*time.Millisecond)
		defer cancel()
		return do(ctx)
	}
	return do(ctx)
}

func (w *trialWarehouse) Ensure(ctx context.Context, t warehouse.Table) error {
	return w.call(ctx, func(ctx context.Context) error { return w.Warehouse.Ensure(ctx, t) })
}

func (w *trialWarehouse) Drop(ctx context.Context, name table.Name) error {
	return w.call(ctx, func(ctx context.Context) error { return w.Warehouse.Drop(ctx, name) })
}

func (w *trialWarehouse) Swap(ctx context.Context, lease warehouse.Lease, from, to table.Name) error {
	return w.call(ctx, func(ctx context.Context) error { return w.Warehouse.Swap(ctx, lease, from, to) })
}

func (w *trialWarehouse) Commit(ctx context.Context, c warehouse.Commit) (result warehouse.Result, err error) {
	err = w.call(ctx, func(ctx context.Context) (err error) {
		result, err = w.Warehouse.Commit(ctx, c)
		return err
	})
	if err != nil {
		return warehouse.Result{}, err
	}
	return result, nil
}

func (w *trialWarehouse) Read(ctx context.Context, q *sql.Query) iter.Seq2[table.Row, error] {
	return func(yield func(table.Row, error) bool) {
		var rows []table.Row
		if err := w.call(ctx, func(ctx context.Context) (err error) {
			rows, err = warehouse.ReadAll(ctx, w.Warehouse, q)
			return err
		}); err != nil {
			yield(nil, err)
			return
		}
		for _, row := range rows {
			if !yield(row, nil) {
				return
			}
		}
	}
}
