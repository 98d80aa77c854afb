package render_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/analyze"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

var (
	users  = table.Name{Dataset: "shop", Table: "users"}
	orders = table.Name{Dataset: "shop", Table: "orders"}
	tick   = time.Date(2024, time.May, 6, 12, 0, 0, 0, time.UTC)

	schemas = sql.Schemas{
		users:  {column("id", table.KindInt64), column("name", table.KindString), {Name: "tags", Type: table.ArrayOf(table.Of(table.KindString))}},
		orders: {column("id", table.KindInt64), column("user_id", table.KindInt64), column("amount", table.KindNumeric)},
	}
)

func column(name string, kind table.Kind) table.Column {
	return table.Column{Name: name, Type: table.Of(kind)}
}

// Each table has a column that its schema does not expose.
const fixture = `
	CREATE SCHEMA shop;
	CREATE TABLE shop.users (id BIGINT, name VARCHAR, tags VARCHAR[], secret BIGINT);
	INSERT INTO shop.users VALUES (1, 'Ada', ['vip', 'new'], 0), (2, 'Bo', ['new'], 0), (3, NULL, [], 0);
	CREATE TABLE shop.orders (id BIGINT, user_id BIGINT, amount DECIMAL(38,9), secret BIGINT);
	INSERT INTO shop.orders VALUES (10, 1, 10, 0), (11, 1, 2.5, 0), (12, 2, 7, 0), (13, NULL, NULL, 0)`

type harness struct {
	*testing.T
	analyzer sql.Analyzer
	conn     *engine.Conn
}

func newHarness(t *testing.T) harness {
	h := harness{T: t}
	db, err := engine.Open("", engine.Options{Threads: 1})
	h.must(err)
	t.Cleanup(db.Close)
	h.conn, err = db.Connect()
	h.must(err)
	t.Cleanup(h.conn.Close)
	_, err = h.conn.Exec(t.Context(), fixture)
	h.must(err)
	h.analyzer, err = analyze.New()
	h.must(err)
	return h
}

func (h harness) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h harness) query(text string, params map[string]table.Type) *sql.Query {
	h.Helper()
	q, err := h.analyzer.Analyze(text, sql.Env{Tables: schemas, Params: params})
	h.must(err)
	return q
}

func plainName(name table.Name) (string, error) { return name.String(), nil }

func (h harness) rows(q *sql.Query) ([]table.Row, error) {
	text, err := render.DuckDB(q, plainName)
	if err != nil {
		return nil, err
	}
	var rows []table.Row
	for row, err := range h.conn.Query(h.Context(), text, q.Schema) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// viaGoogleSQL stands in for BigQuery: it analyses what that would be sent, over tables with all their columns.
func (h harness) viaGoogleSQL(q *sql.Query) ([]table.Row, error) {
	text, err := render.GoogleSQL(q, plainName)
	if err != nil {
		return nil, err
	}
	physical := sql.Schemas{}
	for name, schema := range schemas {
		physical[name] = append(schema[:len(schema):len(schema)], column("secret", table.KindInt64))
	}
	again, err := h.analyzer.Analyze(text, sql.Env{Tables: physical})
	if err != nil {
		h.Errorf("%v in %s", err, text)
		return nil, err
	}
	if !again.Schema.Equal(q.Schema) {
		h.Errorf("%s has the columns %v, not %v", text, again.Schema, q.Schema)
	}
	return h.rows(again)
}

// foreignWording matches DuckDB's labels and types, generated SQL and names, and the error for what Sluice cannot explain.
var foreignWording = regexp.MustCompile(`\w Error\b|INTERNAL|DuckDB|LINE \d|\b(VARCHAR|BIGINT|HUGEINT|INT128|DOUBLE|DECIMAL|BLOB|BIGNUM)\b|` +
	`sluice_|lambda \w+:|\b_?c_*\d+\b|\$[a-z]|fault in Sluice`)

func (h harness) checkWording(label string, err error) {
	h.Helper()
	if err == nil || !foreignWording.MatchString(err.Error()) {
		return
	}
	if failure, ok := errors.AsType[*engine.Error](err); ok {
		label += fmt.Sprintf(" (%.300s)", failure.Detail)
	}
	h.Errorf("%s: the error is not in GoogleSQL's terms: %v", label, err)
}

// expect runs the query on DuckDB, as GoogleSQL from its text, and as GoogleSQL from its tree.
// It wants rows with "; " between them, or "error: " and a part of the message.
func (h harness) expect(label string, q *sql.Query, want string) {
	h.Helper()
	judge := func(way string, rows []table.Row, err error) {
		h.Helper()
		lines := make([]string, len(rows))
		for i, row := range rows {
			line := table.Struct(row...).String()
			lines[i] = line[1 : len(line)-1]
		}
		got := strings.Join(lines, "; ")
		h.checkWording(label, err)
		if part, fails := strings.CutPrefix(want, "error: "); err != nil && fails && strings.Contains(err.Error(), part) || err == nil && got == want {
			return
		}
		h.Errorf("%s, %s:\n got %s (error: %v)\nwant %s", label, way, got, err, want)
	}
	rows, err := h.rows(q)
	if judge("on DuckDB", rows, err); errors.Is(err, errors.ErrUnsupported) {
		return
	}
	rows, err = h.viaGoogleSQL(q)
	judge("from its text", rows, err)
	rows, err = h.viaGoogleSQL(q.Derive(q.Root, q.Outputs...))
	judge("from its tree", rows, err)
}
