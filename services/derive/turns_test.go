package derive

import (
	"slices"
	"testing"
	"time"

	"example.com/sluice/internal/table"
)

func TestInputsTakeTurns(t *testing.T) {
	busy, quiet := table.Name{Table: "busy"}, table.Name{Table: "quiet"}
	reader := func(input table.Name, started int64) *slot {
		return &slot{standing: &standing{changed: []table.Name{input}}, started: time.Unix(started, 0)}
	}
	first, second, third, other := reader(busy, 1), reader(busy, 2), reader(busy, 3), reader(quiet, 4)
	for running, want := range [][]*slot{{first, other, second, third}, {other, first, second, third}} {
		ready := []*slot{third, other, first, second}
		if inTurn(ready, map[table.Name]int{busy: running}); !slices.Equal(ready, want) {
			t.Errorf("beside %d of the busy input's, the quiet one's reader is at %d", running, slices.Index(ready, other))
		}
	}
}
