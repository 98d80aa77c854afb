package messages

import (
	"context"
	"errors"
	"time"

	"example.com/sluice/client/sluicev1"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/coalesce"
)

const (
	// maxQueued bounds the different reads of one channel that wait for their turn in the store, and maxQueueTime that wait.
	maxQueued    = 64
	maxQueueTime = time.Second
)

var (
	errBusy     = errors.New("the channel or the server has too many requests waiting, and this one did nothing; try again shortly")
	errUnproven = errors.New("this instance cannot tell that it still owns the channel's shard")
)

// read answers as of some instant during the call.
func (sh *shard) read(ctx context.Context, channel int64, q question) (found []*sluicev1.Message, err error) {
	sh.shadow(channel, q)
	found, cached := sh.cache.lookUp(sh, channel, q)
	if !cached {
		if found, err = sh.share(ctx, channel, q); err != nil {
			return nil, err
		}
	}
	if !sh.proven() {
		return nil, errUnproven
	}
	return found, nil
}

func (sh *shard) share(ctx context.Context, id int64, q question) ([]*sluicev1.Message, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	c := sh.cache.use(sh, id)
	defer sh.cache.unuse(c)
	answers, err := c.workers.Get(ctx, []question{q}, func(ctx context.Context, _ []question) ([][]*sluicev1.Message, error) {
		c := sh.cache.use(sh, id) // the worker can outlast its callers
		defer sh.cache.unuse(c)
		found, err := sh.work(ctx, c, q)
		return [][]*sluicev1.Message{found}, err
	})
	if errors.Is(err, coalesce.ErrBusy) {
		err = errBusy
	}
	if err != nil {
		return nil, err
	}
	return answers[0], nil
}

// admit waits for the channel's turn and then the instance's. So one channel has only its few places in the common queue.
func (sh *shard) admit(ctx context.Context, c *channel) (leave func(), err error) {
	defer c.queued.Add(-1)
	if c.queued.Add(1) > maxQueued {
		return nil, errBusy
	}
	ctx, cancel := context.WithTimeout(ctx, maxQueueTime)
	defer cancel()
	if c.queries.Acquire(ctx, 1) != nil {
		return nil, errBusy
	}
	if sh.queries.Acquire(ctx, 1) != nil {
		c.queries.Release(1)
		return nil, errBusy
	}
	return func() {
		sh.queries.Release(1)
		c.queries.Release(1)
	}, nil
}

// work reads the store until it can answer.
func (sh *shard) work(ctx context.Context, c *channel, q question) ([]*sluicev1.Message, error) {
	if found, cached := sh.cache.lookUp(sh, c.id, q); cached {
		return found, nil
	}
	leave, err := sh.admit(ctx, c)
	if err != nil {
		return nil, err
	}
	defer leave()
	r := sh.cache.begin(c)
	defer sh.cache.end(c, r)
	var buckets []chat.Bucket
	for listed := false; ; {
		found, missing := sh.cache.resolve(c, r, q)
		if missing.Channel = c.id; missing.Limit == 0 {
			return found, nil
		}
		var stored []chat.Message
		if missing.Low == missing.High {
			stored, err = sh.store.Lookup(ctx, c.id, []int64{missing.Low})
		} else {
			if !listed {
				buckets, err = sh.store.Buckets(ctx, c.id)
			}
			if listed = true; err == nil {
				stored, err = scan(ctx, sh.store, missing, buckets)
			}
		}
		if err != nil {
			return nil, err
		}
		r.pages = append(r.pages, pageOf(missing, stored))
	}
}
