package duckdb

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/sluice/internal/table"
)

// DuckDB has one memory limit for all its connections, and takes some memory outside it. So while analysts' queries
// run, a watchdog reads some gauges, and stops queries when one is past its limit. A gauge cannot tell whose the memory is.
// But a query takes most of its own before its first row, so those that have given none are stopped first. If there were
// several, each is run again with no other in that phase, and only the one at fault fails again.

const (
	watchInterval = 10 * time.Millisecond
	// leastGrowth spares the queries that find a gauge past its limit and add little to it.
	leastGrowth = 32 << 20
	allTurns    = math.MaxInt32
)

// gauge is one measure of memory, in bytes.
type gauge struct{ used, limit int64 }

// queryRun is one attempt at an analyst's query.
type queryRun struct {
	text   string
	schema table.Schema
	stop   context.CancelCauseFunc
	// alone keeps other queries from starting until this one has given a row.
	alone bool

	// These are guarded by the watchdog's mutex until the run is removed.
	// Crowded says that it was stopped together with others.
	streaming, stopped, crowded bool
}

func (r *queryRun) turns() int64 {
	if r.alone {
		return allTurns
	}
	return 1
}

type watchdog struct {
	measure func() []gauge
	// turns is held by the runs that have given no row yet.
	turns *semaphore.Weighted

	mu   sync.Mutex
	runs []*queryRun
	// floor has the gauges from when the first of the runs began, or the last that was stopped ended.
	floor []gauge
	// quit ends the goroutine that watches, and waits for it.
	quit func()
}

func newWatchdog(measure func() []gauge) *watchdog {
	return &watchdog{measure: measure, turns: semaphore.NewWeighted(allTurns)}
}

func (d *watchdog) add(ctx context.Context, r *queryRun) error {
	if err := d.turns.Acquire(ctx, r.turns()); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.runs = append(d.runs, r)
	if len(d.runs) == 1 {
		d.floor = nil
		d.quit = d.start()
	}
	return nil
}

func (d *watchdog) watching() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.runs) > 0
}

func (d *watchdog) noteStreaming(r *queryRun) {
	d.mu.Lock()
	defer d.mu.Unlock()
	r.streaming = true
	d.turns.Release(r.turns())
}

func (d *watchdog) remove(r *queryRun) {
	d.mu.Lock()
	d.runs = slices.DeleteFunc(d.runs, func(other *queryRun) bool { return other == r })
	if r.stopped {
		d.floor = nil
	}
	if !r.streaming {
		d.turns.Release(r.turns())
	}
	last, quit := len(d.runs) == 0, d.quit
	d.mu.Unlock()
	if last {
		quit()
	}
}

func (d *watchdog) start() (quit func()) {
	done := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for tick := time.Tick(watchInterval); ; {
			select {
			case <-done:
				return
			case <-tick:
				d.judge(d.measure())
			}
		}
	})
	return func() {
		close(done)
		watcher.Wait()
	}
}

func (d *watchdog) judge(gauges []gauge) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.runs) == 0 || slices.ContainsFunc(d.runs, func(r *queryRun) bool { return r.stopped }) {
		return // what a stopped query holds is about to be freed
	}
	if d.floor == nil {
		d.floor = gauges
	}
	for i, g := range gauges {
		d.floor[i].used = min(d.floor[i].used, g.used)
		if g.used > g.limit && g.used > d.floor[i].used+leastGrowth {
			d.stopSuspects()
			return
		}
	}
}

// stopSuspects stops the runs that have given no row, or if all have, the newest.
func (d *watchdog) stopSuspects() {
	suspects := slices.DeleteFunc(slices.Clone(d.runs), func(r *queryRun) bool { return r.streaming })
	if len(suspects) == 0 {
		suspects = d.runs[len(d.runs)-1:]
	}
	for _, r := range suspects {
		r.stopped, r.crowded = true, len(suspects) > 1
		r.stop(errQueryMemory)
	}
}
