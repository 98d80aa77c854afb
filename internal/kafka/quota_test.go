package kafka_test

import (
	"context"
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/topics"
)

func TestAQuotaIsNoGap(t *testing.T) {
	cluster := kafkatest.Real(t)
	must(t, cluster.Ensure(t.Context(), topics.Topic{Name: "clicks", Partitions: 1}))
	client := kafkatest.Client(t, cluster)
	must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: cluster.Name("clicks"), Value: noise(220_000)}).FirstErr())

	// The quota is for a client id of this test's own. The record is more than it allows in the broker's ten seconds.
	id := testenv.Name(t, "throttled")
	setQuota := func(ctx context.Context, remove bool) {
		altered, err := kadm.NewClient(client).AlterClientQuotas(ctx, []kadm.AlterClientQuotaEntry{{
			Entity: kadm.ClientQuotaEntity{{Type: "client-id", Name: &id}},
			Ops:    []kadm.AlterClientQuotaOp{{Key: "consumer_byte_rate", Value: 19_000, Remove: remove}},
		}})
		must(t, err)
		must(t, altered[0].Err)
	}
	setQuota(t.Context(), false)
	t.Cleanup(func() { setQuota(context.Background(), true) })
	throttled := cluster.Through(kafkatest.Client(t, cluster, kgo.ClientID(id)))
	span := kafka.Span{Topic: "clicks", To: 1}
	var err error
	testenv.Eventually(t, func() error {
		if err = throttled.FetchOnce(t.Context(), span); err == nil {
			return errors.New("the quota is not in force yet")
		}
		return nil
	})
	if _, gap := errors.AsType[*kafka.GapError](err); gap {
		t.Errorf("got a gap: %v", err)
	}
	testenv.WantError(t, err, "as under a quota")

	span.From, span.To = 1, 2
	if _, gap := errors.AsType[*kafka.GapError](cluster.FetchOnce(t.Context(), span)); !gap {
		t.Error("an offset past the log's end is no gap")
	}
}
