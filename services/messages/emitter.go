package messages

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// emitter sends a shard's results without holding up its writes. It has one batch under way at a time,
// so that none lands after one that failed: the loader would take the missing ones for repeats.
type emitter struct {
	client  *kgo.Client
	sending sync.WaitGroup
	failure atomic.Pointer[error]
}

func (e *emitter) send(ctx context.Context, records []*kgo.Record) error {
	if err := e.flush(); err != nil {
		return err
	}
	for _, r := range records {
		if e.failure.Load() != nil {
			break
		}
		e.sending.Add(1)
		e.client.Produce(ctx, r, func(r *kgo.Record, err error) {
			if err != nil {
				e.failure.CompareAndSwap(nil, new(fmt.Errorf("write topic %s: %w", r.Topic, err)))
			}
			e.sending.Done()
		})
	}
	return nil
}

func (e *emitter) flush() error {
	if e.sending.Wait(); e.failure.Load() != nil {
		return *e.failure.Load()
	}
	return nil
}
