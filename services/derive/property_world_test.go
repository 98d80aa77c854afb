package derive_test

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/analyze"
	"example.com/sluice/internal/sql/sqltest"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb"
	"example.com/sluice/services/derive"
)

// trialWorld is a warehouse with a generator's sources in it, and a project over them.
type trialWorld struct {
	t         *testing.T
	generator *sqltest.Generator
	analyzer  sql.Analyzer
	graph     *model.Graph
	workers   int
	// viaGoogleSQL has the service's queries pass through the text that BigQuery gets.
	viaGoogleSQL bool
	// path is empty for a warehouse in memory.
	path      string
	warehouse warehouse.Warehouse
	loader    warehouse.Writer
	// complete is the time up to which the sources are loaded.
	complete time.Time
	// overtrimmed reports that changes were trimmed which some model may not have read.
	overtrimmed bool
	// retried counts, by model, the runs that were tried in another way.
	retried *tally
}

func newTrialWorld(t *testing.T, generator *sqltest.Generator, models []sqltest.Model, onDisk bool) *trialWorld {
	w := &trialWorld{t: t, generator: generator, workers: 1, complete: sqltest.First, retried: &tally{counts: map[string]int{}}}
	var err error
	w.analyzer, err = analyze.New()
	w.must(err)
	w.graph, err = sqltest.Compile(w.analyzer, models...)
	w.must(err)

	if onDisk {
		w.path = filepath.Join(t.TempDir(), "warehouse.duckdb")
	}
	w.open()
	t.Cleanup(func() { w.warehouse.Close() })
	for _, source := range sqltest.Sources {
		w.must(w.warehouse.Ensure(t.Context(), warehouse.Table{Name: source.Name, Schema: sqltest.Schema, Key: source.Key}))
	}
	w.loader, err = w.warehouse.Claim(t.Context(), warehouse.SourceWriter("src"))
	w.must(err)
	w.load(sqltest.Sources, 60*time.Hour)
	return w
}

func (w *trialWorld) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *trialWorld) open() {
	opened, err := duckdb.Open(w.t.Context(), duckdb.Config{Path: w.path})
	w.must(err)
	w.warehouse = opened
}

// restartWarehouse does nothing to one in memory.
func (w *trialWorld) restartWarehouse() {
	if w.path != "" {
		w.must(w.warehouse.Close())
		w.open()
	}
}

// load commits the generator's rows of the sources, and lets time pass. Like trim, it may be called from within the service.
func (w *trialWorld) load(sources []sqltest.Source, passed time.Duration) {
	w.complete = w.complete.Add(passed)
	c := w.loader.Next()
	c.Complete = w.complete
	for _, source := range sources {
		rows := sql.Values(sqltest.Schema, w.generator.Rows(source.Name))
		c.Writes = append(c.Writes, warehouse.Write{Table: source.Name, Scope: warehouse.Scope{Everything: true}, Rows: rows})
	}
	result, err := w.warehouse.Commit(w.t.Context(), c)
	if err != nil {
		w.t.Errorf("load the sources: %v", err)
	}
	w.loader = c.After(result)
}

func (w *trialWorld) config(through warehouse.Warehouse) derive.Config {
	if w.viaGoogleSQL {
		through = googleWarehouse{through, w.analyzer}
	}
	return derive.Config{Warehouse: through, Analyzer: w.analyzer, Graph: w.graph, Log: slog.New(refusals{t: w.t, retried: w.retried}), UntilIdle: true, Workers: w.workers}
}

// derive starts the service afresh, as a new process does, and runs it until it has caught up.
func (w *trialWorld) derive(ctx context.Context, through warehouse.Warehouse) error {
	return derive.Run(ctx, w.config(through))
}

// trim trims the feeds as the service does an hour from now, or if unread is set, after their readers have run out of time.
func (w *trialWorld) trim(unread bool) {
	later := time.Hour
	if unread {
		later, w.overtrimmed = 365*24*time.Hour, true
	}
	cfg := w.config(w.warehouse)
	cfg.Clock = func() time.Time { return time.Now().Add(later) }
	if err := derive.TrimFeeds(w.t.Context(), cfg); err != nil {
		w.t.Errorf("trim the feeds: %v", err)
	}
}

func (w *trialWorld) read(q *sql.Query) []table.Row {
	w.t.Helper()
	rows, err := warehouse.ReadAll(w.t.Context(), w.warehouse, q)
	if err != nil {
		w.t.Fatalf("%v in\n%s", err, q.Text)
	}
	return rows
}

// refusals fails a test when a rewritten query does, since the rebuild that follows would hide a wrong one.
type refusals struct {
	slog.Handler
	t       *testing.T
	retried *tally
}

func (refusals) Enabled(context.Context, slog.Level) bool { return true }

func (r refusals) Handle(_ context.Context, record slog.Record) error {
	for attribute := range record.Attrs {
		if attribute.Key == "model" && strings.Contains(record.Message, "another way") && r.retried != nil {
			r.retried.add(attribute.Value.String())
		}
		err, _ := attribute.Value.Any().(error)
		hoped := regexp.MustCompile("too few of the first rows|a float has left its sum")
		if _, refused := errors.AsType[*warehouse.QueryError](err); refused && !hoped.MatchString(err.Error()) {
			r.t.Errorf("%s: %v", record.Message, err)
		}
	}
	return nil
}
