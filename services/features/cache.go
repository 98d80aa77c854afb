package features

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"example.com/sluice/internal/store"
)

// cacheTime is how long a definition or an expiry is used before it is read again.
const cacheTime = time.Second

// cache holds one value from the store. However many ask, one load runs at a time.
type cache[T any] struct {
	load    func(context.Context) (T, error)
	now     func() time.Time
	loading *semaphore.Weighted
	loads   atomic.Int64 // how many have begun
	last    atomic.Pointer[loaded[T]]
}

func newCache[T any](now func() time.Time, load func(context.Context) (T, error)) *cache[T] {
	return &cache[T]{load: load, now: now, loading: semaphore.NewWeighted(1)}
}

type loaded[T any] struct {
	value  T
	number int64
	began  time.Time
}

// recent returns a value whose load began at most cacheTime ago.
func (c *cache[T]) recent(ctx context.Context) (T, error) {
	return c.get(ctx, func(l *loaded[T]) bool { return c.now().Sub(l.began) < cacheTime })
}

// fresh returns a value whose load began after the call did.
func (c *cache[T]) fresh(ctx context.Context) (T, error) {
	begun := c.loads.Load()
	return c.get(ctx, func(l *loaded[T]) bool { return l.number > begun })
}

func (c *cache[T]) get(ctx context.Context, willDo func(*loaded[T]) bool) (value T, err error) {
	if l := c.last.Load(); l != nil && willDo(l) {
		return l.value, nil
	}
	if err := c.loading.Acquire(ctx, 1); err != nil {
		return value, err
	}
	defer c.loading.Release(1)
	if l := c.last.Load(); l != nil && willDo(l) {
		return l.value, nil
	}
	l := &loaded[T]{number: c.loads.Add(1), began: c.now()}
	if l.value, err = c.load(ctx); err == nil {
		c.last.Store(l)
	}
	return l.value, err
}

// expiries has a cache for each table that has been read.
type expiries struct {
	sync.Mutex
	byTable map[string]*cache[time.Time]
}

func (s *Service) expiryOf(name string) *cache[time.Time] {
	s.expiries.Lock()
	defer s.expiries.Unlock()
	if s.expiries.byTable[name] == nil {
		s.expiries.byTable[name] = newCache(s.now, func(ctx context.Context) (time.Time, error) {
			checkpoints, err := s.store.Checkpoints(ctx, name)
			return store.Expiry(checkpoints), err
		})
	}
	return s.expiries.byTable[name]
}

// expired never says yes from the cache, since the rows may have been confirmed a moment ago.
func (s *Service) expired(ctx context.Context, name string) (bool, error) {
	passed := func(expiry time.Time) bool { return !expiry.IsZero() && !s.now().Before(expiry) }
	c := s.expiryOf(name)
	expiry, err := c.recent(ctx)
	if err == nil && passed(expiry) {
		expiry, err = c.fresh(ctx)
	}
	return passed(expiry), err
}
