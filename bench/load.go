package bench

import (
	"math"
	"slices"
	"sync"
	"testing"
	"time"
)

// Latencies are sorted.
type Latencies []time.Duration

// P99 returns the 99th percentile.
func (l Latencies) P99() time.Duration { return l[len(l)*99/100] }

// Report adds the median and the 99th percentile to a benchmark's results.
func (l Latencies) Report(b *testing.B, label string) {
	b.ReportMetric(l[len(l)/2].Seconds()*1000, label+"-p50-ms")
	b.ReportMetric(l.P99().Seconds()*1000, label+"-p99-ms")
	b.ReportMetric(0, "ns/op")
}

// OpenLoop starts calls at a steady rate, however long earlier ones take, and times each from when it was due.
func OpenLoop(b testing.TB, perSecond float64, length time.Duration, call func(i int) error) Latencies {
	b.Helper()
	took := make(Latencies, int(math.Round(perSecond*length.Seconds())))
	var calls sync.WaitGroup
	var failed sync.Once
	began := time.Now()
	for i := range took {
		due := began.Add(time.Duration(float64(i) / perSecond * float64(time.Second)))
		time.Sleep(time.Until(due))
		calls.Go(func() {
			if err := call(i); err != nil {
				failed.Do(func() { b.Error(err) })
			}
			took[i] = time.Since(due)
		})
	}
	if calls.Wait(); b.Failed() {
		b.FailNow()
	}
	slices.Sort(took)
	return took
}
