package coalesce_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"example.com/sluice/internal/coalesce"
)

// database answers each read when the test says so, with the version that it had when the read began.
type database struct {
	*testing.T
	group   *coalesce.Group[string, string]
	version int
	reads   []*read
}

type read struct {
	ctx    context.Context
	keys   []string
	finish chan func() error
}

func run(t *testing.T, maxWaiting int, test func(*database)) {
	synctest.Test(t, func(t *testing.T) { test(&database{T: t, group: coalesce.New[string, string](maxWaiting)}) })
}

func (d *database) read(ctx context.Context, keys []string) (values []string, err error) {
	r := &read{ctx, keys, make(chan func() error)}
	for _, key := range keys {
		values = append(values, fmt.Sprint(key, d.version))
	}
	d.reads = append(d.reads, r)
	select {
	case outcome := <-r.finish:
		return values, outcome()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

type caller struct {
	hangUp context.CancelFunc
	got    string
}

func (d *database) call(keys ...string) *caller {
	ctx, cancel := context.WithCancel(d.Context())
	c := &caller{hangUp: cancel, got: "nothing yet"}
	go func() {
		values, err := d.group.Get(ctx, keys, d.read)
		if c.got = strings.Join(values, " "); err != nil {
			c.got = err.Error()
		}
	}()
	synctest.Wait()
	return c
}

func (d *database) finish(read int, outcome func() error) {
	d.reads[read].finish <- outcome
	synctest.Wait()
}

func succeed() error { return nil }

func (d *database) expect(want string, callers ...*caller) {
	d.Helper()
	synctest.Wait()
	for _, c := range callers {
		if c.got != want {
			d.Fatalf("a caller got %q, want %q", c.got, want)
		}
	}
}

func TestABurstCostsTwoReadsAndSeesEarlierWrites(t *testing.T) {
	run(t, 2000, func(d *database) {
		first := d.call("a")
		d.version++
		var burst []*caller
		for range 1000 {
			burst = append(burst, d.call("a"))
		}
		d.finish(0, succeed)
		d.expect("a0", first)
		d.expect("nothing yet", burst...)
		d.finish(1, succeed)
		if d.expect("a1", burst...); len(d.reads) != 2 {
			t.Errorf("there were %d reads", len(d.reads))
		}
	})
}

func TestAHotKeyHoldsUpNoOther(t *testing.T) {
	run(t, 10, func(d *database) {
		d.call("hot")
		mixed := d.call("b", "hot", "c", "b")
		if !slices.Equal(d.reads[1].keys, []string{"b", "c"}) {
			t.Fatalf("the second read is of %v", d.reads[1].keys)
		}
		d.finish(1, succeed)
		cold := d.call("b")
		d.finish(2, succeed)
		d.expect("b0", cold)
		d.version++
		d.finish(0, succeed)
		d.finish(3, succeed)
		d.expect("b0 hot1 c0 b0", mixed)
	})
}

func TestCallersMayHangUp(t *testing.T) {
	run(t, 10, func(d *database) {
		running, founder, joiner := d.call("a"), d.call("a"), d.call("a")
		founder.hangUp()
		running.hangUp()
		d.expect("context canceled", running, founder)
		d.finish(1, succeed)
		d.expect("a0", joiner)

		running, waiting := d.call("a"), d.call("a")
		waiting.hangUp()
		synctest.Wait()
		running.hangUp()
		if d.expect("context canceled", running, waiting); d.reads[2].ctx.Err() == nil || len(d.reads) != 3 {
			t.Fatalf("after all hung up there are %d reads, and the last has the error %v", len(d.reads), d.reads[2].ctx.Err())
		}
		late := d.call("a")
		d.finish(3, succeed)
		d.expect("a0", late)
	})
}

func TestEverySubscriberGetsAFailure(t *testing.T) {
	for want, outcome := range map[string]func() error{
		"it broke":              func() error { return errors.New("it broke") },
		"a read panicked: boom": func() error { panic("boom") },
	} {
		run(t, 3, func(d *database) {
			first, second, third := d.call("a"), d.call("a"), d.call("a")
			d.expect(coalesce.ErrBusy.Error(), d.call("a"))
			d.finish(0, succeed)
			d.finish(1, outcome)
			d.expect("a0", first)
			d.expect(want, second, third)
			next := d.call("a")
			d.finish(2, succeed)
			d.expect("a0", next)
		})
	}
}
