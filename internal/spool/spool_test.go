package spool

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"example.com/sluice/internal/table"
)

const count = 3000

func numbered(n int) table.Row {
	size := 1000
	if n%1000 == 7 {
		size = 3 * blockBytes
	}
	nested := table.Array(table.Struct(table.Null, table.Interval(1, -2, 3)), table.Array())
	return table.Row{table.Int64(int64(-n)), table.String(strings.Repeat("x", size)), table.Float64(0.5), nested}
}

func TestRows(t *testing.T) {
	failure := errors.New("the source failed")
	dir := t.TempDir()
	for name, c := range map[string]struct {
		limits           Limits
		pause            time.Duration
		fails, want      error
		endsDuringAPause bool
	}{
		"runs ahead":       {limits: Limits{dir, 1 << 30, time.Minute}, pause: time.Hour, endsDuringAPause: true},
		"fails at its end": {limits: Limits{dir, 1 << 30, time.Minute}, fails: failure, want: failure, pause: 1, endsDuringAPause: true},
		"waits when full":  {limits: Limits{dir, 1 << 20, time.Minute}, pause: time.Second},
		"has no disk":      {limits: Limits{filepath.Join(dir, "missing"), 1 << 30, time.Minute}, pause: time.Second},
		"gives up":         {limits: Limits{dir, 1 << 20, time.Minute}, pause: time.Hour, want: ErrStalled, endsDuringAPause: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ended := make(chan bool, 1)
				source := func(_ context.Context, emit func(table.Row) error) (err error) {
					for n := 0; n < count && err == nil; n++ {
						err = emit(numbered(n))
					}
					ended <- true
					return errors.Join(err, c.fails)
				}
				read, last := 0, error(nil)
				for row, err := range Rows(t.Context(), c.limits, source) {
					if last = err; err != nil {
						break
					}
					if !slices.EqualFunc(row, numbered(read), table.Value.Equal) {
						t.Fatalf("row %d differs", read)
					}
					if read++; read > 1 {
						continue
					}
					time.Sleep(c.pause)
					if got := len(ended) > 0; got != c.endsDuringAPause {
						t.Errorf("the source has ended: %v", got)
					}
				}
				if !errors.Is(last, c.want) || (read < count) != errors.Is(c.want, ErrStalled) {
					t.Errorf("got %d rows and %v, want %v", read, last, c.want)
				}
			})
		})
	}
}

func TestLeavingTheLoopEndsTheSource(t *testing.T) {
	var outcome error
	endless := func(_ context.Context, emit func(table.Row) error) error {
		for outcome == nil {
			outcome = emit(numbered(0))
		}
		return outcome
	}
	for _, err := range Rows(t.Context(), Limits{Stall: time.Hour}, endless) {
		if err != nil {
			t.Fatal(err)
		}
		break
	}
	if !errors.Is(outcome, context.Canceled) {
		t.Errorf("the source ended with %v", outcome)
	}
}
