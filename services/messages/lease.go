package messages

import (
	"errors"
	"time"

	"example.com/sluice/internal/kafka"
)

const (
	// leaseTime is how long after it last saw the end of its log, with no later claim in it, an owner may answer from memory.
	leaseTime     = 2 * time.Second
	renewInterval = leaseTime / 8
)

var processStart = time.Now()

// uptime counts on while the process is frozen, and no setting of the clock moves it.
func uptime() time.Duration { return time.Since(processStart) }

// proven reports whether no other instance can have begun to serve the shard.
func (sh *shard) proven() bool {
	return !sh.replaced.Load() && uptime() < time.Duration(sh.lease.Load()) && sh.seats[sh.partition].serving.Load() == sh
}

// take notes what the watcher has seen of the log.
func (sh *shard) take(p kafka.Progress) {
	// A claim may be among the records that were missed. The next owner finds out what else is.
	_, replaced := errors.AsType[*kafka.GapError](p.Err)
	for _, r := range p.Passed {
		l, err := labelOf(r)
		replaced = replaced || err != nil || l.marker == claimMarker
	}
	if replaced {
		sh.replaced.Store(true)
	}
	if moved := sh.watched.Swap(&p.To).Next != p.To.Next; moved || replaced {
		signal(sh.news)
	}
	// Another publisher's open transaction hides what follows it, which could be a claim, so it keeps the cursor from the end.
	if !p.Whole.IsZero() {
		sh.lease.Store(max(sh.lease.Load(), int64(p.Whole.Sub(processStart)+leaseTime)))
	}
}
