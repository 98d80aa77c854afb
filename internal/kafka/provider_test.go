package kafka_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/topics"
)

// mock stands in for a provider. Apache Kafka ships no policy for new topics, and no old release is at hand.
func mock(t *testing.T, options ...kfake.Opt) (*kfake.Cluster, *kafka.Cluster) {
	broker := testenv.Value(kfake.NewCluster(append(options, kfake.NumBrokers(1))...))
	t.Cleanup(broker.Close)
	cluster := testenv.Value(kafka.Connect(kafka.Config{Brokers: broker.ListenAddrs()}))
	t.Cleanup(cluster.Close)
	return broker, cluster
}

// withPolicy refuses a new topic that has a forbidden setting.
func withPolicy(t *testing.T, code *kerr.Error, forbids func(key string, value int) bool) *kafka.Cluster {
	broker, cluster := mock(t)
	broker.ControlKey(kmsg.CreateTopics.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		asked := r.(*kmsg.CreateTopicsRequest).Topics[0]
		for _, config := range asked.Configs {
			if value, _ := strconv.Atoi(*config.Value); forbids(config.Name, value) {
				response := r.ResponseKind().(*kmsg.CreateTopicsResponse)
				response.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: asked.Topic, ErrorCode: code.Code, ErrorMessage: new("not " + config.Name)}}
				return response, nil, true
			}
		}
		return nil, nil, false
	})
	return cluster
}

func noise(size int) []byte {
	value := make([]byte, size)
	_, _ = rand.Read(value) // it never fails
	return value
}

func TestTopicsFitAProvidersCap(t *testing.T) {
	for limit, code := range map[int]*kerr.Error{20 << 20: kerr.PolicyViolation, 8 << 20: kerr.InvalidConfig, 1 << 20: kerr.PolicyViolation} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			cluster := withPolicy(t, code, func(key string, value int) bool {
				return key == "flush.messages" || key == "max.message.bytes" && value > limit
			})
			topic := topics.Topic{Name: "clicks", Partitions: 1, Retention: week}
			must(t, cluster.Ensure(t.Context(), topic))
			largest := cluster.RecordLimit("clicks")
			if largest > limit || largest < limit-4096 {
				t.Fatalf("a record may take %d bytes", largest)
			}
			records := []*kgo.Record{{Value: noise(largest)}, {Value: noise(largest / 2)}, {Value: noise(largest * 2 / 3)}}
			must(t, kafkatest.Client(t, cluster, kgo.DefaultProduceTopic("clicks")).ProduceSync(t.Context(), records...).FirstErr())

			// The topic is still known as Sluice's own.
			topic.Retention = time.Hour
			must(t, cluster.Ensure(t.Context(), topic))
			kafkatest.AwaitSettings(t, cluster, "clicks", settings{"retention.ms": "3600000"})
		})
	}
}

func TestAProviderMayKeepTheSizeToItself(t *testing.T) {
	cluster := withPolicy(t, kerr.PolicyViolation, func(key string, _ int) bool { return key == "max.message.bytes" })
	for range 2 {
		must(t, cluster.Ensure(t.Context(), topics.Cuts.Topic("shop")))
		produce(t, cluster, topics.Cuts.Name("shop"), 0, "a")
	}
	if largest := cluster.RecordLimit(topics.Cuts.Name("shop")); largest > 1<<20 {
		t.Errorf("a record may take %d bytes", largest)
	}
}

func TestAPolicyThatAllowsNoTopicFailsTheCheck(t *testing.T) {
	cluster := withPolicy(t, kerr.PolicyViolation, func(key string, value int) bool { return key == "retention.ms" && value < 0 })
	uses := []kafka.Use{kafka.UseOf(topics.Schemas, topics.Schemas.Topic()), kafka.UseOf(topics.Events, topics.Events.Topic("clicks"))}
	results := testenv.Value(cluster.CheckAccess(t.Context(), uses))
	if len(results) != 1 || results[0].Level != control.Failed {
		t.Fatalf("got %v", results)
	}
	wantFlaws(t, results[0].Detail, "_sluice.schemas cannot be created: not retention.ms")
	if _, err := cluster.Extent(t.Context(), "clicks"); !errors.Is(err, kafka.ErrNoTopic) {
		t.Errorf("after the check, Extent = %v", err)
	}
}

func TestBrokersWithNoTopicIDsAreRefused(t *testing.T) {
	_, cluster := mock(t, kfake.MaxVersions(kversion.V2_7_0()))
	testenv.WantError(t, cluster.Reach(t.Context()), "Kafka 2.8 or later")
	testenv.WantError(t, cluster.Ensure(t.Context(), topics.Schemas.Topic()), "Kafka 2.8 or later")
}
