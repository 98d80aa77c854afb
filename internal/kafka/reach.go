package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// errNoTopicIDs refuses a cluster on which old offsets would be applied to a new topic of the same name.
var errNoTopicIDs = errors.New("the brokers give topics no ids, so one that was created anew would go unnoticed; " +
	"use Apache Kafka 2.8 or later, or another broker that has topic ids")

// firstWithTopicIDs is a version of the Metadata request.
const firstWithTopicIDs = 10

// Reach sees that a broker answers, and is recent enough. It needs no ACL.
func (c *Cluster) Reach(ctx context.Context) error {
	_, err := c.brokers(ctx)
	return err
}

// brokers lists those that are up.
func (c *Cluster) brokers(ctx context.Context) ([]kmsg.MetadataResponseBroker, error) {
	response, err := c.metadata(ctx, c.client, false)
	if err != nil {
		return nil, err
	}
	return response.Brokers, nil
}

// metadata asks a broker, never a cache, about the topics with these whole names.
func (c *Cluster) metadata(
	ctx context.Context, broker kmsg.Requestor, withOperations bool, names ...string,
) (*kmsg.MetadataResponse, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.IncludeTopicAuthorizedOperations = withOperations
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, broker)
	if err != nil {
		return nil, c.unreachable(err)
	}
	if response.Version < firstWithTopicIDs {
		return nil, errNoTopicIDs
	}
	for _, t := range response.Topics {
		if t.ErrorCode == 0 && t.TopicID == [16]byte{} {
			return nil, errNoTopicIDs
		}
	}
	return response, nil
}
