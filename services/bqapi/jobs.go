package bqapi

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/sluice/internal/access"
	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/table"
)

// Limits on jobs. The oldest finished ones make way for new ones.
const (
	maxRunning     = 4
	maxUnfinished  = 100
	maxJobs        = 500
	maxResultBytes = 2 << 30
	maxKeptBytes   = 4 << 30
	resultLife     = time.Hour
)

// job is a query that has been accepted.
type job struct {
	id string
	// caller alone can see it.
	caller  access.Caller
	config  queryConfig
	created time.Time
	cancel  context.CancelCauseFunc
	// done is closed once ended is set, and either result or err.
	done   chan struct{}
	ended  time.Time
	result *result
	err    error
	// bytes counts its result's so far. The list's lock guards it.
	bytes int64
}

func (j *job) finished() bool {
	select {
	case <-j.done:
		return true
	default:
		return false
	}
}

// await reports whether the job has finished within a time.
func (j *job) await(ctx context.Context, limit time.Duration) bool {
	select {
	case <-j.done:
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return j.finished()
}

// jobs runs queries, and keeps their results.
type jobs struct {
	dir        string
	life       context.Context
	end        context.CancelFunc
	slots      *semaphore.Weighted
	goroutines sync.WaitGroup

	mu sync.Mutex
	// list has the oldest first, and bytes is the size of all their results.
	list  []*job
	bytes int64
}

func newJobs(dir string) *jobs {
	js := &jobs{dir: dir, slots: semaphore.NewWeighted(maxRunning)}
	js.life, js.end = context.WithCancel(context.Background())
	js.goroutines.Go(func() {
		for drain.Sleep(js.life, time.Minute) == nil {
			js.mu.Lock()
			js.forgetWhile(func(oldest *job) bool { return time.Since(oldest.ended) > resultLife })
			js.mu.Unlock()
		}
	})
	return js
}

func (js *jobs) close() {
	js.mu.Lock()
	js.end()
	js.mu.Unlock()
	js.goroutines.Wait()
	js.mu.Lock()
	defer js.mu.Unlock()
	js.forgetWhile(func(*job) bool { return true })
}

// forgetWhile removes finished jobs, oldest first. The caller holds the lock.
func (js *jobs) forgetWhile(must func(*job) bool) {
	for {
		i := slices.IndexFunc(js.list, (*job).finished)
		if i < 0 || !must(js.list[i]) {
			return
		}
		if r := js.list[i].result; r != nil {
			r.file.Close()
		}
		js.bytes -= js.list[i].bytes
		js.list = slices.Delete(js.list, i, i+1)
	}
}

// all lists those of a request's caller.
func (js *jobs) all(ctx context.Context) []*job {
	js.mu.Lock()
	defer js.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(js.list), func(j *job) bool { return j.caller != access.CallerOf(ctx) })
}

func (js *jobs) find(ctx context.Context, id string) (*job, error) {
	for _, j := range js.all(ctx) {
		if j.id == id {
			return j, nil
		}
	}
	return nil, notFound("job " + table.Quote(id) + "; a result is kept for an hour at most, and not across a restart")
}

var errTooMany = &refusal{http.StatusTooManyRequests, "rateLimitExceeded", fmt.Sprintf("%d queries are running or waiting; try again later", maxUnfinished)}

// computation gives a job's columns and rows.
type computation func(context.Context) (table.Schema, iter.Seq2[table.Row, error], error)

// start accepts a job, or returns the one that has its id already.
func (js *jobs) start(caller access.Caller, id string, config queryConfig, compute computation) (_ *job, isNew bool, _ error) {
	js.mu.Lock()
	defer js.mu.Unlock()
	unfinished := 0
	for _, other := range js.list {
		if other.id == id && other.caller == caller {
			return other, false, nil
		} else if !other.finished() {
			unfinished++
		}
	}
	if unfinished >= maxUnfinished || js.life.Err() != nil {
		return nil, false, errTooMany
	}
	js.forgetWhile(func(*job) bool { return len(js.list) >= maxJobs })
	ctx, cancel := context.WithCancelCause(access.WithCaller(js.life, caller))
	j := &job{id: id, caller: caller, config: config, created: time.Now(), cancel: cancel, done: make(chan struct{})}
	js.list = append(js.list, j)
	js.goroutines.Go(func() {
		defer close(j.done)
		defer cancel(nil)
		if j.result, j.err = js.run(ctx, j, compute); j.err != nil {
			j.err = cmp.Or(context.Cause(ctx), j.err)
			js.mu.Lock()
			js.bytes, j.bytes = js.bytes-j.bytes, 0
			js.mu.Unlock()
		}
		j.ended = time.Now()
	})
	return j, true, nil
}

func (js *jobs) run(ctx context.Context, j *job, compute computation) (*result, error) {
	if limit := j.config.timeout; limit > 0 {
		defer time.AfterFunc(limit, func() { j.cancel(errTimedOut) }).Stop()
	}
	if err := js.slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer js.slots.Release(1)
	schema, rows, err := compute(ctx)
	if err != nil {
		return nil, err
	}
	return newResult(js.dir, schema, rows, func(total, more int64) error {
		js.mu.Lock()
		defer js.mu.Unlock()
		if js.bytes, j.bytes = js.bytes+more, total; js.bytes > maxKeptBytes {
			js.forgetWhile(func(*job) bool { return js.bytes > maxKeptBytes })
		}
		if total > maxResultBytes || js.bytes > maxKeptBytes {
			return errTooLarge
		}
		return nil
	})
}

var (
	errCancelled = &refusal{http.StatusBadRequest, "stopped", "the job was cancelled"}
	errTimedOut  = &refusal{http.StatusBadRequest, "stopped", "the job took longer than its timeout"}
	errTooLarge  = &refusal{
		http.StatusForbidden, "responseTooLarge", "the result is too large to keep; select less, or write it to a file with `sluice query --output`",
	}
)
