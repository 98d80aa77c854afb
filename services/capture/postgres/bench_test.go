package postgres_test

import (
	"slices"
	"testing"
	"time"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/services/capture/capturetest"
	"example.com/sluice/services/capture/postgres"
)

// BenchmarkCommitToCut runs pgbench at 500 transactions a second, for a second each time round. It reports the time
// from each commit until Kafka has its changes and the cut that covers them is sent.
func BenchmarkCommitToCut(b *testing.B) {
	const accounts = 10_000
	url := testenv.Postgres(b)
	initPgbench(b, url, accounts)
	rig := capturetest.NewRig(b, kafkatest.Real(b), postgres.Opener(postgres.Config{URL: url}))
	rig.Config.Heartbeat, rig.Config.ChunkRows, rig.Config.Partitions, rig.Config.Logger = 0, 0, 0, nil
	running := rig.Start()
	running.Sync()
	var commits []time.Time
	var delays []time.Duration
	rig.OnChange = func(name string, c change.Change) {
		if name == "pgbench_history" {
			commits = append(commits, c.Committed)
		}
	}
	rig.AtCut = func() error {
		for _, committed := range commits {
			delays = append(delays, rig.Cut.Written.Sub(committed))
		}
		commits = nil
		return nil
	}
	stop := startPgbench(b, url, accounts, 500)
	for b.Loop() {
		time.Sleep(time.Second)
	}
	stop()
	running.Sync()
	running.Stop()
	slices.Sort(delays)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(delays))/b.Elapsed().Seconds(), "commits/s")
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
}
