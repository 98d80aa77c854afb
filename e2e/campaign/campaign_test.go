package campaign

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"
)

func TestServers(t *testing.T) {
	t.Parallel()
	r := startTrial(t, setup{smallDisk: true})
	r.campaign()
	r.conclude()
	t.Run("PlantedBreaches", r.plantBreaches)
}

func TestEmbedded(t *testing.T) {
	t.Parallel()
	r := startTrial(t, setup{embedded: true, smallDisk: true})
	r.campaign()
	r.conclude()
}

// campaign inflicts rounds of overlapping faults. After each, the system has to recover with no help.
func (r *trial) campaign() {
	faults, inflicted, slowest := r.faults(), map[string]int{}, time.Duration(0)
	if *onlyKind != "" {
		if faults[*onlyKind] == nil {
			r.t.Fatalf("the kinds of fault are %q", slices.Sorted(maps.Keys(faults)))
		}
		faults = faultKinds{*onlyKind: faults[*onlyKind]}
	}
	rounds := schedule(seeded(-1), faults, cmp.Or(*faultCount, len(faults)))
	for i, round := range rounds {
		r.t.Logf("%s round %d of %d: %v", time.Now().Format(time.TimeOnly), i+1, len(rounds), round)
		r.inflict(round)
		if r.t.Failed() {
			r.t.FailNow()
		}
		mended := time.Now()
		r.awaitFlow(mended)
		slowest = max(slowest, time.Since(mended))
		for _, s := range round {
			inflicted[s.kind]++
		}
	}
	r.t.Logf("seed %d; the slowest recovery took %v", *seed, slowest.Round(time.Second))
	for _, kind := range slices.Sorted(maps.Keys(inflicted)) {
		r.t.Logf("%4d × %s", inflicted[kind], kind)
	}
	for _, p := range r.processes {
		if exits := p.exits.Load(); exits > 0 {
			r.t.Logf("%s gave up %d times, and was started again", p.name, exits)
		}
	}
}

// inflict returns once all the faults have been mended.
func (r *trial) inflict(round []strike) {
	byTarget := map[string][]strike{}
	for _, s := range round {
		byTarget[s.target] = append(byTarget[s.target], s)
	}
	var group sync.WaitGroup
	began := time.Now()
	for _, strikes := range byTarget {
		group.Go(func() {
			for _, s := range strikes {
				time.Sleep(time.Until(began.Add(s.after)))
				if err := s.inflict(r.t.Context(), s.hold); err != nil {
					r.t.Errorf("%v: %v", s, err)
				}
			}
		})
	}
	group.Wait()
}
