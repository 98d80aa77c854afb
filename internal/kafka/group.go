package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// SessionTimeout is how long a member that has died keeps its partitions. It is the least that brokers allow by default.
const SessionTimeout = 6 * time.Second

// Member is a process's place in a consumer group, which serves only to share out a topic's partitions.
// It reads no records and commits no offsets. A group does not stop a former owner from working on.
type Member struct {
	client  *kgo.Client
	watcher sync.WaitGroup
	share   *assignment
}

// Join enters a group, and keeps trying while it cannot. The label is the name by which Owners reports the member.
// The caller closes the member.
func (c *Cluster) Join(group, topic, label string, log *slog.Logger) (*Member, error) {
	m := &Member{share: newAssignment()}
	name := c.Name(topic)
	gain := func(_ context.Context, _ *kgo.Client, given map[string][]int32) { m.share.gain(given[name]) }
	revoke := func(_ context.Context, _ *kgo.Client, taken map[string][]int32) { m.share.revoke(taken[name]) }
	// The hook follows a loss, and knows its cause.
	lose := func(context.Context, *kgo.Client, map[string][]int32) {}
	var err error
	m.client, err = c.Client(kgo.ConsumerGroup(c.Name(group)), kgo.ClientID(label), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(SessionTimeout), kgo.HeartbeatInterval(SessionTimeout/12), kgo.RebalanceTimeout(SessionTimeout),
		kgo.OnPartitionsAssigned(gain), kgo.OnPartitionsRevoked(revoke), kgo.OnPartitionsLost(lose), kgo.WithHooks(m.share),
		kgo.ConsumeTopics(name))
	if err != nil {
		return nil, err
	}
	m.client.PauseFetchTopics(name)
	m.watcher.Go(func() {
		for {
			fetches := m.client.PollFetches(context.Background())
			if fetches.IsClientClosed() {
				return
			}
			fetches.EachError(func(_ string, _ int32, err error) {
				log.Warn("trouble in a consumer group", "group", c.Name(group), "error", err)
			})
		}
	})
	return m, nil
}

// Owners returns the label of the member that has each of a topic's partitions. It is empty for one that has
// none, and may be for all while the group rebalances.
func (c *Cluster) Owners(ctx context.Context, group, topic string, partitions int32) ([]string, error) {
	described, err := kadm.NewClient(c.client).DescribeGroups(ctx, c.Name(group))
	if err != nil {
		return nil, fmt.Errorf("describe group %s: %w", c.Name(group), err)
	}
	labels := make([]string, partitions)
	for _, member := range described[c.Name(group)].Members {
		assigned, ok := member.Assigned.AsConsumer()
		if !ok {
			continue
		}
		for _, t := range assigned.Topics {
			for _, partition := range t.Partitions {
				if t.Topic == c.Name(topic) && partition < partitions {
					labels[partition] = member.ClientID
				}
			}
		}
	}
	return labels, nil
}

// Share returns what the member has now.
func (m *Member) Share() Share { return m.share.current() }

// Close leaves the group, so that the others take over at once.
func (m *Member) Close() {
	patient, cancel := context.WithTimeout(context.Background(), SessionTimeout)
	defer cancel()
	_ = m.client.LeaveGroupContext(patient) // the group drops a silent member in any case
	m.client.Close()
	m.watcher.Wait()
	m.share.close()
}
