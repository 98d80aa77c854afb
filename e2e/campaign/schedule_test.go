package campaign

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"
)

// strike is a fault with its times, from the start of its round.
type strike struct {
	fault
	after, hold time.Duration
}

func (s strike) String() string { return fmt.Sprintf("%s (%s) for %v", s.kind, s.target, s.hold) }

// shares says how often a kind comes after its first time, where that is not 4. Some have many targets, and others
// keep a whole cluster to themselves for long.
var shares = map[string]int{
	"cut": 12, "stall": 12, "slow": 8, "freeze": 12,
	"restart kafka": 2, "truncate a replica": 2, "partition kafka": 1, "partition a shard": 1, "lose a log's end": 1,
	"restart cassandra": 2, "partition cassandra": 2,
}

// schedule deals faults into rounds. Each kind comes once before any comes again.
func schedule(random *rand.Rand, byKind faultKinds, count int) (rounds [][]strike) {
	between := func(least, most int) time.Duration {
		return time.Duration(least+random.IntN(most-least)) * time.Millisecond
	}
	kinds := slices.Sorted(maps.Keys(byKind))
	var weighted []string
	for _, kind := range kinds {
		weighted = append(weighted, slices.Repeat([]string{kind}, cmp.Or(shares[kind], 4))...)
	}
	var all []strike
	for deck := kinds; len(all) < count; deck = weighted {
		for _, i := range random.Perm(len(deck)) {
			faults := byKind[deck[i]]
			s := strike{faults[random.IntN(len(faults))], 0, between(300, 2000)}
			if random.IntN(4) == 0 { // long enough for another process to take over
				s.hold = between(5000, 10000)
			}
			all = append(all, s)
		}
	}
	// A round has 3 to 80 faults, about one a second.
	for all = all[:count]; len(all) > 0; {
		size := min(3+random.IntN(78), len(all))
		for i := range size {
			all[i].after = between(0, 1000*size)
		}
		slices.SortStableFunc(all[:size], func(a, b strike) int { return cmp.Compare(a.after, b.after) })
		rounds, all = append(rounds, all[:size]), all[size:]
	}
	return rounds
}
