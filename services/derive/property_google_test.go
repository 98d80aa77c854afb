package derive_test

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/analyze/scripttest"
	"example.com/sluice/internal/sql/narrow"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// googleWarehouse runs what BigQuery would make of each query: the text that it is sent, as Google's analyzer reads it.
// That reads no more of a table than its part, whatever the table is clustered by.
type googleWarehouse struct {
	warehouse.Warehouse
	analyzer sql.Analyzer
}

func noteTables(tables sql.Schemas, q *sql.Query) {
	for _, ref := range q.Refs {
		if ref.Bound != nil {
			noteTables(tables, ref.Bound)
			continue
		}
		if tables[ref.Name] == nil { // a query may read none of its columns
			tables[ref.Name] = table.Schema{}
		}
		for _, c := range ref.Schema {
			if tables[ref.Name].Index(c.Name) < 0 {
				tables[ref.Name] = append(tables[ref.Name], c)
			}
		}
	}
}

// partsRead counts the parts that queries have read in place of tables.
var partsRead atomic.Int64

func narrowedText(q *sql.Query, tables sql.Schemas) (string, error) {
	names := map[table.Name]string{}
	spell := func(q *sql.Query) (string, error) {
		return render.GoogleSQL(q, func(name table.Name) (string, error) { return cmp.Or(names[name], sql.Path(name)), nil })
	}
	q, parts := narrow.Query(q, narrow.Tables{
		Small: func(name table.Name) bool { return warehouse.IsStage(name) || name.Dataset == warehouse.FeedDataset },
		Prunes: func(name table.Name) []string {
			if warehouse.IsStage(name) || name.Dataset == warehouse.FeedDataset {
				return nil
			}
			return slices.DeleteFunc(tables[name].Names(), func(c string) bool {
				_, plain := sql.StandIns[tables[name].Pick(c)[0].Type.Kind]
				return !plain
			})
		},
	})
	for _, part := range parts {
		from, where := sql.FromAs(part.Table, "_sluice_part"), "TRUE"
		for i, r := range part.Ranges {
			values, err := spell(r.Values)
			if err != nil {
				return "", err
			}
			ends, column := fmt.Sprint("_sluice_ends", i), "_sluice_part."+sql.Ident(r.Column.Name)
			from += ", (SELECT MIN(value) AS low, MAX(value) AS high, COUNTIF(value IS NULL) AS missing FROM (" + values + ")) AS " + ends
			where += fmt.Sprintf(" AND (%[1]s BETWEEN %[2]s.low AND %[2]s.high OR %[3]t AND %[1]s IS NULL AND %[2]s.missing > 0)", column, ends, r.Nulls)
		}
		names[part.As] = "(SELECT _sluice_part.* FROM " + from + " WHERE " + where + ")"
		partsRead.Add(1)
	}
	return spell(q)
}

func (w googleWarehouse) reread(queries ...**sql.Query) error {
	for _, q := range queries {
		if *q == nil {
			continue
		}
		tables := sql.Schemas{}
		noteTables(tables, *q)
		text, err := narrowedText(*q, tables)
		if err == nil {
			err = scripttest.Refusal(text)
		}
		if err != nil {
			return fmt.Errorf("%w in\n%s", err, text)
		}
		read, err := w.analyzer.Analyze(text, sql.Env{Tables: tables})
		if err != nil {
			return fmt.Errorf("%w in\n%s", err, text)
		}
		if !read.Schema.Equal((*q).Schema) {
			return fmt.Errorf("the columns are %v, not %v, in\n%s", read.Schema, (*q).Schema, text)
		}
		*q = read
	}
	return nil
}

func (w googleWarehouse) Read(ctx context.Context, q *sql.Query) iter.Seq2[table.Row, error] {
	if err := w.reread(&q); err != nil {
		return func(yield func(table.Row, error) bool) { yield(nil, err) }
	}
	return w.Warehouse.Read(ctx, q)
}

func (w googleWarehouse) Commit(ctx context.Context, c warehouse.Commit) (warehouse.Result, error) {
	c.Writes, c.Checks = slices.Clone(c.Writes), slices.Clone(c.Checks)
	var queries []**sql.Query
	for i := range c.Writes {
		queries = append(queries, &c.Writes[i].Scope.Keys, &c.Writes[i].Rows)
	}
	for i := range c.Checks {
		queries = append(queries, &c.Checks[i].Query)
	}
	if err := w.reread(queries...); err != nil {
		return warehouse.Result{}, err
	}
	return w.Warehouse.Commit(ctx, c)
}
