package bench

import (
	"context"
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
	count := int(math.Round(perSecond * length.Seconds()))
	took := openLoop(b, perSecond, func(i int) bool { return i < count }, call)
	if b.Failed() {
		b.FailNow()
	}
	return took
}

// OpenLoopUntil is OpenLoop until a context ends. It suits any goroutine, and so goes on after a failure.
func OpenLoopUntil(ctx context.Context, b testing.TB, perSecond float64, call func(i int) error) Latencies {
	return openLoop(b, perSecond, func(int) bool { return ctx.Err() == nil }, call)
}

func openLoop(b testing.TB, perSecond float64, more func(i int) bool, call func(i int) error) (took Latencies) {
	var calls sync.WaitGroup
	var failed sync.Once
	var mu sync.Mutex
	began := time.Now()
	for i := 0; more(i); i++ {
		due := began.Add(time.Duration(float64(i) / perSecond * float64(time.Second)))
		time.Sleep(time.Until(due))
		calls.Go(func() {
			if err := call(i); err != nil {
				failed.Do(func() { b.Error(err) })
			}
			latency := time.Since(due)
			mu.Lock()
			defer mu.Unlock()
			took = append(took, latency)
		})
	}
	calls.Wait()
	slices.Sort(took)
	return took
}
