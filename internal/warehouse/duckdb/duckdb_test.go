package duckdb_test

import (
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb"
	"example.com/sluice/internal/warehouse/duckdb/engine"
	"example.com/sluice/internal/warehouse/warehousetest"
)

type file string

func newFile(t *testing.T) file { return file(filepath.Join(t.TempDir(), "warehouse.duckdb")) }

func (f file) Open(t *testing.T) warehouse.Warehouse {
	w, err := duckdb.Open(t.Context(), duckdb.Config{Path: string(f)})
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func (f file) CreateForeign(t *testing.T, name table.Name) {
	f.exec(t, "CREATE SCHEMA "+name.Dataset+"; CREATE TABLE "+name.String()+" AS SELECT 7::BIGINT AS n")
}

func (f file) exec(t *testing.T, statements string) {
	db, err := engine.Open(string(f), engine.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if _, err := conn.Exec(t.Context(), statements); err != nil {
		t.Fatal(err)
	}
}

func TestConformance(t *testing.T) {
	warehousetest.Run(t, func(t *testing.T) warehousetest.Storage { return newFile(t) })
}

func TestNewerFormatIsRefused(t *testing.T) {
	f := newFile(t)
	f.Open(t).Close()
	f.exec(t, "UPDATE sluice_state.entries SET state = '99' WHERE kind = 'format'")
	if _, err := duckdb.Open(t.Context(), duckdb.Config{Path: string(f)}); err == nil || !strings.Contains(err.Error(), "version 99") {
		t.Fatalf("got %v, want a refusal that names the version", err)
	}
}
