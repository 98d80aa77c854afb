package models

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/bench"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

// tpchTables gives each table's key, and then its other columns. A suffix gives the type of one that is not an INT64.
var tpchTables = map[string][2]string{
	"region":   {"r_regionkey", "r_name$ r_comment$"},
	"nation":   {"n_nationkey", "n_name$ n_regionkey n_comment$"},
	"supplier": {"s_suppkey", "s_name$ s_address$ s_nationkey s_phone$ s_acctbal. s_comment$"},
	"customer": {"c_custkey", "c_name$ c_address$ c_nationkey c_phone$ c_acctbal. c_mktsegment$ c_comment$"},
	"part":     {"p_partkey", "p_name$ p_mfgr$ p_brand$ p_type$ p_size p_container$ p_retailprice. p_comment$"},
	"partsupp": {"ps_partkey ps_suppkey", "ps_availqty ps_supplycost. ps_comment$"},
	"orders": {
		"o_orderkey", "o_custkey o_orderstatus$ o_totalprice. o_orderdate@ o_orderpriority$ o_clerk$ o_shippriority o_comment$",
	},
	"lineitem": {
		"l_orderkey l_linenumber", "l_partkey l_suppkey l_quantity. l_extendedprice. l_discount. l_tax. l_returnflag$ l_linestatus$ " +
			"l_shipdate@ l_commitdate@ l_receiptdate@ l_shipinstruct$ l_shipmode$ l_comment$",
	},
}

func tpchTable(name string) warehouse.Table {
	t := warehouse.Table{Name: table.Name{Dataset: "tpch", Table: name}, Key: strings.Fields(tpchTables[name][0])}
	for _, column := range slices.Concat(t.Key, strings.Fields(tpchTables[name][1])) {
		kind, typed := map[byte]table.Kind{'$': table.KindString, '.': table.KindNumeric, '@': table.KindDate}[column[len(column)-1]]
		if !typed {
			kind = table.KindInt64
		}
		t.Schema = append(t.Schema, table.Column{Name: strings.TrimRight(column, "$.@"), Type: table.Of(kind)})
	}
	return t
}

func tpchSnapshot() string {
	text := "version: 1\ntables:\n"
	for name := range tpchTables {
		t := tpchTable(name)
		columns := sql.Each(t.Schema, func(c table.Column) string { return fmt.Sprintf("{name: %s, type: %s}", c.Name, c.Type) })
		text += fmt.Sprintf("  %s: {key: [%s], schema: [%s]}\n", name, strings.Join(t.Key, ", "), strings.Join(columns, ", "))
	}
	return text
}

// plainDuckDB runs statements on a file as they are.
func plainDuckDB(b *testing.B, path string) (conn *engine.Conn, done func()) {
	db := testenv.Value(engine.Open(path, engine.Options{ReachFiles: true}))
	conn = testenv.Value(db.Connect())
	b.Cleanup(func() { conn.Close(); db.Close() })
	return conn, func() { conn.Close(); db.Close() }
}

// generateTPCH leaves the data in a folder, as plain.duckdb in the generator's types and warehouse.duckdb as Sluice loads it.
func generateTPCH(b *testing.B, dir string) {
	files := b.TempDir()
	bench.Measure(b, exec.Command(sluicetest.Peer(b, "tpch", "tpchgen-cli"), "parquet", "-s", fmt.Sprint(*scale), "--output-dir", files))
	defer os.RemoveAll(files)
	create := func(file, schema string, columns func(table.Column) string) {
		conn, done := plainDuckDB(b, filepath.Join(dir, file))
		defer done()
		for name := range tpchTables {
			testenv.Value(conn.Exec(b.Context(), fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %[1]s; CREATE TABLE %[1]s.%[2]s AS SELECT %[3]s FROM '%[4]s/%[2]s.parquet'",
				schema, name, strings.Join(sql.Each(tpchTable(name).Schema, columns), ", "), files)))
		}
	}
	create("plain.duckdb", "tpch", func(c table.Column) string { return c.Name })
	create("warehouse.duckdb", "generated", func(c table.Column) string { return c.Name + "::" + render.DuckDBType(c.Type) + " AS " + c.Name })

	s := &site{b: b, path: filepath.Join(dir, "warehouse.duckdb")}
	s.open()
	for name := range tpchTables {
		t := tpchTable(name)
		testenv.Must(b, s.Warehouse.Ensure(b.Context(), t))
		s.commit(warehouse.Write{Table: t.Name, Rows: sql.Select(table.Name{Dataset: "generated", Table: name}, t.Schema)})
	}
	testenv.Must(b, s.Warehouse.Close())
	conn, done := plainDuckDB(b, s.path)
	defer done()
	testenv.Value(conn.Exec(b.Context(), "DROP SCHEMA generated CASCADE"))
}

// edit returns the write that gives some rows new values.
func (s *site) edit(name, where, values string) warehouse.Write {
	t := tpchTable(name)
	from := fmt.Sprintf(" FROM %s WHERE %s", t.Name, where)
	return warehouse.Write{
		Table: t.Name, Scope: warehouse.Scope{Keys: s.analyze("SELECT " + strings.Join(t.Key, ", ") + from)},
		Rows: s.analyze("SELECT * REPLACE (" + values + ")" + from),
	}
}

// changeTPCH replaces one order in every so many, with its lines, and updates 30 rows of the other tables.
func (s *site) changeTPCH(round, every int) {
	// Of each 32 order keys, the generator uses the first eight.
	order := func(key string) string {
		return fmt.Sprintf("MOD(DIV(%[1]s, 32) * 8 + MOD(%[1]s, 32), %d) = %d", key, every, round%every)
	}
	some := func(key string, of float64, count int) string {
		return fmt.Sprintf("MOD(%s, %d) = %d", key, int(of**scale)/count, round)
	}
	s.commit(
		s.edit("orders", order("o_orderkey"), fmt.Sprintf(
			"MOD(o_custkey + 2, %d) + 1 AS o_custkey, o_orderdate + 1 AS o_orderdate, o_totalprice + 1 AS o_totalprice", int(150_000**scale))),
		s.edit("lineitem", order("l_orderkey"), "MOD(l_quantity, 50) + 1 AS l_quantity, l_extendedprice + 1 AS l_extendedprice, "+
			"l_shipdate + 1 AS l_shipdate, l_receiptdate + 1 AS l_receiptdate"),
		s.edit("customer", some("c_custkey", 150_000, 10), "c_acctbal + 1 AS c_acctbal, IF(c_mktsegment = 'BUILDING', 'HOUSEHOLD', 'BUILDING') AS c_mktsegment"),
		s.edit("part", some("p_partkey", 200_000, 10), "MOD(p_size, 50) + 1 AS p_size"),
		s.edit("supplier", some("s_suppkey", 10_000, 5), "s_acctbal + 1 AS s_acctbal"),
		s.edit("partsupp", some("ps_partkey", 200_000, 5)+fmt.Sprintf(" AND ps_suppkey = MOD(ps_partkey, %d) + 1", int(10_000**scale)),
			"ps_availqty + 1 AS ps_availqty, ps_supplycost + 1 AS ps_supplycost"))
	s.commit() // which takes the checkpoint that the change has made due, so that the first model's time is its own
}
