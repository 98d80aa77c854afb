package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The protocol's names for a partition's ends, and for which records are read.
const (
	earliest      = -2
	latest        = -1
	readAll       = 0
	readCommitted = 1
)

func (c *Cluster) listOffsets(ctx context.Context, l layout, which int64, isolation int8) ([]int64, error) {
	return listSomeOffsets(ctx, c.client, l, l.partitions(), which, isolation)
}

// listSomeOffsets leaves the other partitions' offsets at 0.
func listSomeOffsets(ctx context.Context, client *kgo.Client, l layout, partitions []int32, which int64, isolation int8) ([]int64, error) {
	response, err := offsetsRequest(l, partitions, which, isolation).RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	offsets := make([]int64, len(l.leaders))
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, err
			}
			offsets[p.Partition] = p.Offset
		}
	}
	return offsets, nil
}

func offsetsRequest(l layout, partitions []int32, which int64, isolation int8) *kmsg.ListOffsetsRequest {
	asked := kmsg.ListOffsetsRequestTopic{Topic: l.name}
	for _, partition := range partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition = partition
		p.Timestamp = which
		asked.Partitions = append(asked.Partitions, p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = isolation
	request.Topics = []kmsg.ListOffsetsRequestTopic{asked}
	return request
}
