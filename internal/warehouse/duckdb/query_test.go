package duckdb

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

func openWith(t *testing.T, config Config) *Warehouse {
	config.Path = filepath.Join(t.TempDir(), "warehouse.duckdb")
	w, err := Open(t.Context(), config)
	testenv.Must(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

// ask returns the last value of a query for one column of text.
func ask(ctx context.Context, w *Warehouse, text string) (last string, _ error) {
	for row, err := range w.query(ctx, text, textColumns("v")) {
		if err != nil {
			return last, err
		}
		last = row[0].Text()
	}
	return last, nil
}

func logLetter(ctx context.Context, w *Warehouse) error {
	letter := warehouse.DeadLetter{Value: []byte(strings.Repeat("x", 256<<10)), Cause: errors.New("none")}
	return w.Log(ctx, warehouse.LogEntry{Table: warehouse.DeadLettersTable, Rows: []table.Row{letter.Row()}})
}

func TestARunawayQueryFailsAlone(t *testing.T) {
	testenv.NotQuick(t)
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells the process's memory")
	}
	w := openWith(t, Config{MemoryLimit: 256 << 20, MemoryMargin: 64 << 20})
	// Unchecked, each takes 2 GB.
	const join = ` FROM range(2000) a(u), (SELECT repeat('x', 100) || i AS pad FROM range(10000) b(i)) GROUP BY u`
	for _, aggregate := range []string{"string_agg(pad)", "array_agg(pad)"} {
		outcome := make(chan error, 1)
		go func() {
			_, err := ask(t.Context(), w, "SELECT len("+aggregate+")::VARCHAR"+join)
			outcome <- err
		}()
		for len(outcome) == 0 {
			if got, err := ask(t.Context(), w, "SELECT sum(i)::VARCHAR FROM range(1000000) t(i)"); err != nil || got != "499999500000" {
				t.Errorf("beside %s, a small query gave %q, %v", aggregate, got, err)
			}
			testenv.Must(t, logLetter(t.Context(), w))
		}
		if err := <-outcome; err == nil || !strings.Contains(err.Error(), "memory") {
			t.Errorf("%s gave %v", aggregate, err)
		}
	}
}

func TestAQueryThatGivesNoRowTimesOut(t *testing.T) {
	w := openWith(t, Config{QueryTimeout: 50 * time.Millisecond})
	_, err := ask(t.Context(), w, "SELECT sum(i * j)::VARCHAR FROM range(10000000) a(i), range(10000000) b(j)")
	if !errors.Is(err, errQueryTime) {
		t.Errorf("got %v", err)
	}
}

func TestAQueryLeftOpenHoldsUpNoCheckpoint(t *testing.T) {
	w := openWith(t, Config{})
	const count = 200_000
	read := 0
	for row, err := range w.query(t.Context(), fmt.Sprintf("SELECT i::VARCHAR FROM range(%d) t(i)", count), textColumns("v")) {
		if err != nil || row[0].Text() != fmt.Sprint(read) {
			t.Fatalf("row %d is %v, %v", read, row, err)
		}
		if read++; read > 1 {
			continue
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		err := w.checkpoints.gate.Acquire(ctx, wholeGate)
		cancel()
		testenv.Must(t, err)
		w.checkpoints.gate.Release(wholeGate)
	}
	if read != count {
		t.Errorf("read %d rows", read)
	}
}

func TestNoCheckpointWaitsForLongWork(t *testing.T) {
	w := openWith(t, Config{})
	defer w.checkpoints.begin(time.Now().Add(-time.Minute))()
	testenv.Must(t, w.connected(func(conn *engine.Conn) error {
		_, err := conn.Exec(t.Context(), "BEGIN; SELECT count(*) FROM "+w.names.table(entriesTable))
		for i := 0; i < 8 && err == nil; i++ {
			err = logLetter(t.Context(), w)
		}
		return err
	}))
	if size := fileSize(w.config.Path + ".wal"); size < leastLogBytes || !w.checkpoints.next.IsZero() {
		t.Errorf("with a log of %d bytes, a checkpoint was put off until %v", size, w.checkpoints.next)
	}
}

func TestTheWatchdogSparesQueriesThatGiveRows(t *testing.T) {
	d := newWatchdog(nil)
	stopped := 0
	stop := func(error) { stopped++ }
	export, first, second := &queryRun{stop: stop, streaming: true}, &queryRun{stop: stop}, &queryRun{stop: stop}
	d.runs = []*queryRun{first, second, export}
	d.judge([]gauge{{used: 2 << 30, limit: 1 << 30}})
	if stopped > 0 {
		t.Fatal("a query was stopped for memory that was taken before it")
	}
	d.judge([]gauge{{used: 3 << 30, limit: 1 << 30}})
	if stopped != 2 || export.stopped || !first.crowded || !second.crowded {
		t.Errorf("the runs are %+v, %+v and %+v", first, second, export)
	}
}
