package erasure

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	_ "github.com/mattn/go-sqlite3"

	"example.com/sluice/internal/sluicetest"
	tree "example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb"
)

// inWarehouse names the tables, feeds and writers that have some text.
func inWarehouse(t *testing.T, p *sluicetest.Project, text string) (found []string) {
	w := testenv.Value(duckdb.Open(t.Context(), duckdb.Config{Path: filepath.Join(p.Dir, ".sluice", "warehouse.duckdb")}))
	defer w.Close()
	scan := func(name table.Name, schema table.Schema) {
		for _, row := range testenv.Value(warehouse.ReadAll(t.Context(), w, tree.Select(name, schema))) {
			inBytes := func(v table.Value) bool { return v.Kind() == table.KindBytes && strings.Contains(v.Text(), text) }
			if strings.Contains(string(schema.AppendJSON(nil, row)), text) || slices.ContainsFunc(row, inBytes) {
				found = append(found, name.String())
			}
		}
	}
	catalog := testenv.Value(w.Catalog(t.Context(), 0))
	for name, state := range catalog.Tables {
		if scan(name, state.Schema); !state.NoFeed {
			scan(warehouse.FeedOf(name), warehouse.FeedSchema(state.Schema))
		}
	}
	for name, writer := range catalog.Writers {
		if strings.Contains(string(writer.Progress), text) {
			found = append(found, name)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// inStore names the store's tables that have some text.
func inStore(t *testing.T, p *sluicetest.Project, text string) (found []string) {
	db := testenv.Value(sql.Open("sqlite3", filepath.Join(p.Dir, ".sluice", "store.db")))
	defer db.Close()
	read := func(query string) (lines []string) {
		rows := testenv.Value(db.QueryContext(t.Context(), query))
		defer rows.Close()
		cells := tree.Each(testenv.Value(rows.Columns()), func(string) any { return new(sql.RawBytes) })
		for rows.Next() {
			must(t, rows.Scan(cells...))
			lines = append(lines, strings.Join(tree.Each(cells, func(cell any) string { return string(*cell.(*sql.RawBytes)) }), " "))
		}
		must(t, rows.Err())
		return lines
	}
	for _, name := range read("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name") {
		if strings.Contains(strings.Join(read(fmt.Sprintf("SELECT * FROM %q", name)), " "), text) {
			found = append(found, name)
		}
	}
	return found
}
