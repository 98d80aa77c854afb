package kafka

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// EmbeddedClusterID is how the embedded broker makes itself known, also to other processes.
const EmbeddedClusterID = "sluice-embedded"

// Topic is what Ensure makes.
type Topic struct {
	Name       string
	Partitions int32
	// Retention is how long records are kept. Zero is for ever.
	Retention time.Duration
	// Compact lets the broker forget all but each key's last record. The embedded broker never
	// does, because a crash while it compacts loses records.
	Compact bool
}

// Ensure creates the topics that are missing, with the brokers' default replication, and brings the
// others' retention, compaction and record size up to date. On return all can be written and read.
// It never changes a topic's number of partitions, which would move keys between them.
func (c *Cluster) Ensure(ctx context.Context, topics ...Topic) error {
	brokers, err := kadm.NewClient(c.client).BrokerMetadata(ctx)
	if err != nil {
		return c.unreachable(err)
	}
	for _, t := range topics {
		t.Compact = t.Compact && brokers.Cluster != EmbeddedClusterID
		if err := c.ensure(ctx, t); err != nil {
			return fmt.Errorf("set up topic %s: %w", c.Name(t.Name), err)
		}
	}
	return nil
}

// legalName is Kafka's rule, which the embedded broker does not enforce.
var legalName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

func (c *Cluster) ensure(ctx context.Context, t Topic) error {
	if name := c.Name(t.Name); !legalName.MatchString(name) || name == "." || name == ".." {
		return errors.New("its name is not one that Kafka allows; use up to 249 letters, digits, dots, hyphens and underscores")
	}
	if t.Partitions < 1 || t.Retention < 0 {
		return fmt.Errorf("it needs at least one partition and no negative retention, not %d and %v", t.Partitions, t.Retention)
	}
	found, err := c.layout(ctx, t.Name)
	if errors.Is(err, ErrNoTopic) {
		found, err = c.create(ctx, t)
	}
	if err != nil {
		return err
	}
	if len(found.leaders) != int(t.Partitions) {
		return fmt.Errorf("it has %d partitions, not %d, and a change would reorder each key's records; ask for %[1]d, or use a new topic",
			len(found.leaders), t.Partitions)
	}
	return retry(ctx, func() error { return c.configure(ctx, t) })
}

func (c *Cluster) create(ctx context.Context, t Topic) (layout, error) {
	const defaultReplication = -1
	created, err := kadm.NewClient(c.client).CreateTopic(ctx, t.Partitions, defaultReplication, t.settings(), c.Name(t.Name))
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return layout{}, explain(err, created.ErrMessage)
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

// configure alters only what differs, so that a topic that is right needs no right to alter it.
func (c *Cluster) configure(ctx context.Context, t Topic) error {
	admin, name := kadm.NewClient(c.client), c.Name(t.Name)
	described, err := admin.DescribeTopicConfigs(ctx, name)
	if err != nil {
		return err
	}
	current, err := described.On(name, func(r *kadm.ResourceConfig) error { return r.Err })
	if err != nil {
		return err
	}
	settings := t.settings()
	var changes []kadm.AlterConfig
	for _, have := range current.Configs {
		if want, ours := settings[have.Key]; ours && *want != have.MaybeValue() {
			changes = append(changes, kadm.AlterConfig{Op: kadm.SetConfig, Name: have.Key, Value: want})
		}
	}
	if len(changes) == 0 {
		return nil
	}
	altered, err := admin.AlterTopicConfigs(ctx, changes, name)
	if err != nil {
		return err
	}
	_, err = altered.On(name, func(r *kadm.AlterConfigsResponse) error { return explain(r.Err, r.ErrMessage) })
	return err
}

func (t Topic) settings() map[string]*string {
	retention, policy := int64(-1), "delete"
	if t.Retention > 0 {
		retention = max(t.Retention.Milliseconds(), 1)
	}
	if t.Compact {
		policy = "compact"
		if t.Retention > 0 {
			policy = "compact,delete"
		}
	}
	settings := map[string]*string{
		"retention.ms":      new(strconv.FormatInt(retention, 10)),
		"cleanup.policy":    &policy,
		"max.message.bytes": new(strconv.Itoa(maxBatchBytes)),
	}
	if t.Retention == 0 {
		settings["retention.bytes"] = new("-1") // the brokers' default may be a limit
	}
	return settings
}

// explain adds the broker's own words to an error code.
func explain(err error, message string) error {
	if err == nil || message == "" {
		return err
	}
	return fmt.Errorf("%s: %w", message, err)
}
