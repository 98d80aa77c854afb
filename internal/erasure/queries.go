package erasure

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Finder makes the queries over the rows of erased subjects in one table. The columns must be among the table's.
type Finder struct {
	Analyzer sql.Analyzer
	Columns  Columns
}

var standIn = table.Name{Dataset: warehouse.WorkDataset, Table: "sought"}

const alias = table.HiddenPrefix + "row"

func erased(column, kind string) string {
	return fmt.Sprintf("IFNULL(TO_HEX(SHA256(CONCAT(%s, CAST(%s.%s AS STRING)))), '') IN (SELECT digest FROM %s)",
		sql.Literal(digestColumn.Type, table.String(kind+":")), alias, sql.Ident(column), sql.Path(Table.Name))
}

func (f Finder) anyErased() string {
	return "(" + strings.Join(sql.Each(slices.Sorted(maps.Keys(f.Columns)), func(c string) string { return erased(c, f.Columns[c]) }), " OR ") + ")"
}

func (f Finder) query(rows *sql.Query, outputs, where string) (*sql.Query, error) {
	text := "SELECT " + outputs + " FROM " + sql.FromAs(standIn, alias) + " WHERE " + where
	q, err := f.Analyzer.Analyze(text, sql.Env{Tables: sql.Schemas{standIn: rows.Schema, Table.Name: {digestColumn}}})
	if err != nil {
		return nil, fmt.Errorf("prepare the search for erased keys: %w", err)
	}
	return q.Bind(standIn, rows), nil
}

func list(columns ...string) string {
	return strings.Join(sql.Each(columns, func(name string) string { return alias + "." + sql.Ident(name) }), ", ")
}

// Without leaves them out of some rows.
func (f Finder) Without(rows *sql.Query) (*sql.Query, error) {
	return f.query(rows, list(rows.Schema.Names()...), "NOT "+f.anyErased())
}

// Select gives some of their columns.
func (f Finder) Select(t warehouse.Table, columns ...string) (*sql.Query, error) {
	return f.query(sql.Select(t.Name, t.Schema), list(columns...), f.anyErased())
}

// Removal returns the writes that delete them. That is an ordinary change, which the table's readers follow.
func (f Finder) Removal(t warehouse.Table) (writes []warehouse.Write, _ error) {
	for _, column := range slices.Sorted(maps.Keys(f.Columns)) {
		keys, err := f.query(sql.Select(t.Name, t.Schema.Pick(column)), "DISTINCT "+list(column), erased(column, f.Columns[column]))
		if err != nil {
			return nil, err
		}
		writes = append(writes, warehouse.Write{Table: t.Name, Scope: warehouse.Scope{Keys: keys}})
	}
	return writes, nil
}

// Count counts those of some digests, or with none given, of all that are erased.
func (f Finder) Count(ctx context.Context, w warehouse.Warehouse, t warehouse.Table, digests []string) (int64, error) {
	q, err := f.query(sql.Select(t.Name, t.Schema.Pick(slices.Sorted(maps.Keys(f.Columns))...)), "COUNT(*) AS found", f.anyErased())
	if err != nil {
		return 0, err
	}
	if len(digests) > 0 {
		q = q.Bind(Table.Name, sql.Values(table.Schema{digestColumn}, sql.Each(digests, func(d string) table.Row { return table.Row{table.String(d)} })))
	}
	rows, err := warehouse.ReadAll(ctx, w, q)
	if err != nil {
		return 0, fmt.Errorf("count the erased rows of %s: %w", t.Name, err)
	}
	return rows[0][0].Int64(), nil
}
