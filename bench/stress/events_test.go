package stress

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/bench"
	"example.com/sluice/internal/testenv"
)

// BenchmarkOldEvents gives a cumulative model of one-minute windows an event from 1970, and one from the year 1.
func BenchmarkOldEvents(b *testing.B) {
	s := newSite(b)
	s.Write("topics/clicks.yaml", "schema: click.avsc")
	s.Write("schemas/click.avsc", `{"type": "record", "name": "Click", "fields": [{"name": "ts", "type": {"type": "long", "logicalType": "timestamp-micros"}}]}`)
	s.Write("models/core/total.yaml", `strategy: append
schedule: "* * * * *"
lateness: 1h
query: SELECT @window_end AS ends, COUNT(*) AS clicks FROM events.clicks WHERE ts < @window_end`)
	publish := func(at time.Time) {
		s.Write("clicks.jsonl", fmt.Sprintf(`{"ts": %q}`, at.Format(time.RFC3339)))
		s.Project.Run("publish", "clicks", "clicks.jsonl")
	}
	publish(time.Now().Add(-time.Hour))
	s.start()
	s.stress(func() {
		publish(time.Unix(0, 0))
		publish(time.Time{})
		s.await("SELECT clicks FROM core.total ORDER BY ends DESC LIMIT 1", "3")
	})
}

// BenchmarkLongLog starts again with 3 GB in 200 partitions of the embedded broker.
func BenchmarkLongLog(b *testing.B) {
	const partitions, records = 200, 30_000
	s := newSite(b)
	broker := "127.0.0.1:" + testenv.FreePort(b)
	s.Configure("kafka: {listen: %q}", broker)
	s.start()
	calm := s.timeCalm()
	producer := testenv.Value(kgo.NewClient(kgo.SeedBrokers(broker), kgo.DefaultProduceTopic("long"), kgo.MaxBufferedBytes(16<<20),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression())))
	defer producer.Close()
	admin := kadm.NewClient(producer)
	testenv.Value(admin.CreateTopic(b.Context(), partitions, 1, nil, "long"))
	value := make([]byte, 100_000)
	rand.Read(value)
	for range records {
		producer.Produce(b.Context(), &kgo.Record{Value: value}, nil)
	}
	testenv.Must(b, producer.Flush(b.Context()))
	s.up.Interrupt()

	began := time.Now()
	s.up = s.Up()
	b.ReportMetric(time.Since(began).Seconds(), "work-s")
	s.report(calm, s.timeCalm())
	b.ReportMetric(bench.MemoryMB(b, s.up.PID(), "RssAnon"), "private-MB")
	var kept int64
	testenv.Value(admin.ListEndOffsets(b.Context(), "long")).Each(func(end kadm.ListedOffset) { kept += end.Offset })
	if kept != records {
		b.Errorf("the log has %d of %d records", kept, records)
	}
}
