package kafka

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/sluice/internal/drain"
)

// epochMemory is how long a leader's epoch outranks a lower one. A broker that is cut off from the controller goes on
// naming the former leader, but a cluster that was restored has lower epochs for good.
const epochMemory = 5 * time.Second

// askTimeout bounds a request for the leaders, which a broker that hangs would never answer.
const askTimeout = 3 * time.Second

// Leaders knows which broker leads each partition of a topic, so that a caller can deal with each broker apart from
// the others. It is safe for concurrent use.
type Leaders struct {
	cluster *Cluster // with a client of its own, so that no long scan is in its way
	topic   string
	layout  atomic.Pointer[layout]

	mu sync.Mutex
	// named has when a broker last named each partition's epoch, and views each replica's broker's last answer.
	named map[int32]time.Time
	views map[int32]view
}

// Leaders knows none until Follow has found them. The caller closes it.
func (c *Cluster) Leaders(topic string) (*Leaders, error) {
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	own := *c
	own.client = client
	l := &Leaders{cluster: &own, topic: topic, named: map[int32]time.Time{}, views: map[int32]view{}}
	l.layout.Store(&layout{})
	return l, nil
}

// Close ends the connections.
func (l *Leaders) Close() { l.cluster.Close() }

// Follow asks for the leaders at an interval until ctx ends, and reports each failure to find them. After one, the last
// answer stands.
func (l *Leaders) Follow(ctx context.Context, interval time.Duration, report func(error)) {
	var polls sync.WaitGroup
	defer polls.Wait()
	polled := map[int32]bool{}
	for ctx.Err() == nil {
		found, err := l.ask(ctx, l.cluster.client)
		if err != nil && ctx.Err() == nil {
			report(fmt.Errorf("find the leaders of topic %s: %w", l.cluster.Name(l.topic), err))
		}
		for _, broker := range found.witnesses() {
			if !polled[broker] {
				polled[broker] = true
				polls.Go(func() { l.poll(ctx, broker, interval) })
			}
		}
		_ = drain.Sleep(ctx, interval) // the loop ends with ctx
	}
}

// ask adopts the answer of one broker, or of any.
func (l *Leaders) ask(ctx context.Context, broker kmsg.Requestor) (layout, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	found, err := l.cluster.layoutFrom(ctx, broker, l.topic)
	if err == nil {
		l.adopt(found, time.Now())
	}
	return found, err
}

func (l *Leaders) adopt(found layout, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	found.leaders, found.epochs = slices.Clone(found.leaders), slices.Clone(found.epochs)
	known := l.layout.Load()
	for _, p := range found.partitions() {
		stale := known.id == found.id && int(p) < len(known.epochs) && found.epochs[p] < known.epochs[p]
		if stale && now.Sub(l.named[p]) < epochMemory {
			found.leaders[p] = known.leaders[p]
			found.epochs[p] = known.epochs[p]
			continue
		}
		l.named[p] = now
	}
	l.layout.Store(&found)
}

// Of returns the id of a partition's leader, which is negative if it has none or none is known.
func (l *Leaders) Of(partition int32) int32 { return l.layout.Load().leader(partition) }
