package kafka

import (
	"context"
	"slices"
	"time"

	"example.com/sluice/internal/drain"
)

// A leader that is cut off from the cluster goes on giving the end of its log, while its successor takes new records. But a
// record is acknowledged only once two replicas have it, and both then know the successor's epoch. So if all replicas but one
// had heard of no later epoch at some time, the leader then had every acknowledged record. The others are its witnesses.

// view is what one broker knew of the topic, no earlier than when it was asked.
type view struct {
	layout layout
	asked  time.Time
}

// witnesses lists the brokers of the partitions whose leaders need any.
func (l layout) witnesses() (brokers []int32) {
	for _, replicas := range l.replicas {
		if len(replicas) > 2 {
			brokers = append(brokers, replicas...)
		}
	}
	return brokers
}

// poll keeps one broker's view fresh until ctx ends.
func (l *Leaders) poll(ctx context.Context, broker int32, interval time.Duration) {
	for ; ctx.Err() == nil; _ = drain.Sleep(ctx, interval) {
		if !slices.Contains(l.layout.Load().witnesses(), broker) {
			continue
		}
		asked := time.Now()
		found, err := l.ask(ctx, l.cluster.client.Broker(int(broker)))
		if err != nil {
			continue // its view grows old, and so counts for less
		}
		l.mu.Lock()
		l.views[broker] = view{found, asked}
		l.mu.Unlock()
	}
}

// witnessed returns the latest time, up to a given one, at which a partition's leader is known to have had no successor.
// That is zero if there is none.
func (l *Leaders) witnessed(under layout, partition int32, upTo time.Time) time.Time {
	needed := len(under.replicas[partition]) - 2
	if needed <= 0 {
		return upTo
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var times []time.Time
	for _, broker := range under.replicas[partition] {
		v := l.views[broker]
		knows := v.layout.id == under.id && int(partition) < len(v.layout.epochs)
		if broker != under.leaders[partition] && knows && v.layout.epochs[partition] <= under.epochs[partition] {
			times = append(times, v.asked)
		}
	}
	if len(times) < needed {
		return time.Time{}
	}
	slices.SortFunc(times, time.Time.Compare)
	return slices.MinFunc([]time.Time{times[len(times)-needed], upTo}, time.Time.Compare)
}
