package campaign

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"
)

// trial is a system under traffic, with the checker watching.
type trial struct {
	*system
	t        testing.TB
	checker  checker
	bank     *bank
	clicks   *clicks
	visits   *visits
	poison   *poison
	crowd    crowd
	chat     []*channel
	features []*featureReader

	endTraffic, endWatch func()
}

// seeded gives each user of the seed numbers of its own, so that none depends on another's pace.
func seeded(stream int64) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(stream))) }

// background runs tasks until the test ends or stop is called, which waits for them.
func background(t testing.TB, tasks ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	for _, task := range tasks {
		group.Go(func() { task(ctx) })
	}
	stop = func() {
		cancel()
		group.Wait()
	}
	t.Cleanup(stop)
	return stop
}

// startTrial returns once traffic flows through every part.
func startTrial(t testing.TB, setup setup) *trial {
	s := newSystem(t, setup)
	r := &trial{system: s, t: t, bank: newBank(s, seeded(0)), clicks: &clicks{system: s}}
	r.visits, r.crowd = &visits{system: s, unserved: map[int64]bool{}}, newCrowd(s)
	r.poison = &poison{bank: r.bank, records: map[string]bool{}}
	watch := func(name string, interval time.Duration, look look) {
		r.checker.probes = append(r.checker.probes, &probe{name: name, interval: interval, look: look})
	}
	writers := []func(context.Context){r.writer(100*time.Millisecond, r.bank.step), r.writer(400*time.Millisecond, r.clicks.step)}
	writers = append(writers, r.writer(time.Second, r.visits.step))
	if s.keep == 0 { // its channels grow
		writers = append(writers, r.crowd.players()...)
	}
	for id := int64(1); id <= channels; id++ {
		// No message has the author 0.
		c := &channel{system: s, id: id, random: seeded(id), verdicts: &r.checker.verdicts, record: []message{{0, deleted, deleted}}, live: map[int64]stage{}}
		r.chat, writers = append(r.chat, c), append(writers, r.writer(time.Second, c.step))
		watch(fmt.Sprint("channel ", id), 700*time.Millisecond, c.look)
	}
	for _, export := range exports {
		reader := newFeatureReader(r.bank, export)
		r.features = append(r.features, reader)
		watch("the export "+export, 500*time.Millisecond, reader.look)
	}
	watch("the source and its models", 500*time.Millisecond, r.bank.look)
	watch("events.clicks", 1500*time.Millisecond, r.clicks.look)
	watch("events.messages", 1500*time.Millisecond, lookAtMessagesTable(s, r.chat))
	watch("events.visits", 1500*time.Millisecond, r.visits.look)
	watch("the crowd's channels", time.Second, r.crowd.look)
	watch("the dead letters", 1500*time.Millisecond, r.poison.look)
	began := time.Now()
	r.endWatch, r.endTraffic = background(t, r.checker.watch), background(t, writers...)
	r.awaitFlow(began)
	return r
}

// writer repeats a step. The end of the traffic does not interrupt one, so that its outcome is known.
func (r *trial) writer(interval time.Duration, step func(context.Context) error) func(context.Context) {
	return func(ctx context.Context) {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for ; ctx.Err() == nil; <-ticker.C {
			if err := step(r.t.Context()); err != nil && ctx.Err() == nil {
				r.t.Errorf("a write kept failing: %v", err)
				return
			}
		}
	}
}

// awaitFlow waits until writes that were sent after a time have reached every part. It ends the test at a breach.
func (r *trial) awaitFlow(since time.Time) {
	r.t.Helper()
	told := since
	err := persist(r.t.Context(), func() error {
		must(r.t, r.checker.err())
		err := r.checker.flowing(since)
		if err != nil && time.Since(told) > time.Minute {
			told = time.Now()
			r.t.Logf("%s still waiting:\n%v", told.Format(time.TimeOnly), err)
		}
		return err
	})
	if err != nil {
		r.t.Fatalf("after %v the system has not recovered:\n%v", patience, err)
	}
}

// conclude ends the traffic, and waits until the whole system agrees with the whole record.
func (r *trial) conclude() {
	r.t.Helper()
	r.endTraffic()
	must(r.t, persist(r.t.Context(), func() error {
		must(r.t, r.checker.err())
		v, err := r.checker.audit(r.t.Context())
		if err != nil {
			return err
		}
		return v.err()
	}))
	r.endWatch()
	must(r.t, r.checker.err())

	var acknowledged, messages int
	for _, c := range r.clicks.record {
		if c.acknowledged {
			acknowledged++
		}
	}
	for _, c := range r.chat {
		messages += len(c.record) - 1
	}
	r.t.Logf("acknowledged: %d transactions, %d of %d events, %d messages", r.bank.last(), acknowledged, len(r.clicks.record), messages)
	r.t.Logf("%d people were erased, and %d calls to the crowd's channels were linearizable", r.visits.erased, r.crowd.answered())
	r.checkMethods()
	for g := exactlyOnce; g <= erasedStaysErased; g++ {
		if r.t.Logf("%v held in %d comparisons", g, r.checker.compared[g]); r.checker.compared[g] == 0 {
			r.t.Errorf("%v was never put to the test", g)
		}
	}
}

// checkMethods wants the models to have run from signed changes.
func (r *trial) checkMethods() {
	for _, model := range []string{"core.positions", "derived.branches", "derived.recent", "derived.visitors"} {
		runs, err := queryValue[int](r.t.Context(), r.system, fmt.Sprintf(
			"SELECT COUNT(*) FROM meta.runs WHERE model = '%s' AND status = 'succeeded' AND method LIKE '%%sums%%'", model))
		must(r.t, err)
		r.t.Logf("%s ran %d times by sums", model, runs)
		if runs == 0 {
			r.t.Errorf("%s never ran by sums", model)
		}
	}
}
