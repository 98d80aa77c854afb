// Package admission keeps all of a process's requests within one amount of memory. A request that does not fit
// is refused at once, and a slow client cannot keep what its request was given.
package admission

import (
	"context"
	"errors"
	"sync"
)

// ErrBusy is for a request that would fit if there were fewer others.
var ErrBusy = errors.New("the server's memory for requests is in use; try again shortly, or send smaller requests")

// smallBytes is the most that a small request holds.
const smallBytes = 1 << 20

// Pool is the memory for requests. Large ones leave a quarter of it to small ones. None counts
// for more than half, so any request within its own limits is admitted on a quiet server. A nil Pool admits all.
type Pool struct {
	size int64

	mu          sync.Mutex
	used, large int64
}

// NewPool returns a pool of so many bytes.
func NewPool(bytes int64) *Pool { return &Pool{size: bytes} }

// Lease is one request's part of a pool. It is safe for concurrent use, and a nil Lease grants all.
type Lease struct {
	pool *Pool
	// bytes is guarded by the pool's mutex.
	bytes int64
}

// Lease returns an empty lease, which the caller releases.
func (p *Pool) Lease() *Lease {
	if p == nil {
		return nil
	}
	return &Lease{pool: p}
}

// Grow adds to the lease, or fails with ErrBusy and leaves it as it was.
func (l *Lease) Grow(bytes int64) error {
	if l == nil || bytes <= 0 {
		return nil
	}
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	grown := min(l.bytes+bytes, p.size/2)
	used := p.used + grown - l.bytes
	large := p.large + ifLarge(grown) - ifLarge(l.bytes)
	if used > p.size || large > p.size/4*3 {
		return ErrBusy
	}
	p.used, p.large, l.bytes = used, large, grown
	return nil
}

// Release gives back all that the lease holds.
func (l *Lease) Release() {
	if l == nil {
		return
	}
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used -= l.bytes
	p.large -= ifLarge(l.bytes)
	l.bytes = 0
}

func ifLarge(bytes int64) int64 {
	if bytes > smallBytes {
		return bytes
	}
	return 0
}

type leaseKey struct{}

// Reserve grows the lease of the request that ctx belongs to. Outside a Policy's handler it does nothing.
func Reserve(ctx context.Context, bytes int64) error {
	lease, _ := ctx.Value(leaseKey{}).(*Lease)
	return lease.Grow(bytes)
}
