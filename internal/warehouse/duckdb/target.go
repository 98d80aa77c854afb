package duckdb

import (
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// target builds the statements of one write to a table.
type target struct {
	warehouse.Table
	names   names
	version int64
}

// The difference has the table's columns and then these, for each row whose number of copies changes.
const (
	surplus = table.HiddenPrefix + "surplus" // fresh copies less old ones
	copies  = table.HiddenPrefix + "copies"  // fresh copies
)

func (t target) name() string { return t.names.table(t.Name) }

// selecting gives a query's rows with all of the table's columns, in order.
func (t target) selecting(rows *sql.Query) (string, error) {
	var given table.Schema
	from := "(SELECT 1 WHERE false)"
	if rows != nil {
		var err error
		if from, err = t.names.relation(rows); err != nil {
			return "", err
		}
		given = rows.Schema
	}
	for _, c := range given {
		// An INSERT would cast, and so could round.
		if i := t.Schema.Index(c.Name); i < 0 || !t.Schema[i].Type.Equal(c.Type) {
			return "", fmt.Errorf("write to %s: it has no column %s of type %s", t.Name, c.Name, c.Type)
		}
	}
	return "SELECT " + joined(t.Schema, ", ", func(c table.Column) string {
		value := "NULL"
		if given.Index(c.Name) >= 0 {
			value = ident(c.Name)
		}
		return value + "::" + render.DuckDBType(c.Type) + " AS " + ident(c.Name)
	}) + " FROM " + from, nil
}

// insert sorts rows by partition and cluster, so that DuckDB's ranges per row group prune later scans.
func (t target) insert(rows string) string {
	var order []string
	if p := t.Partition; p != nil {
		order = append(order, "date_trunc("+stringLiteral(p.Granularity)+", "+ident(p.Column)+")")
	}
	for _, name := range t.Cluster {
		order = append(order, ident(name))
	}
	if len(order) > 0 {
		rows = "SELECT * FROM (" + rows + ") ORDER BY " + strings.Join(order, ", ")
	}
	return "INSERT INTO " + t.name() + " (" + columnList(t.Schema) + ") " + rows
}

// record appends rows to the feed. They have the table's columns and then a sign.
func (t target) record(rows string) string {
	return fmt.Sprintf("INSERT INTO %s (%s, %s, %s) SELECT *, %d FROM (%s)",
		t.names.table(warehouse.FeedOf(t.Name)), columnList(t.Schema), warehouse.SignColumn, warehouse.VersionColumn, t.version, rows)
}

// within is the table's rows that lie in the scope, for a FROM clause.
func (t target) within(keys table.Schema, nullable []bool) string {
	return t.name() + " AS a SEMI JOIN " + scopeTable + " AS b ON " + matching(keys, nullable)
}

// matching compares the columns of a and b. Only plain equality lets DuckDB push a join's keys into the scan.
func matching(columns table.Schema, nullable []bool) string {
	terms := make([]string, len(columns))
	for i, c := range columns {
		operator := " = "
		if nullable[i] || c.Type.Kind == table.KindArray || c.Type.Kind == table.KindStruct {
			operator = " IS NOT DISTINCT FROM "
		}
		terms[i] = "a." + ident(c.Name) + operator + "b." + ident(c.Name)
	}
	return strings.Join(terms, " AND ")
}

func (t target) difference(old string) string {
	return fmt.Sprintf(`CREATE OR REPLACE TEMP TABLE %[1]s AS
		SELECT %[2]s, sum(%[3]s)::BIGINT AS %[4]s, count(*) FILTER (%[3]s > 0) AS %[5]s
		FROM (SELECT %[2]s, -1 AS %[3]s FROM %[6]s UNION ALL SELECT *, 1 FROM %[7]s)
		GROUP BY %[8]s HAVING sum(%[3]s) <> 0`,
		diffTable, columnList(t.Schema), warehouse.SignColumn, surplus, copies, old, freshTable,
		strings.Join(append([]string{columnList(t.Schema)}, t.spellings("")...), ", "))
}

// spellings tell apart values that compare equal but are not the same: 0 and -0, a month and 30 days.
func (t target) spellings(qualifier string) []string {
	var spellings []string
	for _, c := range t.Schema {
		switch {
		case c.Type.Kind == table.KindFloat64:
			spellings = append(spellings, "("+qualifier+ident(c.Name)+" = 0 AND signbit("+qualifier+ident(c.Name)+"))")
		case holdsInterval(c.Type):
			spellings = append(spellings, qualifier+ident(c.Name)+"::VARCHAR")
		}
	}
	return spellings
}

func holdsInterval(t table.Type) bool {
	return t.Kind == table.KindInterval || t.Elem != nil && holdsInterval(*t.Elem) ||
		slices.ContainsFunc(t.Fields, func(f table.Column) bool { return holdsInterval(f.Type) })
}

// identity is the columns by which a row is deleted.
func (t target) identity() table.Schema {
	if len(t.Key) == 0 {
		return t.Schema
	}
	return t.Schema.Pick(t.Key...)
}

// deleteRemoved deletes every copy of the rows that lose one.
func (t target) deleteRemoved(nullable []bool) string {
	condition := matching(t.identity(), nullable)
	if len(t.Key) == 0 {
		theirs := t.spellings("b.")
		for i, ours := range t.spellings("a.") {
			condition += " AND " + ours + " IS NOT DISTINCT FROM " + theirs[i]
		}
	}
	return fmt.Sprintf("DELETE FROM %s AS a USING %s AS b WHERE b.%s < 0 AND %s", t.name(), diffTable, surplus, condition)
}

// lacking is the rows that the table lacks after deleteRemoved.
func (t target) lacking() string {
	if len(t.Key) > 0 {
		return "SELECT " + columnList(t.Schema) + " FROM " + diffTable + " WHERE " + surplus + " > 0"
	}
	return "SELECT " + columnList(t.Schema) + " FROM " + repeated(fmt.Sprintf("if(%[1]s > 0, %[1]s, %[2]s)", surplus, copies))
}

// signed is the difference as rows for record.
func (t target) signed() string {
	from := diffTable
	if len(t.Key) == 0 {
		from = repeated("abs(" + surplus + ")")
	}
	return "SELECT " + columnList(t.Schema) + ", sign(" + surplus + ") FROM " + from
}

func repeated(times string) string {
	return "(SELECT *, unnest(range(" + times + ")) AS " + table.HiddenPrefix + "copy FROM " + diffTable + ")"
}
