package derive

import (
	"cmp"
	"slices"

	"example.com/sluice/internal/table"
)

// cause is the input whose change a model's next step is for, if there is one.
func (s *slot) cause() table.Name {
	if len(s.changed) == 0 {
		return table.Name{}
	}
	return s.changed[0]
}

// inTurn orders the models that are ready, given the causes of the steps under way. The inputs take turns, so that one with
// hundreds of readers holds up no other's. Among one input's readers, the longest waiting comes first.
func inTurn(ready []*slot, running map[table.Name]int) {
	slices.SortStableFunc(ready, func(a, b *slot) int { return a.started.Compare(b.started) })
	turns := make(map[*slot]int, len(ready))
	for _, s := range ready {
		turns[s] = running[s.cause()]
		running[s.cause()]++
	}
	slices.SortStableFunc(ready, func(a, b *slot) int { return cmp.Compare(turns[a], turns[b]) })
}
