package duckdb

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

func TestTheLogStaysShortWhileTransactionsOverlap(t *testing.T) {
	testenv.NotQuick(t)
	path := filepath.Join(t.TempDir(), "warehouse.duckdb")
	w, err := Open(t.Context(), Config{Path: path})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	letter := warehouse.DeadLetter{Value: []byte(strings.Repeat("x", 256<<10)), Cause: errors.New("none")}
	entry := warehouse.LogEntry{Table: warehouse.DeadLettersTable, Rows: []table.Row{letter.Row()}}
	commit := func() error {
		writer, err := w.Claim(t.Context(), "writer")
		if err != nil {
			return err
		}
		c := writer.Next()
		c.Log = []warehouse.LogEntry{entry}
		if _, err = w.Commit(t.Context(), c); err == nil && fileSize(path+".wal") > mostLogBytes+2<<20 {
			err = fmt.Errorf("the log has %d bytes", fileSize(path+".wal"))
		}
		return err
	}
	// Each commit begins during a read, which outlasts it unless a checkpoint holds it up.
	for range 80 {
		var commitErr error
		committed := make(chan struct{})
		err := w.connected(func(reader *engine.Conn) error {
			_, err := reader.Exec(t.Context(), "BEGIN; SELECT count(*) FROM "+w.names.table(entriesTable))
			go func() {
				defer close(committed)
				commitErr = commit()
			}()
			select {
			case <-committed:
			case <-time.After(200 * time.Millisecond):
			}
			return err
		})
		if err == nil {
			<-committed
			err = commitErr
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
