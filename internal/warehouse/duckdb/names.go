package duckdb

import (
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// stageCatalog is a database in memory, so that staged rows cost no disk write and vanish in a crash.
const stageCatalog = "sluice_staging"

// A write's temporary tables.
const (
	scopeTable = "temp.main.scope"
	oldTable   = "temp.main.old"
	freshTable = "temp.main.fresh"
	diffTable  = "temp.main.diff"
)

// scopeRows reads the scope. DuckDB hands a join's keys to the other side's scan, as a Bloom filter, only if they have
// passed a filter that it cannot see through.
const scopeRows = "(FROM " + scopeTable + " WHERE random() < 2)"

// names maps a project's names to DuckDB's. A dataset is a schema.
type names struct{ catalog string }

var ident = render.DuckDBIdent

func (n names) dataset(dataset string) string { return ident(n.catalog) + "." + ident(dataset) }

func (n names) table(name table.Name) string {
	switch {
	case name == warehouse.ScopeTable:
		return scopeRows
	case name == warehouse.OldRowsTable:
		return oldTable
	case name.Dataset == warehouse.StageDataset:
		return stageCatalog + ".main." + ident(name.Table)
	default:
		return n.dataset(name.Dataset) + "." + ident(name.Table)
	}
}

func (n names) render(q *sql.Query) (string, error) {
	return render.DuckDB(q, func(name table.Name) (string, error) { return n.table(name), nil })
}

// relation renders a query for a FROM clause, with the columns named as in its schema.
func (n names) relation(q *sql.Query) (string, error) {
	text, err := n.render(q)
	return "(" + text + ") AS given(" + columnList(q.Schema) + ")", err
}

func joined[T any](items []T, separator string, spell func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return strings.Join(texts, separator)
}

func columnList(schema table.Schema) string { return joined(schema.Names(), ", ", ident) }

// declaration leaves some columns uncompressed. DuckDB would take several times as long to unpack as to read a NUMERIC,
// and text that is a table's whole key, of which every write reads all. Text in a feed is soon deleted.
func declaration(c table.Column, of warehouse.Table) string {
	text := ident(c.Name) + " " + render.DuckDBType(c.Type)
	isText := c.Type.Kind == table.KindString || c.Type.Kind == table.KindBytes
	isKey := len(of.Key) == 1 && strings.EqualFold(of.Key[0], c.Name)
	if c.Type.Kind == table.KindNumeric || isText && (isKey || of.Name.Dataset == warehouse.FeedDataset) {
		text += " USING COMPRESSION uncompressed"
	}
	return text
}

func (n names) createTable(t warehouse.Table) string {
	return "CREATE TABLE " + n.table(t.Name) + " (" + joined(t.Schema, ", ", func(c table.Column) string { return declaration(c, t) }) + ")"
}

func stringLiteral(text string) string {
	return render.DuckDBLiteral(table.Of(table.KindString), table.String(text))
}
