package kafka

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrNoTopic means that a topic does not exist.
var ErrNoTopic = errors.New("the topic does not exist")

// Extent is what a topic holds. Start and End are indexed by partition.
type Extent struct {
	// ID differs between a topic and one that is later created under its name.
	ID string
	// Start is the first offset that has not expired.
	Start []int64
	// End is the offset after the last that can be read, which stops short of any open transaction.
	End []int64
}

// OffsetAt returns a partition's offset from a list such as Extent.End. Partitions that were added since begin at 0.
func OffsetAt(offsets []int64, partition int) int64 {
	if partition < len(offsets) {
		return offsets[partition]
	}
	return 0
}

// Extent asks the brokers, never a cache, what a topic holds. A missing topic is ErrNoTopic.
func (c *Cluster) Extent(ctx context.Context, topic string) (Extent, error) {
	return c.extent(ctx, topic, layout.partitions)
}

// PartitionExtent is Extent for one partition, and needs no other's leader. It leaves their offsets at 0.
func (c *Cluster) PartitionExtent(ctx context.Context, topic string, partition int32) (Extent, error) {
	return c.extent(ctx, topic, func(layout) []int32 { return []int32{partition} })
}

func (c *Cluster) extent(ctx context.Context, topic string, choose func(layout) []int32) (Extent, error) {
	var extent Extent
	err := retry(ctx, func() error {
		found, err := c.layout(ctx, topic)
		if err != nil {
			return err
		}
		extent.ID = found.textID()
		partitions := choose(found)
		if extent.Start, err = listSomeOffsets(ctx, c.client, found, partitions, earliest, readCommitted); err != nil {
			return err
		}
		extent.End, err = listSomeOffsets(ctx, c.client, found, partitions, latest, readCommitted)
		return err
	})
	if err != nil {
		return Extent{}, fmt.Errorf("list the offsets of topic %s: %w", c.Name(topic), err)
	}
	return extent, nil
}

// Written returns where a topic's partitions end, counting the records of open transactions too.
func (c *Cluster) Written(ctx context.Context, topic string) (end []int64, err error) {
	err = retry(ctx, func() error {
		found, err := c.layout(ctx, topic)
		if err == nil {
			end, err = c.listOffsets(ctx, found, latest, readAll)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("list the offsets of topic %s: %w", c.Name(topic), err)
	}
	return end, nil
}

// layout says where a topic's partitions are.
type layout struct {
	name     string // with the prefix
	id       [16]byte
	leaders  []int32   // by partition; negative during an election
	epochs   []int32   // of the leaders; -1 where the brokers have none
	replicas [][]int32 // the brokers that keep each partition
}

func (l layout) textID() string { return hex.EncodeToString(l.id[:]) }

func (l layout) partitions() []int32 {
	all := make([]int32, len(l.leaders))
	for partition := range all {
		all[partition] = int32(partition)
	}
	return all
}

// fewestReplicas counts those of the partition that has fewest.
func (l layout) fewestReplicas() int {
	fewest := 0
	for i, replicas := range l.replicas {
		if i == 0 || len(replicas) < fewest {
			fewest = len(replicas)
		}
	}
	return fewest
}

func (l layout) leader(partition int32) int32 {
	if int(partition) >= len(l.leaders) {
		return -1
	}
	return l.leaders[partition]
}

func (c *Cluster) layout(ctx context.Context, topic string) (layout, error) {
	return c.layoutFrom(ctx, c.client, topic)
}

// layoutFrom asks one broker, or any.
func (c *Cluster) layoutFrom(ctx context.Context, broker kmsg.Requestor, topic string) (layout, error) {
	found := layout{name: c.Name(topic)}
	response, err := c.metadata(ctx, broker, false, found.name)
	if err != nil {
		return layout{}, err
	}
	if len(response.Topics) == 0 || response.Topics[0].ErrorCode == kerr.UnknownTopicOrPartition.Code {
		return layout{}, ErrNoTopic
	}
	t := response.Topics[0]
	found.id, found.leaders = t.TopicID, make([]int32, len(t.Partitions))
	found.epochs, found.replicas = make([]int32, len(t.Partitions)), make([][]int32, len(t.Partitions))
	for _, p := range t.Partitions {
		found.leaders[p.Partition], found.epochs[p.Partition], found.replicas[p.Partition] = p.Leader, p.LeaderEpoch, p.Replicas
	}
	return found, kerr.ErrorForCode(t.ErrorCode)
}
