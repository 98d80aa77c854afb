package load

import (
	"fmt"
	"strconv"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// A keyed table's stage holds changes: the table's columns, then these.
const (
	// seqColumn orders the changes of one key.
	seqColumn = table.HiddenPrefix + "seq"
	// deletedColumn marks a change that removes its key.
	deletedColumn = table.HiddenPrefix + "deleted"
	// keptColumn has a character for each column, '1' where the value is to come from the table.
	keptColumn = table.HiddenPrefix + "kept"
	// fromColumn, with a number for each column of the key, names the row that has those values.
	fromColumn = table.HiddenPrefix + "from_"
)

// anyStage stands for the stage in a query that is analysed once and run over many.
var anyStage = table.Name{Dataset: warehouse.StageDataset, Table: "changes"}

// target turns stages into writes to one table, for as long as its definition stays the same.
type target struct {
	warehouse.Table
	key      []int // the key's places in the schema
	staged   table.Schema
	analyzer sql.Analyzer
	queries  map[contents]*sql.Query
}

// contents is what a stage's query has to cope with. Most need neither a grouping nor a join.
type contents struct {
	repeats bool // a key may have several changes
	keeps   bool // a change may take values from the table
}

func newTarget(t warehouse.Table, analyzer sql.Analyzer) (*target, error) {
	made := &target{Table: t, staged: t.Schema.Nullable(), analyzer: analyzer, queries: map[contents]*sql.Query{}}
	if len(t.Key) == 0 {
		return made, nil
	}
	made.staged = append(made.staged,
		table.Column{Name: seqColumn, Type: table.Of(table.KindInt64)},
		table.Column{Name: deletedColumn, Type: table.Of(table.KindBool)},
		table.Column{Name: keptColumn, Type: table.Of(table.KindString)})
	for n, name := range t.Key {
		i := t.Schema.Index(name)
		if i < 0 {
			return nil, fmt.Errorf("the key of %s names %q, which is none of its columns %v", t.Name, name, t.Schema.Names())
		}
		made.key = append(made.key, i)
		made.staged = append(made.staged, table.Column{Name: fromColumn + strconv.Itoa(n), Type: t.Schema[i].Type})
	}
	return made, nil
}

// change returns a row of a keyed table's stage, with NULL in all the table's columns.
func (t *target) change(seq int64, deleted bool) table.Row {
	row := make(table.Row, len(t.staged))
	row[len(t.Schema)], row[len(t.Schema)+1] = table.Int64(seq), table.Bool(deleted)
	return row
}

// deletion returns the change that removes a key.
func (t *target) deletion(seq int64, key table.Row) table.Row {
	row := t.change(seq, true)
	for n, i := range t.key {
		row[i] = key[n]
	}
	return row
}

// keep makes a change take some columns from the table's row that has the given key.
func (t *target) keep(row table.Row, columns []int, from table.Row) {
	mask := []byte(strings.Repeat("0", len(t.Schema)))
	for _, i := range columns {
		mask[i] = '1'
	}
	row[len(t.Schema)+2] = table.String(string(mask))
	copy(row[len(t.Schema)+3:], from)
}

// write returns the write that applies a stage.
func (t *target) write(stage table.Name, c contents) (warehouse.Write, error) {
	if len(t.key) == 0 {
		return warehouse.Write{Table: t.Name, Rows: sql.Select(stage, t.staged)}, nil
	}
	rows, known := t.queries[c]
	if !known {
		var err error
		rows, err = t.analyzer.Analyze(t.text(c), sql.Env{Tables: sql.Schemas{anyStage: t.staged, t.Name: t.Schema}})
		if err != nil {
			return warehouse.Write{}, fmt.Errorf("prepare the query that applies changes to %s: %w", t.Name, err)
		}
		t.queries[c] = rows
	}
	keys := sql.Select(stage, t.staged.Pick(t.Key...))
	return warehouse.Write{Table: t.Name, Scope: warehouse.Scope{Keys: keys}, Rows: rows.Rename(anyStage, stage)}, nil
}

// text gives the rows that the stage's keys are left with. It finds each key's last change from the
// key and sequence alone, so that wide rows are streamed and never sorted.
func (t *target) text(c contents) string {
	var columns, keys, matches []string
	for i, column := range t.Schema {
		name := sql.Ident(column.Name)
		value := "staged." + name
		if c.keeps {
			value = fmt.Sprintf("IF(SUBSTR(staged.%s, %d, 1) = '1', stored.%s, %s)", keptColumn, i+1, name, value)
		}
		columns = append(columns, value+" AS "+name)
	}
	for n, key := range t.Key {
		keys = append(keys, "later."+sql.Ident(key))
		matches = append(matches, fmt.Sprintf("stored.%s = staged.%s%d", sql.Ident(key), fromColumn, n))
	}
	text := "SELECT " + strings.Join(columns, ", ") + "\nFROM " + sql.Path(anyStage) + " AS staged"
	if c.keeps {
		text += "\nLEFT JOIN " + sql.Path(t.Name) + " AS stored ON " + strings.Join(matches, " AND ")
	}
	text += "\nWHERE NOT staged." + deletedColumn
	if c.repeats {
		text += fmt.Sprintf("\nAND staged.%s IN (SELECT MAX(later.%[1]s) FROM %s AS later GROUP BY %s)",
			seqColumn, sql.Path(anyStage), strings.Join(keys, ", "))
	}
	return text
}

// describeKey spells the key of a staged row for an error.
func (t *target) describeKey(row table.Row) string {
	key := make(table.Row, len(t.key))
	for n, i := range t.key {
		key[n] = row[i]
	}
	return string(t.Schema.Pick(t.Key...).AppendJSON(nil, key))
}
