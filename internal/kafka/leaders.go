package kafka

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// epochMemory is how long a leader's epoch outranks a lower one. A broker that is cut off from the controller goes on
// naming the former leader, but a cluster that was restored has lower epochs for good.
const epochMemory = 5 * time.Second

// Leaders knows which broker leads each partition of a topic, so that a caller can deal with each broker apart from
// the others. Refresh is for one goroutine, and the other methods are safe for concurrent use.
type Leaders struct {
	cluster *Cluster // with a client of its own, so that no long scan is in its way
	topic   string
	layout  atomic.Pointer[layout]
	// named has when a broker last named each partition's epoch.
	named map[int32]time.Time
}

// Leaders knows none until the first Refresh. The caller closes it.
func (c *Cluster) Leaders(topic string) (*Leaders, error) {
	client, err := c.Client()
	if err != nil {
		return nil, err
	}
	view := *c
	view.client = client
	l := &Leaders{cluster: &view, topic: topic, named: map[int32]time.Time{}}
	l.layout.Store(&layout{})
	return l, nil
}

// Close ends the connections.
func (l *Leaders) Close() { l.cluster.Close() }

// Refresh asks one broker, each time the next. After an error the last answer stands.
func (l *Leaders) Refresh(ctx context.Context) error {
	found, err := l.cluster.layout(ctx, l.topic)
	if err != nil {
		return fmt.Errorf("find the leaders of topic %s: %w", l.cluster.Name(l.topic), err)
	}
	l.adopt(found, time.Now())
	return nil
}

func (l *Leaders) adopt(found layout, now time.Time) {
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
