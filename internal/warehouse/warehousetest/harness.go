package warehousetest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/analyze"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// harness drives one warehouse as one writer, and fails the test on any error that it does not expect.
type harness struct {
	*testing.T
	ctx      context.Context
	storage  Storage
	w        warehouse.Warehouse
	analyzer sql.Analyzer
	writer   warehouse.Writer
	schemas  sql.Schemas
}

const writerName = "model:core.test"

var (
	users = warehouse.Table{
		Name:   table.Name{Dataset: "core", Table: "users"},
		Schema: table.Schema{column("id", table.KindInt64), column("name", table.KindString)},
		Key:    []string{"id"},
	}
	visits = warehouse.Table{
		Name:   table.Name{Dataset: "events", Table: "visits"},
		Schema: table.Schema{column("id", table.KindInt64), column("name", table.KindString)},
	}
)

func column(name string, kind table.Kind) table.Column {
	return table.Column{Name: name, Type: table.Of(kind)}
}

func newHarness(t *testing.T, storage Storage) *harness {
	analyzer, err := analyze.New()
	h := &harness{T: t, ctx: t.Context(), storage: storage, analyzer: analyzer, schemas: sql.Schemas{}}
	h.must(err)
	h.w = storage.Open(t)
	t.Cleanup(func() { h.must(h.w.Close()) })
	for _, meta := range warehouse.MetaTables() {
		h.schemas[meta.Name] = meta.Schema
	}
	h.claim()
	return h
}

func (h *harness) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *harness) wantError(err, want error) {
	h.Helper()
	if !errors.Is(err, want) {
		h.Fatalf("got error %v, want %v", err, want)
	}
}

func (h *harness) wantCheckError(err error, check, inSample string) {
	h.Helper()
	var failed *warehouse.CheckError
	if !errors.As(err, &failed) || failed.Check != check || !strings.Contains(failed.Sample, inSample) {
		h.Fatalf("got error %v, want check %q to fail on %s", err, check, inSample)
	}
}

func (h *harness) reopen(meanwhile func()) {
	h.Helper()
	h.must(h.w.Close())
	meanwhile()
	h.w = h.storage.Open(h.T)
}

func (h *harness) claim() {
	h.Helper()
	var err error
	h.writer, err = h.w.Claim(h.ctx, writerName)
	h.must(err)
}

func (h *harness) ensure(tables ...warehouse.Table) {
	h.Helper()
	for _, t := range tables {
		h.must(h.w.Ensure(h.ctx, t))
		h.schemas[t.Name] = t.Schema
		h.schemas[warehouse.FeedOf(t.Name)] = warehouse.FeedSchema(t.Schema)
	}
}

func (h *harness) catalog() *warehouse.Catalog {
	h.Helper()
	catalog, err := h.w.Catalog(h.ctx, 0)
	h.must(err)
	return catalog
}

func (h *harness) version(name table.Name) int64 { return h.catalog().Tables[name].Version }

func (h *harness) query(text string) *sql.Query {
	h.Helper()
	q, err := h.analyzer.Analyze(text, sql.Env{Tables: h.schemas})
	h.must(err)
	return q
}

// people is a query for rows of (id, name), each given as a GoogleSQL list such as "1, 'ann'".
func (h *harness) people(rows ...string) *sql.Query {
	h.Helper()
	selects := []string{"SELECT 0 AS id, '' AS name FROM UNNEST([1]) WHERE FALSE"}
	for _, row := range rows {
		selects = append(selects, "SELECT "+row)
	}
	return h.query(strings.Join(selects, " UNION ALL "))
}

func (h *harness) stage(t warehouse.Table, batches ...[]table.Row) *sql.Query {
	h.Helper()
	stage, err := h.w.Stage(h.ctx, t.Name, t.Schema)
	h.must(err)
	for _, rows := range batches {
		h.must(stage.Append(h.ctx, rows))
	}
	h.Cleanup(func() { h.must(stage.Discard(context.WithoutCancel(h.ctx))) })
	return sql.Select(stage.Name(), t.Schema)
}

func (h *harness) next(writes ...warehouse.Write) warehouse.Commit {
	c := h.writer.Next()
	c.Writes = writes
	return c
}

func (h *harness) try(c warehouse.Commit) (warehouse.Result, error) {
	result, err := h.w.Commit(h.ctx, c)
	if err == nil {
		h.writer = c.After(result)
	}
	return result, err
}

func (h *harness) commit(c warehouse.Commit) warehouse.Result {
	h.Helper()
	result, err := h.try(c)
	h.must(err)
	return result
}

func (h *harness) write(writes ...warehouse.Write) warehouse.Result {
	h.Helper()
	return h.commit(h.next(writes...))
}

func everything(t warehouse.Table, rows *sql.Query) warehouse.Write {
	return warehouse.Write{Table: t.Name, Scope: warehouse.Scope{Everything: true}, Rows: rows}
}

func within(t warehouse.Table, keys, rows *sql.Query) warehouse.Write {
	return warehouse.Write{Table: t.Name, Scope: warehouse.Scope{Keys: keys}, Rows: rows}
}

func adding(t warehouse.Table, rows *sql.Query) warehouse.Write {
	return warehouse.Write{Table: t.Name, Rows: rows}
}

// wantRows compares a query's rows, in any order, with rows spelt like "(1, ann)".
func (h *harness) wantRows(text string, want ...string) {
	h.Helper()
	rows, err := warehouse.ReadAll(h.ctx, h.w, h.query(text))
	h.must(err)
	var got []string
	for _, row := range rows {
		got = append(got, table.Struct(row...).String())
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		h.Fatalf("%s (-want +got):\n%s", text, diff)
	}
}

func (h *harness) wantTable(t warehouse.Table, want ...string) {
	h.Helper()
	h.wantRows("SELECT * FROM "+sql.Path(t.Name), want...)
}

// wantFeed compares the changes after a version with rows spelt like "(1, ann, -1)".
func (h *harness) wantFeed(t warehouse.Table, after int64, want ...string) {
	h.Helper()
	h.wantRows(fmt.Sprintf("SELECT * EXCEPT (%[1]s) FROM %[2]s WHERE %[1]s > %[3]d",
		warehouse.VersionColumn, sql.Path(warehouse.FeedOf(t.Name)), after), want...)
}
