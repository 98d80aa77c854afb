package messages_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	shards "example.com/sluice/client/messages"
	pb "example.com/sluice/client/sluicev1"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/topics"
)

// doomed is the broker that is killed.
const doomed = 3

// The shards, by what they have on that broker.
const (
	nothingThere = iota
	resultsThere
	followerThere
	leaderThere
	onlyCopyThere
	allShards
)

// place creates a topic as an operator would, with the given replicas for each partition. The first leads it.
func place(t *testing.T, cluster *kafka.Cluster, topic string, replicas ...[]int32) {
	t.Helper()
	asked := kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: -1, ReplicationFactor: -1}
	for partition := range replicas {
		// Kafka wants as many replicas of each partition at first.
		asked.ReplicaAssignment = append(asked.ReplicaAssignment,
			kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: replicas[partition][:1]})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = []kmsg.CreateTopicsRequestTopic{asked}
	client := kafkatest.Client(t, cluster)
	testenv.Must(t, kerr.ErrorForCode(testenv.Value(request.RequestWith(t.Context(), client)).Topics[0].ErrorCode))
	var moves kadm.AlterPartitionAssignmentsReq
	for partition, brokers := range replicas {
		moves.Assign(topic, int32(partition), brokers)
	}
	testenv.Must(t, testenv.Value(kadm.NewClient(client).AlterPartitionAssignments(t.Context(), moves)).Error())
	testenv.Eventually(t, func() error {
		found := testenv.Value(kadm.NewClient(client).ListTopics(t.Context(), topic))[topic].Partitions
		for partition, brokers := range replicas {
			if inSync := found[int32(partition)].ISR; len(inSync) != len(brokers) {
				return fmt.Errorf("partition %d of %s is in sync on %v", partition, topic, inSync)
			}
		}
		return nil
	})
}

// doomedGroup returns a Config.Group whose coordinator is on the doomed broker.
func doomedGroup(t *testing.T, cluster *kafka.Cluster) (group string) {
	admin := kadm.NewClient(kafkatest.Client(t, cluster))
	testenv.Eventually(t, func() error {
		for _, group = range []string{"a", "b", "c"} {
			name := topics.MessageLog.Group + group
			if admin.FindGroupCoordinators(t.Context(), name)[name].NodeID == doomed {
				return nil
			}
		}
		return errors.New("no group has its coordinator there")
	})
	return group
}

func channelIn(shard int) int64 {
	for channel := int64(1); ; channel++ {
		if shards.Partition(channel, allShards) == shard {
			return channel
		}
	}
}

func TestWithOneBrokerDeadShardsOnTheOthersAnswerThroughout(t *testing.T) {
	brokers := testenv.PrivateKafka(t, 3, "offsets.topic.num.partitions=3\noffsets.topic.replication.factor=3")
	cluster := testenv.Value(kafka.Connect(kafka.Config{Brokers: brokers.Brokers}))
	t.Cleanup(cluster.Close)
	safe := []int32{1, 2}
	place(t, cluster, topics.MessageLog.Name(), safe, safe, []int32{2, 1, doomed}, []int32{doomed, 1, 2}, []int32{doomed})
	place(t, cluster, topics.MessageResults.Name(), safe, []int32{doomed, 1, 2}, safe, safe, safe)
	// A source has to go on too.
	source := topics.Cuts.Sized(topics.Cuts.Name("shop"), 1, time.Hour)
	place(t, cluster, source.Name, safe)
	cuts := cluster.Journal(source)
	cutter, _, err := cuts.Claim(t.Context())
	testenv.Must(t, err)
	group := doomedGroup(t, cluster)
	s := newSiteOn(t, cluster, false, func(s *site) {
		s.config.Partitions = allShards
		s.config.Retention = topics.MessageLog.Retention
		s.config.Group = group
		s.config.Advertise = "http://127.0.0.1:1"
	})
	written := make([]int, allShards)
	for shard := range allShards {
		s.create(channelIn(shard), "before")
		written[shard]++
	}
	// No call is repeated, so each must be answered.
	write := func(shard int) error {
		_, err := s.CreateMessage(t.Context(), connect.NewRequest(&pb.CreateMessageRequest{ChannelId: channelIn(shard), AuthorId: 7}))
		return err
	}
	read := func(shard int) ([]*pb.Message, error) {
		reply, err := s.ListMessages(t.Context(), connect.NewRequest(&pb.ListMessagesRequest{ChannelId: channelIn(shard), Limit: 1}))
		if err != nil {
			return nil, err
		}
		return reply.Msg.GetMessages(), nil
	}

	brokers.Kill(t)
	// Kafka holds this write until it has given up on the dead replica, and the shard's reads must not wait for it.
	held := make(chan error, 1)
	go func() { held <- write(followerThere) }()
	deadline := time.Now().Add(3 * time.Minute)
	for left := 10; left > 0; time.Sleep(200 * time.Millisecond) {
		for _, shard := range []int{nothingThere, resultsThere} {
			s.must(write(shard))
			written[shard]++
		}
		for _, shard := range []int{nothingThere, resultsThere, followerThere} {
			if page, err := read(shard); len(page) != 1 {
				t.Fatalf("shard %d gives %v, %v", shard, page, err)
			}
		}
		offset := testenv.Value(cutter.Append(t.Context(), []byte("a cut")))
		if last := testenv.Value(cuts.Last(t.Context())); last.Offset != offset {
			t.Fatalf("the last cut is at %d, not %d", last.Offset, offset)
		}
		if up := testenv.Value(kmsg.NewPtrMetadataRequest().RequestWith(t.Context(), s.publisher)).Brokers; len(up) < 3 {
			left--
		}
		if time.Now().After(deadline) {
			t.Fatal("the cluster has not let the broker go")
		}
	}
	if err := <-held; err != nil && connect.CodeOf(err) != connect.CodeDeadlineExceeded {
		t.Errorf("the held write gives %v", err)
	}
	if _, err := read(onlyCopyThere); connect.CodeOf(err) != connect.CodeUnavailable {
		t.Errorf("the shard with no log gives %v", err)
	}
	s.create(channelIn(leaderThere), "under the next leader")
	testenv.Eventually(t, func() error {
		extent := testenv.Value(cluster.Extent(t.Context(), topics.MessageResults.Name()))
		if got := int(extent.End[resultsThere]); got < written[resultsThere] {
			return fmt.Errorf("%d of %d results have arrived", got, written[resultsThere])
		}
		return nil
	})

	// A partition with no leader keeps no other from being claimed.
	s.config.Group = ""
	s.restart()
	s.create(channelIn(nothingThere), "under the next owner")
}
