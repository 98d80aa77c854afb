package load_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/sluice/internal/avro/avrotest"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/analyze"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb"
	"example.com/sluice/services/load"
)

// rig is a Kafka, a registry and a warehouse. Loaders reach the warehouse through the spy, and tests directly.
type rig struct {
	testing.TB
	config   load.Config
	registry *avrotest.Registry
	house    warehouse.Warehouse
	spy      *spy
}

func newRig(t testing.TB, cluster *kafka.Cluster) *rig {
	return newRigOn(t, cluster, duckdb.Config{})
}

func newRigOn(t testing.TB, cluster *kafka.Cluster, storage duckdb.Config) *rig {
	t.Helper()
	r := &rig{TB: t, registry: avrotest.NewRegistry()}
	house, err := duckdb.Open(t.Context(), storage)
	r.check(err)
	t.Cleanup(func() { house.Close() })
	analyzer, err := analyze.New()
	r.check(err)
	r.house, r.spy = house, &spy{Warehouse: house}
	r.config = load.Config{
		Kafka: cluster, Registry: r.registry, Warehouse: r.spy, Analyzer: analyzer, Logger: testenv.Logger(t), UntilIdle: true,
	}
	return r
}

// onBoth runs a test on the embedded broker and on Apache Kafka.
func onBoth(t *testing.T, test func(*rig)) {
	t.Parallel()
	kafkatest.Each(t, func(t *testing.T, cluster *kafka.Cluster) { test(newRig(t, cluster)) })
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) wantError(err error, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.Fatalf("got the error %v, want one with %q", err, part)
		}
	}
}

// background runs a loader that does not stop when idle. The function that it returns waits for its
// end, which it first brings about if stop is set.
func (r *rig) background(run func(context.Context, load.Config) error) (wait func(stop bool) error) {
	ctx, cancel := context.WithCancel(r.Context())
	config := r.config
	config.UntilIdle, config.IdleInterval = false, 10*time.Millisecond
	done := make(chan error, 1)
	go func() { done <- run(ctx, config) }()
	result := sync.OnceValue(func() error { defer cancel(); return <-done })
	r.Cleanup(func() { _ = result() }) // the test has looked at it if it matters
	return func(stop bool) error {
		if stop {
			cancel()
		}
		return result()
	}
}

func (r *rig) catalog() *warehouse.Catalog {
	r.Helper()
	catalog, err := r.house.Catalog(r.Context(), 0)
	r.check(err)
	return catalog
}

// rows spells a table's rows, sorted, in the given columns or else all that users see. A missing table has none.
func (r *rig) rows(name table.Name, columns ...string) []string {
	r.Helper()
	state, exists := r.catalog().Tables[name]
	if !exists {
		return nil
	}
	schema := state.Schema.Visible()
	if len(columns) > 0 {
		schema = state.Schema.Pick(columns...)
	}
	rows, err := warehouse.ReadAll(r.Context(), r.house, sql.Select(name, schema))
	r.check(err)
	return spellAll(rows)
}

func (r *rig) want(name table.Name, rows ...string) {
	r.Helper()
	r.check(differ(rows, r.rows(name)))
}

func (r *rig) await(name table.Name, rows ...string) {
	r.Helper()
	testenv.Eventually(r, func() error { return differ(rows, r.rows(name)) })
}

// query spells the rows of a query over one table, in order.
func (r *rig) query(name table.Name, format string) (spelt []string) {
	r.Helper()
	q, err := r.config.Analyzer.Analyze(fmt.Sprintf(format, sql.Path(name)), sql.Env{Tables: sql.Schemas{name: r.catalog().Tables[name].Schema}})
	r.check(err)
	rows, err := warehouse.ReadAll(r.Context(), r.house, q)
	r.check(err)
	for _, row := range rows {
		spelt = append(spelt, spell(row))
	}
	return spelt
}

func differ(want, got []string) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		return errors.New("rows differ (-want +got):\n" + diff)
	}
	return nil
}

func spell(row table.Row) string {
	words := make([]string, len(row))
	for i, v := range row {
		if words[i] = "-"; !v.IsNull() {
			words[i] = v.String()
		}
	}
	return strings.Join(words, " ")
}

func spellAll(rows []table.Row) (spelt []string) {
	for _, row := range rows {
		spelt = append(spelt, spell(row))
	}
	slices.Sort(spelt)
	return spelt
}

// parse is the inverse of spell.
func (r *rig) parse(schema table.Schema, text string) table.Row {
	r.Helper()
	row := make(table.Row, len(schema))
	for i, word := range strings.Fields(text) {
		if word != "-" {
			var err error
			row[i], err = table.Parse(schema[i].Type, word)
			r.check(err)
		}
	}
	return row
}

var (
	idColumn   = table.Column{Name: "id", Type: table.Of(table.KindInt64), Required: true}
	nColumn    = table.Column{Name: "n", Type: table.Of(table.KindInt64)}
	noteColumn = table.Column{Name: "note", Type: table.Of(table.KindString)}
	// plain is the schema of most tables and topics here.
	plain = table.Schema{idColumn, nColumn, noteColumn}
)

