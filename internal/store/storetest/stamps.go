package storetest

import (
	"maps"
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

// stamps returns each row's stamp by the text of its key.
func (s suite) stamps(t store.Table) map[string]int64 {
	stamps := map[string]int64{}
	for row, err := range s.store.Keys(s.Context(), t) {
		s.must(err)
		stamps[table.Struct(row.Key...).String()] = row.Stamp
	}
	return stamps
}

// manyRows reads more rows than fit a page or a request of any back end, with gaps and repeats among them.
func manyRows(s suite) {
	const rows = 2500
	t := s.define(s.counters(10, "n"))
	var writes []store.Write
	var keys []table.Row
	want := map[string]int64{}
	for id := range int64(rows) {
		w := store.Write{Key: ints(id), Values: ints(-id), Stamp: 10 + id, Delete: id%7 == 0}
		if writes, keys = append(writes, w), append(keys, ints(id), ints(id/2)); !w.Delete {
			want[table.Struct(w.Key...).String()] = w.Stamp
		}
	}
	s.apply(t, writes...)
	if got := s.stamps(t); !maps.Equal(got, want) {
		s.Errorf("the scan gave %d keys and their stamps, which are not the %d written", len(got), len(want))
	}
	entities, err := s.store.Get(s.Context(), t, keys)
	s.must(err)
	for i, e := range entities {
		if id := keys[i][0].Int64(); e.Found() == (id%7 == 0) || e.Found() && (e.Stamp != 10+id || e.Values[0].Int64() != -id) {
			s.Fatalf("key %d, at place %d, gave %v", id, i, e)
		}
	}
}
