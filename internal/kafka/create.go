package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/sluice/topics"
)

const (
	// durableReplicas lets one broker be down while two hold each acknowledged record.
	durableReplicas = 3
	durableInSync   = 2
)

// create makes a topic unless someone else just has, and waits until it can be used.
func (c *Cluster) create(ctx context.Context, t topics.Topic) (layout, error) {
	err := retry(ctx, func() error { return c.createDurably(ctx, t, false) })
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return layout{}, err
	}
	// The controller answers before the brokers have heard of the topic and lead its partitions.
	var found layout
	err = retry(ctx, func() (err error) {
		if found, err = c.layout(ctx, t.Name); errors.Is(err, ErrNoTopic) {
			return kerr.UnknownTopicOrPartition
		} else if err != nil {
			return err
		}
		_, err = c.listOffsets(ctx, found, latest, readCommitted)
		return err
	})
	return found, err
}

// createDurably makes a topic with the best settings that the cluster allows, or with dryRun only asks if it could.
func (c *Cluster) createDurably(ctx context.Context, t topics.Topic, dryRun bool) error {
	replicas, defaults, err := c.rehearse(ctx, t)
	if err != nil {
		return err
	}
	for _, values := range proposals(t, replicas, defaults) {
		if _, err = c.createWith(ctx, t, replicas, values, dryRun); !refused(err) {
			break
		}
	}
	return err
}

// rehearse returns how many replicas a new topic is to have, and the settings that it would get by default.
// It asks the controller rather than count the brokers that are up, since the number of replicas stays for good.
func (c *Cluster) rehearse(ctx context.Context, t topics.Topic) (replicas int16, defaults settings, err error) {
	const byDefault = -1
	try := func(replicas int16) (kadm.CreateTopicResponse, error) {
		return c.createWith(ctx, t, replicas, nil, true)
	}
	// What is wrong with the default shows again below, if it matters.
	response, err := try(byDefault)
	if replicas = response.ReplicationFactor; err != nil || replicas < durableReplicas {
		for replicas = durableReplicas; ; replicas-- {
			response, err = try(replicas)
			if replicas == 1 || !errors.Is(err, kerr.InvalidReplicationFactor) && !errors.Is(err, kerr.PolicyViolation) {
				break
			}
		}
	}
	defaults = settings{}
	for key, config := range response.Configs {
		defaults[key] = setting{value: config.MaybeValue()}
	}
	return replicas, defaults, err
}

func (c *Cluster) createWith(ctx context.Context, t topics.Topic, replicas int16, values map[string]string, dryRun bool,
) (kadm.CreateTopicResponse, error) {
	configs := map[string]*string{}
	for key, value := range values {
		configs[key] = &value
	}
	create := kadm.NewClient(c.client).CreateTopics
	if dryRun {
		create = kadm.NewClient(c.client).ValidateCreateTopics
	}
	responses, err := create(ctx, t.Partitions, replicas, configs, c.Name(t.Name))
	if err != nil {
		return kadm.CreateTopicResponse{}, err
	}
	response := responses[c.Name(t.Name)]
	return response, explain(response.Err, response.ErrMessage)
}
