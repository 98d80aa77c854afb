package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

// Share is a member's partitions for a time.
type Share struct {
	// Assigned is false until the group has first answered.
	Assigned   bool
	Partitions []int32
	// Lasts ends when the member has another share.
	Lasts context.Context
}

// assignment turns a group's events into shares. While the group's coordinator is out of reach the share stands, for as
// long as patience: nobody else is given it while that broker is dead.
type assignment struct {
	mu    sync.Mutex
	share Share
	end   context.CancelFunc
	// expiry is set while the coordinator is out of reach.
	expiry *time.Timer
}

func newAssignment() *assignment {
	a := &assignment{}
	a.share.Lasts, a.end = context.WithCancel(context.Background())
	return a
}

func (a *assignment) current() Share {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.share
}

func (a *assignment) gain(partitions []int32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.expiry == nil { // or else the client has joined afresh, and names all that it has
		partitions = slices.Concat(a.share.Partitions, partitions)
	}
	a.set(partitions)
}

func (a *assignment) revoke(partitions []int32) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.expiry == nil {
		a.set(slices.DeleteFunc(slices.Clone(a.share.Partitions), func(p int32) bool { return slices.Contains(partitions, p) }))
	}
}

// OnGroupManageError is called by the client when its session in the group has ended.
func (a *assignment) OnGroupManageError(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	answer, answered := errors.AsType[*kerr.Error](err)
	switch {
	case answered && !answer.Retriable, len(a.share.Partitions) == 0:
		a.set(nil)
	case a.expiry == nil:
		var expiry *time.Timer
		expiry = time.AfterFunc(patience, func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			if a.expiry == expiry {
				a.set(nil)
			}
		})
		a.expiry = expiry
	}
}

func (a *assignment) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.set(nil)
}

// set is called with the lock held.
func (a *assignment) set(partitions []int32) {
	if a.expiry != nil {
		a.expiry.Stop()
		a.expiry = nil
	}
	partitions = slices.Compact(slices.Sorted(slices.Values(partitions)))
	if a.share.Assigned && slices.Equal(partitions, a.share.Partitions) {
		return
	}
	a.end()
	a.share = Share{Assigned: true, Partitions: partitions}
	a.share.Lasts, a.end = context.WithCancel(context.Background())
}
