package memory_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
	"example.com/sluice/services/capture/capturetest"
	"example.com/sluice/services/capture/memory"
)

func TestConformance(t *testing.T) {
	capturetest.Run(t, func(*testing.T) capturetest.Database { return capturetest.NewMemory() })
}

func row(id int64, note string) table.Row {
	return table.Row{table.Int64(id), table.Null, table.String(note)}
}

func TestFailedTransactionChangesNothing(t *testing.T) {
	db := memory.New("shop")
	key := func(id int64) table.Row { return table.Row{table.Int64(id)} }
	err := errors.Join(db.CreateTable("t", capturetest.Columns, "id"), db.Transact(func(tx *memory.Tx) error {
		return errors.Join(tx.Insert("t", row(1, "a")), tx.Insert("t", row(2, "b")))
	}))
	if err != nil {
		t.Fatal(err)
	}
	for want, fail := range map[string]func(*memory.Tx) error{
		`insert into t: another row has the key ["3"]`: func(tx *memory.Tx) error { return tx.Insert("t", row(3, "twin")) },
		`update t: another row has the key ["4"]`:      func(tx *memory.Tx) error { return tx.Update("t", key(3), row(4, "twin")) },
		`no row has the key ["1"]`:                     func(tx *memory.Tx) error { return tx.Delete("t", key(1)) },
		`has no table "u"`:                             func(tx *memory.Tx) error { return tx.Truncate("u") },
		"1 values for 3 columns":                       func(tx *memory.Tx) error { return tx.Insert("t", key(9)) },
		"column id takes INT64, not NULL":              func(tx *memory.Tx) error { return tx.Insert("t", make(table.Row, 3)) },
	} {
		err := db.Transact(func(tx *memory.Tx) error {
			err := errors.Join(tx.Update("t", key(1), row(5, "moved")), tx.Delete("t", key(2)), tx.Truncate("t"),
				tx.Insert("t", row(3, "c")), tx.Insert("t", row(4, "d")))
			if got, getErr := tx.Get("t", key(3)); err != nil || getErr != nil || got[2].Text() != "c" {
				t.Fatalf("the transaction's own write is %v: %v, %v", got, err, getErr)
			}
			return fail(tx)
		})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
		if rows, _ := db.Rows("t"); !slices.Equal(capturetest.Texts(rows), []string{"1|NULL|a", "2|NULL|b"}) {
			t.Fatalf("after %q the table has %v", want, rows)
		}
	}
}

func TestAnotherDatabaseIsAGap(t *testing.T) {
	first, second := capturetest.NewMemory(), capturetest.NewMemory()
	rig := capturetest.NewRig(t, kafkatest.Embedded(t), first.Open)
	rig.Must(first.Create("t", true))
	rig.Must(first.Transact(true, capturetest.Step{Op: change.Create, Table: "t", Row: row(1, "a")}))
	rig.Sync()
	rig.Config.Open = second.Open
	rig.Refuses(capture.ErrGap.Error())
}
