package storetest

import (
	"math/rand/v2"
	"slices"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

// anyOrder gives each key a random history, and applies all of them shuffled and repeated.
func anyOrder(s suite) {
	const keys, steps = 40, 6
	t := s.define(s.counters(1, "a", "b"))
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // seeded, so that a failure repeats
	var writes []store.Write
	last := make([]store.Entity, keys)
	for id := range int64(keys) {
		for stamp := int64(1); stamp <= steps; stamp++ {
			w := store.Write{Key: ints(id), Values: ints(random.Int64(), random.Int64()), Stamp: stamp}
			if random.IntN(2) == 0 {
				w.Values[random.IntN(2)] = table.Null
			}
			writes, last[id] = append(writes, w), store.Entity{Values: w.Values, Stamp: stamp}
			if random.IntN(3) == 0 {
				writes, last[id] = append(writes, store.Write{Key: w.Key, Delete: true, Stamp: stamp}), store.Entity{}
			}
		}
	}
	for range 2 {
		random.Shuffle(len(writes), func(i, j int) { writes[i], writes[j] = writes[j], writes[i] })
		for batch := range slices.Chunk(writes, 70) {
			s.apply(t, batch...)
		}
		for id, want := range last {
			s.expect(t, ints(int64(id)), want.Stamp, want.Values)
		}
	}
}

func sweep(s suite) {
	const stale = 2500 // more than a page of any back end
	t := s.define(s.counters(10, "n"))
	var old []store.Write
	var keys []table.Row
	for id := range int64(stale + 2) {
		old, keys = append(old, store.Write{Key: ints(id), Values: ints(0), Stamp: 10}), append(keys, ints(id))
	}
	s.apply(t, old...)
	t = s.define(s.counters(20, "n"))
	s.apply(t, store.Write{Key: ints(0), Values: ints(1), Stamp: 20}, store.Write{Key: ints(1), Values: ints(2), Stamp: 21})
	for _, want := range []int64{stale, 0} {
		swept, err := s.store.Sweep(s.Context(), t)
		s.must(err)
		if swept != want {
			s.Errorf("swept %d rows, want %d", swept, want)
		}
		s.apply(t, old[:100]...) // a replay brings nothing back
	}
	entities, err := s.store.Get(s.Context(), t, keys)
	s.must(err)
	if i := slices.IndexFunc(entities[2:], store.Entity.Found); i >= 0 {
		s.Errorf("row %d outlived the sweep", i+2)
	}
	s.expect(t, ints(0), 20, ints(1))
	s.expect(t, ints(1), 21, ints(2))
	s.apply(t, store.Write{Key: ints(2), Values: ints(3), Stamp: 21})
	s.expect(t, ints(2), 21, ints(3))
}
