// Package capturetest has the conformance suite that every source must pass, and the means to test one further:
// a rig that runs capture, and a replica that reads what it wrote.
package capturetest

import (
	"context"
	"testing"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
)

// Database is a source as the suite drives it. Its methods may be called at the same time.
type Database interface {
	Open(ctx context.Context) (capture.Source, error)
	// Create makes a table with the [Columns], whose key is id or nothing.
	Create(name string, keyed bool) error
	// Transact takes the steps in one transaction, and commits it or rolls it back.
	Transact(commit bool, steps ...Step) error
	Rows(name string) ([]table.Row, error)
	// PurgeLog makes the database lose the log that it keeps for capture, which is not running.
	PurgeLog() error
}

// Documents is a Database of documents. Each has a key that never changes, so a row moves by a delete and an
// insert, and a table that is created with no key gets a generated one. A Truncate deletes every row.
// Tables may have columns besides the [Columns], and the key of one that is keyed by id must print as id does.
type Documents interface {
	Database
	Documents()
}

// Columns are those of every table in the suite.
var Columns = table.Schema{
	{Name: "id", Type: table.Of(table.KindInt64)},
	{Name: "amount", Type: table.Of(table.KindInt64)},
	{Name: "note", Type: table.Of(table.KindString)},
}

// Step is a Create of Row, an Update to Row of the one with ID, a Delete of the one with ID, or a Truncate.
type Step struct {
	Op    change.Op
	Table string
	ID    int64
	Row   table.Row
}

// Run tests a source on both Kafkas. Each call of newDatabase gives an empty one.
func Run(t *testing.T, newDatabase func(*testing.T) Database) {
	cases := []struct {
		name string
		test func(*trial)
	}{
		{"SnapshotThenStream", snapshotThenStream},
		{"Records", records},
		{"NewTable", newTable},
		{"Gap", gap},
		{"Takeover", takeover},
		{"SnapshotsUnderWrites", snapshotsUnderWrites},
		{"Crashes", crashes},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			kafkatest.Each(t, func(t *testing.T, cluster *kafka.Cluster) {
				db := newDatabase(t)
				tr := &trial{T: t, Rig: NewRig(t, cluster, db.Open), db: db}
				if _, ok := db.(Documents); ok {
					tr.Only = Columns.Names()
				}
				tr.Must(db.Create(accounts, true))
				tr.Must(db.Create(ledger, false))
				c.test(tr)
			})
		})
	}
}

// Every trial begins with these tables. The ledger has no key.
const accounts, ledger = "accounts", "ledger"

type trial struct {
	*testing.T
	*Rig
	db Database
}

func (t *trial) commit(steps ...Step) {
	t.Helper()
	t.Must(t.db.Transact(true, steps...))
}

// equal checks that the replica has what the database has.
func (t *trial) equal(names ...string) {
	t.Helper()
	for _, name := range names {
		rows, err := t.db.Rows(name)
		t.Must(err)
		t.Must(t.Holds(name, Texts(rows)...))
	}
}

func row(id, amount int64, note string) table.Row {
	return table.Row{table.Int64(id), table.Int64(amount), table.String(note)}
}

func insert(name string, r table.Row) Step { return Step{Op: change.Create, Table: name, Row: r} }
func update(id int64, r table.Row) Step {
	return Step{Op: change.Update, Table: accounts, ID: id, Row: r}
}
func remove(id int64) Step      { return Step{Op: change.Delete, Table: accounts, ID: id} }
func truncate(name string) Step { return Step{Op: change.Truncate, Table: name} }

// fill inserts rows with the ids from 1 to n, and amounts of 0.
func (t *trial) fill(name string, n int64) {
	t.Helper()
	var steps []Step
	for id := range n {
		steps = append(steps, insert(name, row(id+1, 0, "first")))
	}
	t.commit(steps...)
}
