package load_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/load"
)

// isHeld checks that a table is marked, and keeps an earlier time while the source's goes on.
func (c *capture) isHeld(name table.Name, cause string) {
	c.Helper()
	catalog := c.catalog()
	stale, complete := catalog.Stale(name), catalog.Writers[warehouse.SourceWriter("bank")].Complete
	if stale == nil || !strings.Contains(stale.Cause, cause) || !stale.Complete.Before(complete) || !complete.Equal(c.now()) {
		c.Errorf("%s has the mark %+v, and its source is complete up to %v of %v", name, stale, complete, c.now())
	}
}

func (c *capture) isCurrent(name table.Name) {
	c.Helper()
	if err := c.held(name); err != nil || c.catalog().Stale(name) != nil {
		c.Errorf("%s has the fault %v and the mark %+v", name, err, c.catalog().Stale(name))
	}
}

func TestAFaultHoldsOnlyItsTableUntilASnapshot(t *testing.T) {
	faults := map[string]func(*captured){
		`the row with key {"id":2}: column note: it is poison`: func(a *captured) { a.put(change.Create, "2 2 "+poison) },
		"does not hold offset 2": func(a *captured) {
			a.put(change.Create, "2 2 lost")
			a.capture.flush()
			kafkatest.Expire(a.capture, a.capture.config.Kafka, a.Topic, 0, a.Ends[0])
		},
		"only capture may write": func(a *captured) {
			a.put(change.Create, "2 2 foreign")
			a.capture.unsent[0].Headers = nil
		},
		"undecodable": func(a *captured) {
			a.put(change.Create, "2 2 torn")
			a.capture.unsent[0].Value = a.capture.unsent[0].Value[:8]
		},
		"column n is INT64, not STRING": func(a *captured) { a.define(retyped, "id") },
	}
	for cause, fault := range faults {
		t.Run(cause, func(t *testing.T) {
			onBoth(t, func(r *rig) {
				c := newCapture(r)
				c.partitions = 1
				a, b := c.table(accounts, "1 0 a"), c.table(branches, "1 0 b")
				a.put(change.Update, "1 1 a")
				c.load()
				b.put(change.Update, "1 1 b")
				c.cut()
				fault(a)
				b.put(change.Update, "1 2 b")
				c.cut()
				for range 2 {
					testenv.WantError(r, c.held(accounts), "table bank.accounts", cause, "run `sluice snapshot bank.accounts`")
					r.want(accounts, "1 1 a")
					r.want(branches, "1 2 b")
					c.isHeld(accounts, cause)
				}

				a.begin()
				a.put(change.Create, "3 3 c")
				c.load()
				r.want(accounts, "1 1 a")
				a.finish("1 1 a", "2 2 mended")
				c.load()
				r.want(accounts, "1 1 a", "2 2 mended", "3 3 c")
				r.want(branches, "1 2 b")
				c.isCurrent(accounts)
			})
		})
	}
}

func TestAFaultJustBeforeASnapshotHoldsNothing(t *testing.T) {
	onBoth(t, func(r *rig) {
		c := newCapture(r)
		a := c.table(accounts, "1 1 a")
		a.put(change.Update, "1 1 "+poison)
		a.begin()
		a.finish("1 1 mended")
		c.load()
		r.want(accounts, "1 1 mended")
	})
}

func TestAHeldTableTakesItsChangesOnceItIsFreed(t *testing.T) {
	onBoth(t, func(r *rig) {
		c := newCapture(r)
		c.source.History = []string{"accounts"}
		a, b := c.table(accounts, "1 0 a"), c.table(branches, "1 0 b")
		a.put(change.Update, "1 1 a")
		c.cut()
		a.Held = "a row is too long"
		a.put(change.Update, "1 2 a")
		c.cut()
		uncut := a.send(a.change(change.Create, "2 2 b"))
		c.flush()
		c.claim()
		a.resend(uncut)
		b.put(change.Update, "1 3 b")
		c.load()
		r.want(accounts, "1 1 a")
		r.want(branches, "1 3 b")
		c.isHeld(accounts, "too long")
		c.isHeld(accountsHistory, "too long")

		c.claim()
		a.Held = ""
		a.put(change.Delete, "1 - -")
		c.load()
		r.want(accounts, "2 2 b")
		r.must(differ([]string{"1 r 0", "2 u 1", "3 u 2", "4 c 2", "5 d -"}, r.rows(accountsHistory, "_sequence", "_op", "n")))
		c.isCurrent(accounts)
		c.isCurrent(accountsHistory)
	})
}

