package duckdb_test

import (
	"errors"
	"strings"
	"testing"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/analyze"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb"
)

func TestLongRowsAreKeptWithinTheLimit(t *testing.T) {
	const length, room = 20_000, 10
	ctx := t.Context()
	w := testenv.Value(duckdb.Open(ctx, duckdb.Config{VectorBytes: room*length + length/2}))
	defer w.Close()
	schema := table.Schema{{Name: "id", Type: table.Of(table.KindInt64)}, {Name: "body", Type: table.Of(table.KindString)}}
	docs, doubled := table.Name{Dataset: "d", Table: "docs"}, table.Name{Dataset: "d", Table: "doubled"}
	testenv.Must(t, w.Ensure(ctx, warehouse.Table{Name: docs, Schema: schema, Key: []string{"id"}}))
	testenv.Must(t, w.Ensure(ctx, warehouse.Table{Name: doubled, Schema: schema}))
	writer := testenv.Value(w.Claim(ctx, "loader"))
	commit := func(writes ...warehouse.Write) error {
		c := writer.Next()
		c.Writes = writes
		result, err := w.Commit(ctx, c)
		if err == nil {
			writer = c.After(result)
		}
		return err
	}
	put := func(first, last int64, body string) error {
		stage := testenv.Value(w.Stage(ctx, docs, schema))
		for id := first; id <= last; id++ {
			testenv.Must(t, stage.Append(ctx, []table.Row{{table.Int64(id), table.String(body)}}))
		}
		keys := warehouse.Scope{Keys: sql.Select(stage.Name(), schema.Pick("id"))}
		return commit(warehouse.Write{Table: docs, Scope: keys, Rows: sql.Select(stage.Name(), schema)})
	}
	state := func() warehouse.State { return testenv.Value(w.Catalog(ctx, 0)).Tables[docs] }
	wantRefused := func(name table.Name, err error) {
		t.Helper()
		if refusal, ok := errors.AsType[*warehouse.LongRowsError](err); !ok || refusal.Table != name {
			t.Fatalf("want %s refused, got %v", name, err)
		}
	}

	testenv.Must(t, put(1, room, strings.Repeat("a", length)))
	wantRefused(docs, put(room+1, room+1, strings.Repeat("a", length)))
	if size := state().Size; size.Rows != room || size.LongBytes != room*length {
		t.Errorf("after a refusal the size is %+v", size)
	}
	copied := warehouse.Write{Table: doubled, Rows: sql.Select(docs, schema)}
	wantRefused(doubled, commit(copied, copied))

	analyzer := testenv.Value(analyze.New())
	for _, made := range []string{"REPEAT('x', 30000)", "ARRAY_TO_STRING(ARRAY(SELECT 'xx' FROM UNNEST(GENERATE_ARRAY(1, 15000))), '')"} {
		built := testenv.Value(analyzer.Analyze("SELECT id, "+made+" AS body FROM UNNEST([1, 2, 3, 4, 5, 6, 7, 8]) id", sql.Env{}))
		wantRefused(doubled, commit(warehouse.Write{Table: doubled, Rows: built}))
	}
	lists := table.Name{Dataset: "d", Table: "lists"}
	for _, element := range []string{"n", "'12345678'", "STRUCT(n, n AS m, n AS o)"} {
		built := testenv.Value(analyzer.Analyze("SELECT ARRAY_AGG("+element+") AS list FROM UNNEST(GENERATE_ARRAY(1, 30000)) n", sql.Env{}))
		testenv.Must(t, errors.Join(w.Drop(ctx, lists), w.Ensure(ctx, warehouse.Table{Name: lists, Schema: built.Schema})))
		wantRefused(lists, commit(warehouse.Write{Table: lists, Rows: built}))
	}

	// Each update adds two rows to the feed.
	begun := state().FeedStart
	for i, letter := range "bcdefg" {
		testenv.Must(t, put(1, 1, strings.Repeat(string(letter), length)))
		if now := state(); (now.FeedStart == now.Version) != (i == room/2) || i < room/2 && now.FeedStart != begun {
			t.Errorf("after update %d the feed starts at %d, and the table is at %d", i+1, now.FeedStart, now.Version)
		}
	}

	// A commit's later writes still find its changes in the feed.
	ids := table.Name{Dataset: "d", Table: "ids"}
	testenv.Must(t, w.Ensure(ctx, warehouse.Table{Name: ids, Schema: schema.Pick("id")}))
	other := testenv.Value(analyzer.Analyze("SELECT id, REPEAT('z', 20000) AS body FROM UNNEST(GENERATE_ARRAY(1, 10)) id", sql.Env{}))
	testenv.Must(t, commit(warehouse.Write{Table: docs, Scope: warehouse.Scope{Everything: true}, Rows: other},
		warehouse.Write{Table: ids, Rows: sql.Select(warehouse.FeedOf(docs), schema.Pick("id"))}))
	if read := testenv.Value(w.Catalog(ctx, 0)).Tables[ids].Size.Rows; read != 2*room || state().FeedStart != state().Version {
		t.Errorf("the commit read %d changes, and left %+v", read, state())
	}

	testenv.Must(t, put(1, 5, "short"))
	testenv.Must(t, put(room+1, room+5, strings.Repeat("a", length)))
	// Among many short rows, few long ones share a vector.
	testenv.Must(t, put(100, 4300, "short"))
	testenv.Must(t, put(5000, 5005, strings.Repeat("a", length)))
}
