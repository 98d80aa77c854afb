package duckdb_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/analyze"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
)

// largeTable has several row groups, and so is searched by its rows' places. Each row's n starts as 0.
type largeTable struct {
	*testing.T
	warehouse.Warehouse
	path     string
	name     table.Name
	analyzer sql.Analyzer
	tables   sql.Schemas
}

const largeRows = 400_000

func newLargeTable(t *testing.T, key ...string) *largeTable {
	testenv.NotQuick(t)
	f := newFile(t)
	l := &largeTable{T: t, Warehouse: f.Open(t), path: string(f), name: table.Name{Dataset: "z", Table: "large"}, analyzer: testenv.Value(analyze.New())}
	t.Cleanup(func() { l.Close() })
	rows := l.query(fmt.Sprintf("SELECT id, TO_HEX(MD5(CAST(id AS STRING))) AS name, 0 AS n FROM UNNEST(GENERATE_ARRAY(1, %d)) id", largeRows))
	l.tables = sql.Schemas{l.name: rows.Schema}
	testenv.Must(t, l.Ensure(t.Context(), warehouse.Table{Name: l.name, Schema: rows.Schema, Key: key, NoFeed: true}))
	l.commit(warehouse.Write{Table: l.name, Rows: rows})
	return l
}

func (l *largeTable) query(text string) *sql.Query {
	return testenv.Value(l.analyzer.Analyze(text, sql.Env{Tables: l.tables}))
}

func (l *largeTable) commit(writes ...warehouse.Write) {
	l.Helper()
	c := testenv.Value(l.Claim(l.Context(), "loader")).Next()
	c.Writes = writes
	testenv.Value(l.Commit(l.Context(), c))
}

// increment adds one to some rows' n.
func (l *largeTable) increment(key, where string) warehouse.Write {
	return warehouse.Write{
		Table: l.name, Scope: warehouse.Scope{Keys: l.query("SELECT " + key + " FROM z.large WHERE " + where)},
		Rows: l.query("SELECT id, name, n + 1 AS n FROM z.large WHERE " + where),
	}
}

// want compares the number of rows, that of their ids, and the sum of n.
func (l *largeTable) want(rows, sum int) {
	l.Helper()
	got := testenv.Value(warehouse.ReadAll(l.Context(), l.Warehouse, l.query("SELECT COUNT(*), COUNT(DISTINCT id), SUM(n) FROM z.large")))
	if got, want := table.Struct(got[0]...).String(), fmt.Sprintf("(%d, %[1]d, %d)", rows, sum); got != want {
		l.Errorf("the table has %s, not %s", got, want)
	}
}

func TestAWriteFindsItsRowsInALargeTable(t *testing.T) {
	for _, key := range []string{"id", "name", "name, id"} {
		l := newLargeTable(t, strings.Split(key, ", ")...)
		// The second write of each commit meets rows that only its own transaction has.
		l.commit(l.increment(key, "MOD(id, 40000) = 0"), l.increment(key, "MOD(id, 20000) = 0"))
		l.want(largeRows, 30)
		l.commit(l.increment(key, "MOD(id, 100) = 0"), l.increment(key, "MOD(id, 20000) = 0"))
		l.want(largeRows, 4050)
	}
}

func TestAWriteFindsItsRowsWhileALogEntryBringsACheckpoint(t *testing.T) {
	l := newLargeTable(t, "id")
	l.commit(warehouse.Write{Table: l.name, Scope: warehouse.Scope{Keys: l.query("SELECT id FROM z.large WHERE MOD(id, 4) != 0")}})
	c := testenv.Value(l.Claim(t.Context(), "loader")).Next()
	c.Writes = []warehouse.Write{l.increment("id", "id = 40000")}

	// The entry alone overfills the write-ahead log. The checkpoint that follows closes the table's gaps, so its rows move.
	entry := warehouse.LogEntry{Table: warehouse.RunsTable}
	for i := range 100_000 {
		entry.Rows = append(entry.Rows, warehouse.Run{ID: fmt.Sprintf("%0200d", i)}.End(warehouse.Outcome{}).Rows...)
	}
	size := func() int64 { return testenv.Value(os.Stat(l.path)).Size() }
	before, logged := size(), make(chan struct{})
	var logging errgroup.Group
	logging.Go(func() error {
		defer close(logged)
		return l.Log(t.Context(), entry)
	})
	for begun := false; !begun; begun = begun || size() > before {
		select {
		case <-logged:
			begun = true
		case <-time.After(time.Millisecond):
		}
	}
	testenv.Value(l.Commit(t.Context(), c))
	testenv.Must(t, logging.Wait())
	l.want(largeRows/4, 1)
}