func TestAHeldSnapshotIsRevealedOnlyOnceItIsFreed(t *testing.T) {
	t.Parallel()
	r := newRig(t, kafkatest.Embedded(t))
	c := newCapture(r)
	a := c.table(accounts, "1 0 a")
	a.begin()
	a.Held = "a row is too long"
	a.finish("2 0 b")
	c.load()
	r.want(accounts, "1 0 a")
	a.Held = ""
	c.load()
	r.want(accounts, "2 0 b")
	c.isCurrent(accounts)
}

func TestAFaultThatPassesFreesItsTable(t *testing.T) {
	t.Parallel()
	r := newRig(t, kafkatest.Embedded(t))
	c := newCapture(r)
	a := c.add(accounts, plain, "id")
	a.finish("1 0 a")
	c.cut()
	r.spy.around = func(method string, call func() error) error {
		if method == "Ensure" {
			return warehouse.ErrIncompatible
		}
		return call()
	}
	testenv.WantError(r, c.held(accounts), "cannot be changed in place")
	r.spy.around = func(_ string, call func() error) error { return call() }
	a.put(change.Create, "2 0 b")
	c.load()
	r.want(accounts, "1 0 a", "2 0 b")
	c.isCurrent(accounts)
}

func TestHoldsLoseNoChangeWhateverHappens(t *testing.T) {
	forSeeds(t, func(r *rig, random *rand.Rand) {
		c := newCapture(r)
		c.source.History = []string{"accounts"}
		a, b := newModel(c, random, accounts), newModel(c, random, branches)
		const transactions = 20
		for n := 1; n <= transactions; n++ {
			if n == transactions || random.IntN(3) == 0 {
				a.Held = ""
			} else if !a.Snapshot.InProgress {
				a.Held = "a fault"
			}
			transact(c, random, []*model{a, b})
			if a.Held == "" {
				a.stepSnapshot(random)
			}
			c.cut()
			if n == transactions || random.IntN(4) == 0 {
				loadRoughly(r, random, c.tryLoad, func() {})
				r.want(branches, b.spell()...)
			}
		}
		r.want(accounts, a.spell()...)
		const changes = "SELECT _op, * EXCEPT (_op, _committed_at, _sequence) FROM %s WHERE _op IN ('c', 'u', 'd') ORDER BY _sequence"
		r.must(differ(a.changes, r.query(accountsHistory, changes)))
	})
}

func TestAHoldShowsNoPersonalKey(t *testing.T) {
	t.Parallel()
	c := newCapture(newRig(t, kafkatest.Embedded(t)))
	c.source.PII = []string{"accounts.id"}
	a := c.table(accounts, "1 0 a")
	c.load()
	a.put(change.Create, "2 2 "+poison)
	c.cut()
	if err := c.held(accounts); err == nil || strings.Contains(err.Error(), "key") {
		t.Errorf("the hold is %v", err)
	}
}

func TestATableKeepsWhatItsColumnsWereGeneratedFrom(t *testing.T) {
	t.Parallel()
	c := newCapture(newRig(t, kafkatest.Embedded(t)))
	a := c.table(accounts, "1 0 a")
	c.load()
	for _, inputs := range []map[string][]string{{"note": {"n"}}, nil} {
		a.Inputs = inputs
		a.put(change.Update, "1 1 a")
		c.load()
		if got := load.Schemas(c.catalog(), "bank")[0].Inputs; fmt.Sprint(got) != "map[note:[n]]" {
			t.Errorf("after a cut with %v the inputs are %v", inputs, got)
		}
	}
}
