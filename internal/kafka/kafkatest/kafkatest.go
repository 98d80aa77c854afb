// Package kafkatest gives each test a Kafka of its own, which is gone when the test ends.
package kafkatest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/kafka/embedded"
	"example.com/sluice/internal/testenv"
)

// Each runs test once on the embedded broker and once on Apache Kafka.
func Each(t *testing.T, test func(*testing.T, *kafka.Cluster)) {
	t.Helper()
	t.Run("embedded", func(t *testing.T) { test(t, Embedded(t)) })
	t.Run("apache", func(t *testing.T) { test(t, Real(t)) })
}

// Embedded starts an embedded broker in a temporary folder.
func Embedded(t testing.TB) *kafka.Cluster {
	t.Helper()
	broker, err := embedded.Start(embedded.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := broker.Close(); err != nil {
			t.Error(err)
		}
	})
	return connect(t, kafka.Config{Brokers: []string{broker.Addr()}})
}

// Real connects to the shared Apache Kafka, under a topic prefix that no other test has.
func Real(t testing.TB) *kafka.Cluster {
	t.Helper()
	prefix := testenv.Name(t, "test") + "-"
	cluster := connect(t, kafka.Config{Brokers: testenv.Kafka(t), TopicPrefix: prefix})
	admin := kadm.NewClient(Client(t, cluster))
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		topics, err := admin.ListTopics(ctx)
		if err == nil {
			ours := slices.DeleteFunc(topics.Names(), func(name string) bool { return !strings.HasPrefix(name, prefix) })
			_, err = admin.DeleteTopics(ctx, ours...)
		}
		if err != nil {
			t.Errorf("delete the test's topics: %v", err)
		}
	})
	return cluster
}

// Client returns a client of the cluster that is closed when the test ends.
func Client(t testing.TB, cluster *kafka.Cluster, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := cluster.Client(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

func connect(t testing.TB, config kafka.Config) *kafka.Cluster {
	t.Helper()
	cluster, err := kafka.Connect(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cluster.Close)
	return cluster
}

// Expire removes a partition's records before an offset, as its retention would.
func Expire(t testing.TB, cluster *kafka.Cluster, topic string, partition int32, before int64) {
	t.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset(cluster.Name(topic), partition, before, -1)
	deleted, err := kadm.NewClient(Client(t, cluster)).DeleteRecords(t.Context(), offsets)
	if err == nil {
		err = deleted.Error()
	}
	if err != nil {
		t.Fatal(err)
	}
}

// Delete removes a topic, and waits until the brokers know.
func Delete(t testing.TB, cluster *kafka.Cluster, topic string) {
	t.Helper()
	if _, err := kadm.NewClient(Client(t, cluster)).DeleteTopic(t.Context(), cluster.Name(topic)); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, func() error {
		if _, err := cluster.Extent(t.Context(), topic); !errors.Is(err, kafka.ErrNoTopic) {
			return errors.Join(errors.New("the topic is still there"), err)
		}
		return nil
	})
}
