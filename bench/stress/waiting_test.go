package stress

import (
	"fmt"
	"testing"
	"time"

	"example.com/sluice/bench"
	"example.com/sluice/internal/testenv"
)

// BenchmarkKafkaDownAtStart starts again with no broker. Features must be served meanwhile, and the pipeline is timed once
// the broker is back and the process has caught up.
func BenchmarkKafkaDownAtStart(b *testing.B) {
	s := newSite(b)
	broker := testenv.NewProxy(b, testenv.Kafka(b)[0])
	s.Configure("kafka: {brokers: [%q]}", broker.Address)
	s.start()
	calm := s.timeCalm()
	s.up.Interrupt()
	broker.Close()

	began := time.Now()
	s.up = s.Up()
	s.awaitFeature("beats:n", 0, 1)
	b.ReportMetric(time.Since(began).Seconds(), "work-s")
	testenv.NewProxyAt(b, broker.Address, testenv.Kafka(b)[0])
	s.exec(s.pulse, "UPDATE beats SET n = 1 WHERE id = 0")
	s.awaitFeature("beats:n", 0, 2)
	s.report(calm, s.timeCalm())
}

// BenchmarkIdleTables has a source of 500 tables, of which one takes 50 transactions a second.
func BenchmarkIdleTables(b *testing.B) {
	const perSecond = 50
	s := newSite(b)
	for i := range 499 {
		s.exec(s.shop, fmt.Sprintf("CREATE TABLE t%d (id int PRIMARY KEY, note text); INSERT INTO t%[1]d VALUES (1)", i))
	}
	s.start()
	s.stress(func() {
		sent := bench.OpenLoop(b, perSecond, *length, func(i int) error {
			_, err := s.shop.Exec(b.Context(), "INSERT INTO notes VALUES ($1)", i)
			return err
		})
		s.await("SELECT COUNT(*) FROM shop.notes", fmt.Sprint(len(sent)))
	})
}
