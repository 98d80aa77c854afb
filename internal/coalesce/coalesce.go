// Package coalesce lets the callers that want the same keys share one read of them.
//
// A caller never gets the result of a read that began before its call, so coalescing serves nothing
// staler than a read of its own would. However many ask for a key, one read of it runs and one waits.
package coalesce

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// ErrBusy means that too many callers are waiting already. The call did nothing.
var ErrBusy = errors.New("too many requests are waiting")

// Read returns one value for each key. Its context ends once no caller waits for it.
type Read[K comparable, V any] func(ctx context.Context, keys []K) ([]V, error)

// Group coalesces the reads of one kind of key. It is safe for concurrent use.
type Group[K comparable, V any] struct {
	maxWaiting int

	mu      sync.Mutex
	waiting int
	// seats holds, for each key, the newest worker that has it.
	seats map[K]seat[K, V]
}

// New returns a group in which at most so many callers wait at once.
func New[K comparable, V any](maxWaiting int) *Group[K, V] {
	return &Group[K, V]{maxWaiting: maxWaiting, seats: map[K]seat[K, V]{}}
}

// worker is one read. The group's lock guards it until done is closed.
type worker[K comparable, V any] struct {
	keys []K
	// after are the running workers that have some of its keys.
	after       []*worker[K, V]
	begun       bool
	subscribers int
	cancel      context.CancelFunc

	done   chan struct{}
	values []V
	err    error
}

type seat[K comparable, V any] struct {
	*worker[K, V]
	index int
}

// Get returns the keys' values, in order. It uses read for the keys that no other caller's read will
// cover, so all callers' reads must give the same for a key. The values are shared: no one may change them.
// A caller that hangs up leaves the others their answer, and a read that fails or panics fails them all.
func (g *Group[K, V]) Get(ctx context.Context, keys []K, read Read[K, V]) ([]V, error) {
	seats, workers, err := g.subscribe(ctx, keys, read)
	if err != nil {
		return nil, err
	}
	defer g.leave(workers)
	for _, w := range workers {
		select {
		case <-w.done:
			if w.err != nil {
				return nil, w.err
			}
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	values := make([]V, len(keys))
	for i, s := range seats {
		values[i] = s.values[s.index]
	}
	return values, nil
}

func (g *Group[K, V]) subscribe(ctx context.Context, keys []K, read Read[K, V]) (seats []seat[K, V], workers []*worker[K, V], err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.waiting >= g.maxWaiting {
		return nil, nil, ErrBusy
	}
	g.waiting++
	// The keys that are being read go apart, so that they hold up no caller of the others.
	now, later := &worker[K, V]{}, &worker[K, V]{}
	seats = make([]seat[K, V], len(keys))
	for i, key := range keys {
		s, taken := g.seats[key]
		if !taken || s.begun {
			w := now
			if taken {
				if w = later; !slices.Contains(w.after, s.worker) {
					w.after = append(w.after, s.worker)
				}
			}
			s, w.keys = seat[K, V]{w, len(w.keys)}, append(w.keys, key)
			g.seats[key] = s
		}
		if seats[i] = s; !slices.Contains(workers, s.worker) {
			workers = append(workers, s.worker)
			s.subscribers++
		}
	}
	for _, w := range []*worker[K, V]{now, later} {
		if len(w.keys) > 0 {
			var own context.Context
			own, w.cancel = context.WithCancel(context.WithoutCancel(ctx))
			w.done = make(chan struct{})
			go g.work(own, w, read)
		}
	}
	return seats, workers, nil
}

func (g *Group[K, V]) leave(workers []*worker[K, V]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting--
	for _, w := range workers {
		if w.subscribers--; w.subscribers == 0 {
			w.cancel()
			g.unseat(w)
		}
	}
}

// unseat stops new callers from finding a worker. Its caller holds the lock.
func (g *Group[K, V]) unseat(w *worker[K, V]) {
	for _, key := range w.keys {
		if g.seats[key].worker == w {
			delete(g.seats, key)
		}
	}
}

// work ends soon after its last subscriber has left, so it needs no other owner.
func (g *Group[K, V]) work(ctx context.Context, w *worker[K, V], read Read[K, V]) {
	defer close(w.done)
	for _, earlier := range w.after {
		select {
		case <-earlier.done:
		case <-ctx.Done():
		}
	}
	g.mu.Lock()
	w.begun, w.after = true, nil
	g.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			w.err = fmt.Errorf("a read panicked: %v", cause)
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.unseat(w)
	}()
	if w.err = ctx.Err(); w.err != nil {
		return
	}
	if w.values, w.err = read(ctx, w.keys); w.err == nil && len(w.values) != len(w.keys) {
		w.err = fmt.Errorf("a read gave %d values for %d keys", len(w.values), len(w.keys))
	}
}
