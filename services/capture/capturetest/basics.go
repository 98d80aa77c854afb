package capturetest

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
)

func snapshotThenStream(t *trial) {
	t.fill(accounts, 300)
	t.fill(ledger, 300)
	t.commit(insert(ledger, row(1, 0, "first"))) // a twin
	t.Sync()
	t.equal(accounts, ledger)
	snapshots := t.SnapshotID(accounts) + t.SnapshotID(ledger)

	t.commit(update(1, row(1, 5, "é€😀")), update(1, row(1, 6, "")), remove(2), insert(ledger, row(1, 0, "first")))
	t.commit(insert(accounts, table.Row{table.Int64(-7), table.Null, table.Null}), update(3, row(1000, 3, "moved")))
	t.commit(remove(4), insert(accounts, row(4, 4, "back")), insert(accounts, row(2000, 0, "brief")), remove(2000))
	t.Must(t.db.Transact(false, update(5, row(5, 5, "undone")), remove(6), insert(ledger, row(9, 9, "undone"))))
	t.Sync()
	t.equal(accounts, ledger)

	running := t.Start()
	t.commit(insert(accounts, row(3000, 1, "lost")), truncate(accounts), truncate(ledger), insert(accounts, row(1, 1, "after")))
	running.Sync()
	t.Must(t.Holds(accounts, "1|1|after"))
	t.Must(t.Holds(ledger))
	running.Stop()
	if t.SnapshotID(accounts)+t.SnapshotID(ledger) != snapshots {
		t.Error("a table was read again, though the log had all its changes")
	}
}

func records(t *trial) {
	var got []string
	began := time.Now().Add(-time.Second)
	t.OnChange = func(_ string, c change.Change) {
		got = append(got, fmt.Sprintf("%s %v %v from %v", c.Op, c.Key, t.shown(c), c.OldKey))
		if c.Committed.Before(began) || c.Committed.After(time.Now()) || (c.Transaction == "") != (c.Op == change.Read) {
			t.Errorf("change %s has the time %v and the transaction %q", c.Op, c.Committed, c.Transaction)
		}
	}
	t.fill(accounts, 1)
	t.Sync()
	t.commit(update(1, row(1, 1, "a")), update(1, row(2, 1, "a")), insert(accounts, row(3, 3, "b")))
	t.commit(remove(3), truncate(accounts))
	t.Sync()
	want := []string{
		"r [1] [1 0 first] from []", "u [1] [1 1 a] from []", "d [1] [] from []", "c [2] [2 1 a] from [1]",
		"c [3] [3 3 b] from []", "d [3] [] from []", "t [] [] from []",
	}
	deletes := 2
	if _, ok := t.db.(Documents); ok {
		want[3], want[6], deletes = "c [2] [2 1 a] from []", "d [2] [] from []", 3
	}
	if !slices.Equal(got, want) {
		t.Errorf("the changes are\n%q, and should be\n%q", got, want)
	}
	state, _ := t.Cut.Table(table.Name{Dataset: t.Config.Name, Table: accounts})
	if n := state.Ends[0] + state.Ends[1]; n != int64(len(want)+deletes) {
		t.Errorf("the topic has %d records; want one for each change, and a tombstone for each of the %d deletes", n, deletes)
	}
}

// shown returns the columns of a change's row that the replica shows.
func (r *Replica) shown(c change.Change) (row table.Row) {
	if r.Only == nil || len(c.Row) == 0 {
		return c.Row
	}
	for _, name := range r.Only {
		row = append(row, c.Row[c.Schema.Index(name)])
	}
	return row
}

func newTable(t *trial) {
	t.Config.Tables = []string{"acc*"}
	running := t.Start()
	running.Sync()
	t.Must(t.db.Create("accruals", true))
	t.fill("accruals", 150)
	running.Sync()
	t.commit(insert("accruals", row(0, 1, "streamed")), insert(ledger, row(1, 1, "not captured")))
	running.Sync()
	t.equal(accounts, "accruals")
	if len(t.Cut.Tables) != 2 {
		t.Errorf("the cut has %d tables; want only the 2 that match", len(t.Cut.Tables))
	}
	running.Stop()
}

func gap(t *trial) {
	t.fill(accounts, 3)
	t.Sync()
	t.commit(remove(1), insert(ledger, row(1, 1, "in the gap")))
	t.Must(t.db.PurgeLog())
	t.commit(remove(2))
	t.Refuses(capture.ErrGap.Error(), "`sluice snapshot shop`")
	t.Request(accounts)
	t.Refuses(capture.ErrGap.Error()) // one table is not enough
	t.Must(t.Holds(accounts, "1|0|first", "2|0|first", "3|0|first"))

	t.Request("")
	t.Sync()
	t.equal(accounts, ledger)
	snapshot := t.SnapshotID(accounts)
	t.commit(remove(3))
	t.Sync()
	t.Must(t.Holds(accounts))
	if t.SnapshotID(accounts) != snapshot {
		t.Error("a request was acted on twice")
	}
}

func takeover(t *trial) {
	stop := t.startBank(50)
	first := t.Start()
	first.Sync()
	second := t.Start()
	if err := first.Wait(); !errors.Is(err, kafka.ErrFenced) {
		t.Fatalf("the first capture ended with %v; want it fenced", err)
	}
	second.Sync()
	stop()
	second.Sync()
	t.equal(accounts, ledger)
	second.Stop()
}
