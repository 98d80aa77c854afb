package engine_test

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/shopspring/decimal"

	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

var must = testenv.Must

// open returns a connection to a new database with a table t of one column v.
func open(t *testing.T, of table.Type) (*engine.Conn, table.Schema) {
	db, err := engine.Open(filepath.Join(t.TempDir(), "test.duckdb"), engine.Options{Threads: 1})
	must(t, err)
	t.Cleanup(db.Close)
	conn, err := db.Connect()
	must(t, err)
	t.Cleanup(conn.Close)
	_, err = conn.Exec(t.Context(), "CREATE TABLE t (v "+render.DuckDBType(of)+")")
	must(t, err)
	return conn, table.Schema{{Name: "v", Type: of}}
}

func TestValuesPassExactly(t *testing.T) {
	scalars := []table.Value{
		table.Bool(true), table.Int64(math.MinInt64), table.Float64(math.Copysign(0, -1)), table.String("short\x00"), table.String(strings.Repeat("é", 40)),
		table.Numeric(decimal.RequireFromString("-99999999999999999999999999999.999999999")), table.BigNumeric(decimal.New(-256, -38)), table.BigNumeric(decimal.New(5, 38)),
		table.Bytes([]byte{0xff, 0}), table.JSON(`{"a": 1}`), table.Date(table.MinDays), table.Time(1), table.Datetime(table.MinMicros),
		table.Timestamp(table.MaxMicros), table.Interval(-1, 2, -3),
	}
	var fields table.Schema
	for i, v := range scalars {
		fields = append(fields, table.Column{Name: "f" + strconv.Itoa(i), Type: table.Of(v.Kind())})
	}
	conn, schema := open(t, table.ArrayOf(table.StructOf(table.Column{Name: "inner", Type: table.ArrayOf(table.StructOf(fields...))})))
	full, empty := table.Struct(scalars...), table.Struct(make([]table.Value, len(scalars))...)
	shapes := []table.Value{
		table.Array(table.Struct(table.Array(full, empty, table.Null)), table.Null), table.Null, table.Array(), table.Array(table.Struct(table.Null), table.Struct(table.Array(full))),
	}
	rows := make([]table.Row, 5000) // more than two vectors
	for i := range rows {
		rows[i] = table.Row{shapes[i%len(shapes)]}
	}
	must(t, conn.Append(t.Context(), "", "", "t", schema, rows))
	count := 0
	for row, err := range conn.Query(t.Context(), "SELECT v FROM t", schema) {
		if must(t, err); !row[0].Equal(rows[count][0]) {
			t.Fatalf("row %d is %q, not %q", count, row, rows[count])
		}
		count++
	}
	if count != len(rows) {
		t.Errorf("read %d rows of %d", count, len(rows))
	}
}

func TestAppendNamesTheValueThatDoesNotFit(t *testing.T) {
	conn, schema := open(t, table.Of(table.KindNumeric))
	for _, bad := range []table.Value{table.Numeric(decimal.New(1, -10)), table.Numeric(decimal.New(1, 29)), table.String("1")} {
		err := conn.Append(t.Context(), "", "", "t", schema, []table.Row{{table.Null}, {bad}})
		if fault, ok := errors.AsType[*warehouse.ValueError](err); !ok || fault.Row != 1 || fault.Column != "v" {
			t.Errorf("%s gives %v", bad, err)
		}
	}
	if n, err := conn.Exec(t.Context(), "DELETE FROM t"); n != 0 || err != nil {
		t.Errorf("%d rows were added; error: %v", n, err)
	}
}

func TestCancellingStopsAQueryAndKeepsTheConnection(t *testing.T) {
	conn, schema := open(t, table.Of(table.KindInt64))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range conn.Query(ctx, "SELECT * FROM range(1000000000000)", schema) {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("got %v", last)
	}
	_, err := conn.Exec(t.Context(), "SELECT 1")
	must(t, err)
}

func TestSQLIsConfined(t *testing.T) {
	conn, _ := open(t, table.Of(table.KindInt64))
	dir := t.TempDir()
	path := filepath.Join(dir, "rows.csv")
	must(t, os.WriteFile(path, []byte("v\n1\n"), 0o600))
	for statement, want := range map[string]string{
		"SELECT * FROM read_csv('" + path + "')":      "Permission",
		"SELECT * FROM read_blob('" + path + "')":     "Permission",
		"SELECT * FROM glob('" + dir + "/*')":         "Permission",
		"COPY t TO '" + path + "'":                    "Permission",
		"ATTACH '" + dir + "/other.duckdb'":           "Permission",
		"INSTALL '" + dir + "/none.duckdb_extension'": "Permission",
		"LOAD '" + dir + "/none.duckdb_extension'":    "Permission",
		"SET autoload_known_extensions = true":        "locked",
		"SET memory_limit = '1TB'":                    "locked",
	} {
		_, err := conn.Exec(t.Context(), statement)
		if failure, ok := errors.AsType[*engine.Error](err); !ok || !strings.Contains(failure.Detail, want) {
			t.Errorf("%s: got %v, want a refusal with %q", statement, err, want)
		}
	}
}

func TestUmaskReachesTheLogAndWhatSpills(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	dir := t.TempDir()
	db, err := engine.Open(filepath.Join(dir, "test.duckdb"), engine.Options{Threads: 1, MemoryLimit: 16 << 20})
	must(t, err)
	defer db.Close()
	conn, err := db.Connect()
	must(t, err)
	defer conn.Close()
	_, err = conn.Exec(t.Context(), "CREATE TABLE logged (n BIGINT); CREATE TEMP TABLE spilled AS SELECT hash(range) FROM range(4000000)")
	must(t, err)

	beside, _ := filepath.Glob(filepath.Join(dir, "*")) // the patterns are valid
	spilled, _ := filepath.Glob(filepath.Join(dir, "*.tmp", "*"))
	if len(beside) != 3 || len(spilled) == 0 {
		t.Fatalf("got %v and %v, want the file, its log, and a folder that is in use", beside, spilled)
	}
	for _, path := range append(beside, spilled...) {
		info, err := os.Stat(path)
		if must(t, err); info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}
