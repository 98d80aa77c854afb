// Package stress puts one process under a cap on memory, gives it hard work, and times a small pipeline beside that.
package stress

import (
	"context"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"example.com/sluice/bench"
	"example.com/sluice/client"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

var (
	capBytes = flag.Int64("cap", 2e9, "the cap on the process's memory, in bytes")
	length   = flag.Duration("length", 10*time.Second, "how long the calm is timed, and the least that each case is")
)

func TestMain(m *testing.M) { sluicetest.Main(m) }

// site is a project with two sources. The pipeline that is timed reads pulse, and a case fills shop.
type site struct {
	*testing.B
	*sluicetest.Project
	up          *sluicetest.Process
	pulse, shop *pgxpool.Pool
	beats       int
}

func newSite(b *testing.B) *site {
	s := &site{B: b, Project: sluicetest.New(b, nil)}
	s.Launcher = capped(b, *capBytes)
	s.pulse, s.shop = database(b), database(b)
	s.exec(s.pulse, "CREATE TABLE beats (id bigint PRIMARY KEY, n bigint)")
	s.exec(s.shop, "CREATE TABLE notes (id bigint PRIMARY KEY)")
	s.Configure("sources: {pulse: {url: %q}, shop: {url: %q}}", s.pulse.Config().ConnString(), s.shop.Config().ConnString())
	s.Write("models/core/beats.yaml", "merge_key: id\nexport: {key: id}\nquery: SELECT id, n + 1 AS n FROM pulse.beats")
	return s
}

func database(b *testing.B) *pgxpool.Pool {
	pool, err := pgxpool.New(b.Context(), testenv.Postgres(b))
	testenv.Must(b, err)
	b.Cleanup(pool.Close)
	return pool
}

func (s *site) exec(db *pgxpool.Pool, statements string) {
	s.Helper()
	_, err := db.Exec(s.Context(), statements)
	testenv.Must(s, err)
}

// start loads what waits, and then runs the process that is watched.
func (s *site) start() {
	s.Project.Run("up", "--until-idle")
	s.up = s.Up()
}

// await waits until a query gives some lines, while the process lives.
func (s *site) await(query string, want ...string) {
	s.Helper()
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(time.Second) {
		s.up.MustBeRunning()
		err := s.Prints([]string{"query", query}, want...)
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			s.Fatal(err)
		}
	}
}

const beatsPerSecond = 20

// timeBeats follows new rows from PostgreSQL through a model until they are served, for the least time and until done is closed.
func (s *site) timeBeats(least time.Duration, done <-chan struct{}) bench.Latencies {
	server, err := client.New(s.up.URL())
	testenv.Must(s, err)
	over, stop := context.WithCancel(context.Background())
	go func() {
		time.Sleep(least)
		<-done
		stop()
	}()
	first := s.beats
	took := bench.OpenLoopUntil(over, s, beatsPerSecond, func(i int) error {
		if _, err := s.pulse.Exec(s.Context(), "INSERT INTO beats VALUES ($1, 0)", first+i); err != nil {
			return err
		}
		return awaitServed(s.Context(), server, first+i)
	})
	s.beats += len(took)
	return took
}

func awaitServed(ctx context.Context, server *client.Client, id int) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for began := time.Now(); ; time.Sleep(10*time.Millisecond + time.Since(began)/10) {
		found, err := server.GetFeatures(ctx, client.Entities{"id": {id}}, "beats:n")
		if err != nil {
			return fmt.Errorf("read beat %d: %w", id, err)
		}
		if found["beats:n"][0].Status == client.FeaturePresent {
			return nil
		}
	}
}

// stress times the pipeline in calm, and then beside some work, which checks its own outcome.
func (s *site) stress(work func()) {
	calm := s.timeCalm()
	done, timed := make(chan struct{}), make(chan bench.Latencies, 1)
	go func() {
		defer close(timed)
		timed <- s.timeBeats(*length, done)
	}()
	began := time.Now()
	func() {
		defer close(done)
		work()
	}()
	s.ReportMetric(time.Since(began).Seconds(), "work-s")
	s.report(calm, <-timed)
}

func (s *site) timeCalm() bench.Latencies {
	done := make(chan struct{})
	close(done)
	s.timeBeats(2*time.Second, done)
	return s.timeBeats(*length, done)
}

func (s *site) report(calm, stressed bench.Latencies) {
	s.up.MustBeRunning()
	if s.Failed() {
		s.FailNow()
	}
	calm.Report(s.B, "calm")
	stressed.Report(s.B, "stressed")
	s.ReportMetric(float64(stressed.P99())/float64(calm.P99()), "p99-ratio")
	s.ReportMetric(bench.MemoryMB(s, s.up.PID(), "VmHWM"), "peak-MB")
}
