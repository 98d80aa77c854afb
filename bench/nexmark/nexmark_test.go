// Package nexmark measures models over event topics beside Flink SQL, on one Apache Kafka.
package nexmark

import (
	"context"
	"flag"
	"fmt"
	"math"
	"sync"
	"testing"
	"time"

	"example.com/sluice/bench"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

var (
	events   = flag.Int64("events", 20_000_000, "how many events each tool catches up with; a multiple of 100,000")
	steps    = flag.Int("steps", 4, "how many steady rates it tries at least")
	length   = flag.Duration("length", 8*time.Second, "how long it keeps up each")
	withPeer = flag.Bool("flink", true, "whether to run Flink too")
	heap     = flag.String("heap", "10g", "Flink's heap")
)

const maxAge = 2 * time.Second

func TestMain(m *testing.M) { sluicetest.Main(m) }

// summary is what can be seen of a result: its rows and the sum of their checksums, and the sum and the highest value of
// its query's progress.
type summary struct{ rows, digest, sum, max int64 }

// tool keeps a query's result.
type tool interface{ look() summary }

// figures are a tool's on one query. Rates are in events a second, and count those of the topics that it does not read.
type figures struct{ catchUp, steady, stateMB, peakMB float64 }

func (f figures) report(b *testing.B, label string) {
	b.ReportMetric(f.catchUp, label+"-catch-up/s")
	b.ReportMetric(f.steady, label+"-steady/s")
	b.ReportMetric(f.stateMB, label+"-state-MB")
	b.ReportMetric(f.peakMB, label+"-peak-MB")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkNexmark has each tool catch up with the same backlog, compares their results, and then looks for the highest
// rate at which each keeps its result under 2 s old.
func BenchmarkNexmark(b *testing.B) {
	var catchUp, steady, compared float64
	for _, q := range queries {
		b.Run(q.name, func(b *testing.B) {
			ours, theirs := measure(b, q)
			ours.report(b, "sluice")
			if *withPeer {
				theirs.report(b, "flink")
				catchUp += math.Log(ours.catchUp / theirs.catchUp)
				steady += math.Log(ours.steady / theirs.steady)
				compared++
			}
		})
	}
	if compared > 0 {
		fmt.Printf("Sluice over Flink, by geometric mean: %.2f catching up, %.2f steady\n", math.Exp(catchUp/compared), math.Exp(steady/compared))
	}
}

// measure gives each tool topics of its own, so that the events of one's steady rates are no burden to the other.
func measure(b *testing.B, q query) (ours, theirs figures) {
	ours, want := measureSluice(b, q)
	if *withPeer {
		theirs = measureFlink(b, q, want)
	}
	return ours, theirs
}

func backlog(b *testing.B, topics map[string]framedTopic) *stream {
	input := newStream(b, topics)
	input.sendUpTo(*events + round) // the last round closes the windows
	return input
}

func measureSluice(b *testing.B, q query) (ours figures, result summary) {
	s := newSluice(b, q)
	input := backlog(b, s.topics)
	s.start()
	ours.catchUp = float64(*events) / await(q, s, *events).Seconds()
	s.stop()
	result = s.digest()
	state, whole := s.sizes()
	b.ReportMetric(whole, "warehouse-MB")

	s.start()
	ours.steady = steadyRate(q, s, input, ours.catchUp)
	s.stop()
	ours.stateMB, ours.peakMB = state, s.peakMB
	return ours, result
}

func measureFlink(b *testing.B, q query, want summary) (theirs figures) {
	topics := newSluice(b, q).topics
	input := backlog(b, topics)
	f := startFlink(b, q, topics)
	theirs.catchUp = float64(*events) / await(q, f, *events).Seconds()
	testenv.Eventually(b, func() error {
		if got := f.look(); got.rows != want.rows || got.digest != want.digest || got.rows == 0 {
			return fmt.Errorf("the results differ: Sluice has %+v, and Flink %+v", want, got)
		}
		return nil
	})
	theirs.steady = steadyRate(q, f, input, theirs.catchUp)
	theirs.peakMB = bench.MemoryMB(b, f.command.Process.Pid, "VmHWM")
	theirs.stateMB = f.stop()
	return theirs
}

// await returns how long a tool takes to have so many events in its result.
func await(q query, t tool, n int64) time.Duration {
	began := time.Now()
	for q.reached(t.look()) < n/q.grain*q.grain {
		time.Sleep(100 * time.Millisecond)
	}
	return time.Since(began)
}

// steadyRate closes in on the highest rate that a tool keeps up with. It is 0 if that is under 1,000 events a second.
func steadyRate(q query, t tool, input *stream, catchUp float64) (passed float64) {
	rate, failed := 0.6*catchUp, math.Inf(1)
	for step := 0; *steps > 0 && (step < *steps || passed == 0) && rate >= 1000; step++ {
		input.sendUpTo(input.next/round*round + 2*round)
		await(q, t, input.next-round)
		if keepsUp(q, t, input, rate) {
			passed = rate
		} else {
			failed = rate
		}
		switch {
		case passed == 0:
			rate /= 2
		case math.IsInf(failed, 1):
			rate *= 1.4
		default:
			rate = math.Sqrt(passed * failed)
		}
	}
	return passed
}

// keepsUp reports whether the result stays young at a rate. Its age is the time since the first event that would show
// in it, and does not yet, was due to be sent.
func keepsUp(q query, t tool, input *stream, rate float64) bool {
	p := pace{began: time.Now(), first: input.next, perSecond: rate}
	last := (p.first+int64(rate*length.Seconds()))/q.grain*q.grain + q.grain
	ctx, stop := context.WithCancel(context.Background())
	var sender sync.WaitGroup
	defer sender.Wait()
	defer stop()
	sender.Go(func() { input.sendAt(ctx, p, last+round) })
	for ; ; time.Sleep(100 * time.Millisecond) {
		reached := q.reached(t.look())
		if reached >= last {
			return true
		}
		if time.Since(p.due(reached+q.grain)) > maxAge {
			return false
		}
	}
}
