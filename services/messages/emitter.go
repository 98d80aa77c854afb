package messages

import (
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// maxBacklog bounds the bytes of a shard's results that wait for Kafka. Past it, the shard's writes wait too.
const maxBacklog = 4 << 20

// emitter sends a shard's results without holding up its writes, since their partition may be on a broker that is down.
// It has one batch under way at a time, so that none lands after one that failed: the loader would take the missing
// ones for repeats.
type emitter struct {
	// wake tells run of new results, and sent tells the shard that a batch has ended.
	wake, sent chan struct{}

	mu    sync.Mutex
	queue []*kgo.Record
	// backlog is the size of the queue and of the batch under way.
	backlog int
	// queued is the shard's position after the queue's last result. Kafka has all results up to delivered.
	queued, delivered position
	failure           error
}

func newEmitter() *emitter {
	return &emitter{wake: make(chan struct{}, 1), sent: make(chan struct{}, 1)}
}

func sizeOf(records []*kgo.Record) (size int) {
	const overhead = 256 // of a record in memory
	for _, r := range records {
		size += overhead + len(r.Key) + len(r.Value)
	}
	return size
}

// run writes the queue until ctx ends or a write fails.
func (e *emitter) run(ctx context.Context, write func(context.Context, ...*kgo.Record) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-e.wake:
		}
		e.mu.Lock()
		batch, upTo := e.queue, e.queued
		e.queue = nil
		e.mu.Unlock()
		if len(batch) == 0 {
			continue
		}
		err := write(ctx, batch...)
		e.settle(sizeOf(batch), upTo, err)
		if err != nil {
			return
		}
	}
}

func (e *emitter) settle(size int, upTo position, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer signal(e.sent)
	e.failure = err
	if err == nil {
		e.backlog -= size
		e.delivered = upTo
	}
}

// send queues the results that bring the shard to a position. It waits only while the backlog is full.
func (e *emitter) send(ctx context.Context, records []*kgo.Record, upTo position) error {
	if err := e.await(ctx, maxBacklog); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.queue = append(e.queue, records...)
	e.backlog += sizeOf(records)
	e.queued = upTo
	signal(e.wake)
	return nil
}

// safe returns the last position whose results Kafka has, given the shard's own. It is zero if there is none yet.
func (e *emitter) safe(at position) (position, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.backlog == 0 {
		e.delivered = at
	}
	return e.delivered, e.failure
}

// flush returns nil once Kafka has every result.
func (e *emitter) flush(ctx context.Context) error { return e.await(ctx, 0) }

func (e *emitter) await(ctx context.Context, backlog int) error {
	for {
		e.mu.Lock()
		left, failure := e.backlog, e.failure
		e.mu.Unlock()
		if failure != nil || left <= backlog {
			return failure
		}
		select {
		case <-e.sent:
		case <-ctx.Done():
			return fmt.Errorf("wait for Kafka to take the shard's results: %w", ctx.Err())
		}
	}
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
