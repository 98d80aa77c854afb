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
	// rows is how many it has.
	rows int64
	// unique is the write's promise.
	unique bool
	// long is nil unless the write is to be weighed.
	long *longBytes
}

// The difference has the table's columns and then these, for each old or fresh row.
const (
	surplus = table.HiddenPrefix + "surplus" // fresh copies less old ones
	copies  = table.HiddenPrefix + "copies"  // fresh copies
)

// place is the column in which the old rows have their row ids.
const place = table.HiddenPrefix + "place"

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
	if p := t.Partition; p.ByTime() {
		order = append(order, "date_trunc("+stringLiteral(p.Granularity)+", "+ident(p.Column)+")")
	} else if p != nil {
		order = append(order, fmt.Sprintf("%s // %d", ident(p.Column), p.Range.Interval))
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

// placed selects the table's rows, as a, with their places.
func (t target) placed() string {
	if t.hidesRowID() {
		return "SELECT a.* FROM " + t.name() + " AS a"
	}
	return "SELECT a.*, a.rowid AS " + place + " FROM " + t.name() + " AS a"
}

// sparseRows is how many rows a table has for each key of a scope if most of its vectors hold none of them.
const sparseRows = 4 * vectorRows

// within is placed for the rows that lie in a scope of so many keys. Few rows are found by their key columns alone, and then
// fetched by their places, so that the other columns are not unpacked in vain.
func (t target) within(count int64, keys table.Schema, nullable []bool) string {
	inScope := " SEMI JOIN " + scopeRows + " AS b ON " + matching(keys, nullable)
	if count*sparseRows > t.rows || len(keys) == len(t.Schema) || t.hidesRowID() {
		return t.placed() + inScope
	}
	places := "SELECT a.rowid AS " + place + " FROM " + t.name() + " AS a" + inScope
	return t.placed() + " SEMI JOIN (" + places + ") AS b ON a.rowid = b." + place
}

// before is placed for the rows whose partitioning column is below a limit.
func (t target) before(limit table.Value) string {
	return t.placed() + " WHERE a." + ident(t.Partition.Column) + " < " + render.DuckDBLiteral(table.Of(limit.Kind()), limit)
}

func (t target) hidesRowID() bool { return t.Schema.Index("rowid") >= 0 }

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

func (t target) difference(old, rows string) string {
	return createTemporary(diffTable, fmt.Sprintf(`SELECT %[1]s, sum(%[2]s)::BIGINT AS %[3]s, count(*) FILTER (%[2]s > 0) AS %[4]s
		FROM (SELECT %[1]s, -1 AS %[2]s FROM %[5]s UNION ALL SELECT *, 1 FROM (%[6]s)) GROUP BY %[7]s`,
		columnList(t.Schema), warehouse.SignColumn, surplus, copies, old, rows,
		strings.Join(append([]string{columnList(t.Schema)}, t.spellings("")...), ", ")))
}

// offences is an aggregate of the difference that is positive if fresh rows repeat a key or lack a required value.
func (t target) offences() string {
	counts := []string{"0"}
	if !t.unique && len(t.Key) > 0 {
		counts = append(counts, fmt.Sprintf("sum(%[1]s) - count(DISTINCT row(%[2]s)) FILTER (%[1]s > 0)", copies, columnList(t.identity())))
	}
	for _, c := range t.Schema {
		if c.Required {
			counts = append(counts, "count(*) FILTER ("+ident(c.Name)+" IS NULL)")
		}
	}
	return strings.Join(counts, " + ")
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

// deleteRemoved deletes every copy of the rows that lose one. Where it can, it spares the table a second search by key.
func (t target) deleteRemoved(old string) string {
	condition := "b." + surplus + " < 0 AND " + matching(t.identity(), slices.Repeat([]bool{true}, len(t.identity())))
	if len(t.Key) == 0 {
		theirs := t.spellings("b.")
		for i, ours := range t.spellings("a.") {
			condition += " AND " + ours + " IS NOT DISTINCT FROM " + theirs[i]
		}
	}
	if old == t.name() || t.hidesRowID() || t.rows <= fewRows {
		return fmt.Sprintf("DELETE FROM %s AS a USING %s AS b WHERE %s", t.name(), diffTable, condition)
	}
	return fmt.Sprintf("DELETE FROM %s WHERE rowid IN (SELECT a.%s FROM %s AS a, %s AS b WHERE %s)", t.name(), place, old, diffTable, condition)
}

// lacking is the rows that the table lacks after deleteRemoved.
func (t target) lacking() string {
	if len(t.Key) > 0 {
		return "SELECT " + columnList(t.Schema) + " FROM " + diffTable + " WHERE " + surplus + " > 0"
	}
	return "SELECT " + columnList(t.Schema) + " FROM " + repeated(fmt.Sprintf("CASE WHEN %[1]s < 0 THEN %[2]s ELSE %[1]s END", surplus, copies))
}

// signed is the difference as rows for record.
func (t target) signed() string {
	from := diffTable + " WHERE " + surplus + " <> 0"
	if len(t.Key) == 0 {
		from = repeated("abs(" + surplus + ")")
	}
	return "SELECT " + columnList(t.Schema) + ", sign(" + surplus + ") FROM " + from
}

func repeated(times string) string {
	return "(SELECT *, unnest(range(" + times + ")) AS " + table.HiddenPrefix + "copy FROM " + diffTable + ")"
}
