package messages

import (
	"context"
	"fmt"
	"sync"
	"time"

	"example.com/sluice/internal/kafka"
)

// watcher follows the claimed partitions. It renews their leases, and tells the shards of other publishers' records.
// It applies nothing, so a shard that is busy keeps its lease. It looks at each broker in a goroutine of its own, so one
// that is dead or slow holds up only the shards that it leads.
type watcher struct {
	*Service
	leaders *kafka.Leaders
	looks   sync.WaitGroup
	ended   chan look
	// busy has the brokers that a look is under way at, and asked the broker that each shard was last looked for at.
	busy  map[int32]context.CancelFunc
	asked map[*shard]int32
	// told has the last failure that was logged for each broker.
	told map[int32]string
}

// look is one round of requests to a broker, for the shards that it leads.
type look struct {
	broker int32
	shards []*shard
	err    error
}

func (s *Service) watch(ctx context.Context, leaders *kafka.Leaders) {
	w := &watcher{
		Service: s, leaders: leaders, ended: make(chan look),
		busy: map[int32]context.CancelFunc{}, asked: map[*shard]int32{}, told: map[int32]string{},
	}
	defer w.looks.Wait()
	w.looks.Go(func() { w.followLeaders(ctx) })
	ticker := time.NewTicker(renewInterval / 10)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case l := <-w.ended:
			w.finish(l)
		case <-ticker.C:
		}
		w.begin(ctx)
	}
}

func (w *watcher) followLeaders(ctx context.Context) {
	told := ""
	w.leaders.Follow(ctx, renewInterval, func(err error) {
		if err.Error() != told {
			told = err.Error()
			w.Logger.Warn("cannot find the shards' brokers", "error", told, "role", "messages")
		}
	})
}

// begin starts a look at each broker that has none under way. A shard is in one look at a time.
func (w *watcher) begin(ctx context.Context) {
	due := map[int32][]*shard{}
	for i := range w.seats {
		sh := w.seats[i].claimed.Load()
		if sh == nil {
			continue
		}
		leader := w.leaders.Of(sh.partition)
		former, asked := w.asked[sh]
		switch {
		case asked && former != leader:
			w.busy[former]() // it may never answer
		case !asked && w.busy[leader] == nil:
			due[leader] = append(due[leader], sh)
		}
	}
	for broker, shards := range due {
		asking, cancel := context.WithTimeout(ctx, Timeout)
		w.busy[broker] = cancel
		for _, sh := range shards {
			w.asked[sh] = broker
		}
		w.looks.Go(func() {
			l := look{broker, shards, w.renew(asking, broker, shards)}
			select {
			case w.ended <- l:
			case <-ctx.Done():
			}
		})
	}
}

func (w *watcher) finish(l look) {
	w.busy[l.broker]()
	delete(w.busy, l.broker)
	for _, sh := range l.shards {
		delete(w.asked, sh)
	}
	if l.err == nil {
		delete(w.told, l.broker)
	} else if l.err.Error() != w.told[l.broker] {
		w.told[l.broker] = l.err.Error()
		w.Logger.Error("cannot renew a shard's lease", "error", l.err, "role", "messages")
	}
}

// renew returns when the next look is due, with the failure of the first shard that has lost its lease by one.
func (w *watcher) renew(ctx context.Context, broker int32, shards []*shard) (failure error) {
	cursors := make([]kafka.Cursor, len(shards))
	for i, sh := range shards {
		cursors[i] = *sh.watched.Load()
	}
	began := uptime()
	behind := false
	for i, p := range w.leaders.Advance(ctx, broker, cursors) {
		sh := shards[i]
		sh.take(p)
		behind = behind || !p.AtEnd && p.To.Next > cursors[i].Next
		if p.AtEnd && time.Since(p.Whole) > leaseTime {
			p.Err = fmt.Errorf("the partition's other brokers do not confirm that broker %d leads it", broker)
		}
		if failure == nil && p.Err != nil && sh.lease.Load() != 0 && !sh.proven() {
			failure = fmt.Errorf("shard %d: %w", sh.partition, p.Err)
		}
	}
	if !behind { // following every record would cost each write a fetch
		sleep(ctx, renewInterval-(uptime()-began))
	}
	return failure
}