// poison is a value that the spy refuses, as BigQuery does some that DuckDB can hold.
const poison = "poison"

// spy watches a loader's calls to the warehouse, and makes the faults that DuckDB cannot.
type spy struct {
	warehouse.Warehouse
	// around, if set, is given each call that changes something, to make or not.
	around func(method string, call func() error) error
	// maxTables, unless 0, is how many tables one commit may write.
	maxTables int
	// work counts the calls other than commits that write nothing.
	work, openStages, largestAppend atomic.Int64
}

func (s *spy) do(method string, call func() error) error {
	s.work.Add(1)
	if s.around == nil {
		return call()
	}
	return s.around(method, call)
}

func (s *spy) Ensure(ctx context.Context, t warehouse.Table) error {
	return s.do("Ensure", func() error { return s.Warehouse.Ensure(ctx, t) })
}

func (s *spy) Drop(ctx context.Context, name table.Name) error {
	return s.do("Drop", func() error { return s.Warehouse.Drop(ctx, name) })
}

func (s *spy) Swap(ctx context.Context, lease warehouse.Lease, from, to table.Name) error {
	return s.do("Swap", func() error { return s.Warehouse.Swap(ctx, lease, from, to) })
}

func (s *spy) Catalog(ctx context.Context, after int64) (*warehouse.Catalog, error) {
	s.work.Add(1)
	return s.Warehouse.Catalog(ctx, after)
}

func (s *spy) Commit(ctx context.Context, c warehouse.Commit) (result warehouse.Result, err error) {
	if len(c.Writes)+len(c.Log)+len(c.Checks) == 0 {
		return s.Warehouse.Commit(ctx, c)
	}
	tables := map[table.Name]bool{}
	for _, write := range c.Writes {
		if tables[write.Table] = true; s.maxTables > 0 && len(tables) > s.maxTables {
			return result, warehouse.ErrTooLarge
		}
	}
	err = s.do("Commit", func() (err error) {
		result, err = s.Warehouse.Commit(ctx, c)
		return err
	})
	return result, err
}

func (s *spy) Stage(ctx context.Context, target table.Name, schema table.Schema) (warehouse.Stage, error) {
	s.work.Add(1)
	s.openStages.Add(1)
	stage, err := s.Warehouse.Stage(ctx, target, schema)
	return spyStage{stage, s}, err
}

type spyStage struct {
	warehouse.Stage
	spy *spy
}

func (s spyStage) Append(ctx context.Context, rows []table.Row) error {
	var size int64
	for i, row := range rows {
		if slices.ContainsFunc(row, table.String(poison).Equal) {
			// A failed Append may have added some rows.
			return errors.Join(s.Stage.Append(ctx, rows[:i]), &warehouse.ValueError{Row: i, Column: "note", Cause: errors.New("it is poison")})
		}
		size += int64(row.Size())
	}
	s.spy.largestAppend.Store(max(s.spy.largestAppend.Load(), size))
	return s.spy.do("Append", func() error { return s.Stage.Append(ctx, rows) })
}

func (s spyStage) Discard(ctx context.Context) error {
	s.spy.openStages.Add(-1)
	return s.Stage.Discard(ctx)
}

// atEveryCrash loads a source into new warehouses, and in each crashes once, after the next call of one of
// the methods. It calls crashed, if there was a crash, then loads the rest and calls loaded.
func (c *capture) atEveryCrash(methods []string, crashed, loaded func(*rig)) {
	for n, again := 1, true; again; n++ {
		r := newRig(c.TB, c.config.Kafka)
		r.config.Registry, r.config.Logger = c.registry, nil
		crash := crashAt(n, true)
		r.spy.maxTables, r.spy.around = c.spy.maxTables, func(method string, call func() error) error {
			if !slices.Contains(methods, method) {
				return call()
			}
			return crash(method, call)
		}
		err := c.run(c.Context(), r.config)
		if again = errors.Is(err, errCrash); again {
			crashed(r)
			err = c.run(c.Context(), r.config)
		}
		r.check(err)
		loaded(r)
		r.wantNoWorkTables()
		r.check(r.house.Close())
	}
}

// errCrash stops a loader as a crash would: it is not retried.
var errCrash = fmt.Errorf("crash: %w", warehouse.ErrFenced)

// crashAt makes the n-th call from now fail, before or after it has taken effect.
func crashAt(n int, after bool) func(string, func() error) error {
	return func(_ string, call func() error) error {
		if n--; n != 0 {
			return call()
		}
		if after {
			if err := call(); err != nil {
				return err
			}
		}
		return errCrash
	}
}

// loseReplies makes every commit take effect, and lose its first reply.
func loseReplies(lost *int) func(string, func() error) error {
	again := false
	return func(method string, call func() error) error {
		if err := call(); err != nil || method != "Commit" {
			return err
		}
		if again = !again; !again {
			return nil
		}
		*lost++
		return errors.New("connection reset")
	}
}
