package kafka

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Cursor is a place in one partition, which Leaders.Advance moves on.
type Cursor struct {
	// TopicID is the Extent.ID that the topic must have.
	TopicID   string
	Partition int32
	Next      int64

	mark Mark
	// epoch is that of the leader under which the mark was made or last confirmed.
	epoch int32
}

// Progress is what one Advance did for one cursor.
type Progress struct {
	// To is where the cursor is now, and Passed has the committed records on the way.
	To     Cursor
	Passed []*kgo.Record
	// AtEnd says that it has passed all that the broker had when Advance was called, open transactions included.
	AtEnd bool
	// Whole, if AtEnd, is a time before which the cluster acknowledged no record that it has yet to pass. That is earlier than
	// the call, or zero, if the partition's other brokers have not lately confirmed this one as its leader.
	Whole time.Time
	// Err is a *GapError if records were missed.
	Err error
}

// Advance moves cursors on by at most one fetch, and reports on each in their order. It talks to the given broker only,
// and a fault in one partition does not affect the others. Each cursor is of another partition.
func (l *Leaders) Advance(ctx context.Context, broker int32, cursors []Cursor) []Progress {
	began := time.Now()
	a := advance{client: l.cluster.client, layout: *l.layout.Load(), progress: map[int32]*Progress{}, ends: map[int32]int64{}}
	all := make([]Progress, len(cursors))
	var led []int32
	for i, cursor := range cursors {
		all[i].To = cursor
		a.progress[cursor.Partition] = &all[i]
		switch {
		case broker < 0 || a.layout.leader(cursor.Partition) != broker:
			all[i].Err = kerr.LeaderNotAvailable
		case cursor.TopicID != a.layout.textID():
			all[i].Err = &GapError{Topic: a.layout.name, Partition: cursor.Partition, Recreated: true}
		default:
			led = append(led, cursor.Partition)
		}
	}
	if len(led) > 0 {
		a.listEnds(ctx, broker, led)
		a.fetch(ctx, a.behind(ctx))
	}
	for partition, end := range a.ends {
		p := a.progress[partition]
		p.AtEnd = p.Err == nil && p.To.Next >= end
		if p.AtEnd {
			p.Whole = l.witnessed(a.layout, partition, began)
		}
	}
	return all
}

type advance struct {
	client   *kgo.Client
	layout   layout
	progress map[int32]*Progress
	// ends lacks the partitions whose leader did not give one.
	ends map[int32]int64
}

// listEnds names the leaders' epochs, so that a broker which has not heard of its successor refuses.
func (a *advance) listEnds(ctx context.Context, broker int32, partitions []int32) {
	request := offsetsRequest(a.layout, partitions, latest, readAll)
	for i, partition := range partitions {
		request.Topics[0].Partitions[i].CurrentLeaderEpoch = a.layout.epochs[partition]
	}
	response, err := request.RequestWith(ctx, a.client.Broker(int(broker)))
	if err != nil {
		for _, partition := range partitions {
			a.progress[partition].Err = fmt.Errorf("reach broker %d: %w", broker, err)
		}
		return
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			a.progress[p.Partition].Err = kerr.ErrorForCode(p.ErrorCode)
			if p.ErrorCode == 0 {
				a.ends[p.Partition] = p.Offset
			}
		}
	}
}

// behind returns where to fetch from, once it has seen that the log still leads up to each cursor.
func (a *advance) behind(ctx context.Context) (from []place) {
	for partition, end := range a.ends {
		p := a.progress[partition]
		if end < p.To.Next {
			p.Err = &GapError{Topic: a.layout.name, Partition: partition, Offset: p.To.Next}
			continue
		}
		if epoch := a.layout.epochs[partition]; epoch != p.To.epoch {
			p.Err = confirm(ctx, a.client, a.layout, partition, p.To.mark)
			if p.Err != nil {
				continue
			}
			p.To.epoch = epoch
		}
		if p.To.Next < end {
			from = append(from, place{partition, p.To.Next})
		}
	}
	// A broker fills its reply in the order asked for, so a fixed order would starve the last.
	rand.Shuffle(len(from), func(i, j int) { from[i], from[j] = from[j], from[i] })
	return from
}

func (a *advance) fetch(ctx context.Context, from []place) {
	if len(from) == 0 {
		return
	}
	parts, err := fetch(ctx, a.client, a.layout, from, scanning)
	switch {
	case err != nil && len(from) == 1:
		a.progress[from[0].partition].Err = err
	case err != nil: // the fault may be in one partition
		a.fetch(ctx, from[:len(from)/2])
		a.fetch(ctx, from[len(from)/2:])
	}
	for _, part := range parts {
		p := a.progress[part.partition]
		p.Passed = part.records
		p.To.Next = max(p.To.Next, part.next)
		if len(part.records) > 0 {
			p.To.mark = MarkOf(part.records[len(part.records)-1])
		}
	}
}
