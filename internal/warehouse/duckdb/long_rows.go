package duckdb

import (
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// DuckDB copies a whole vector of rows to log a commit, outside its memory limit, and a checkpoint that cannot hold one
// ends all work. So the warehouse counts the bytes of each table's long rows, and keeps them within Config.VectorBytes.
// It measures only the writes that long rows can have reached.

const vectorRows = 2048

// weight counts some rows, and the bytes of the long ones among them.
type weight struct{ rows, longBytes int64 }

// perVector takes the long rows to be spread evenly.
func (w weight) perVector() int64 { return w.longBytes / max(w.rows, vectorRows) * vectorRows }

func isLong(row table.Row) bool { return row.Size() >= warehouse.LongRowBytes }

// mayBeLong reports whether a write's table has long rows, or its query reads or can make any.
func (tx *transaction) mayBeLong(write warehouse.Write, inputs []warehouse.Input) bool {
	names := append(sql.Each(inputs, func(i warehouse.Input) table.Name { return i.Table }), write.Table)
	if write.Rows != nil {
		if tx.config.VectorBytes > 0 && write.Rows.Lengthens() {
			return true
		}
		names = append(names, write.Rows.Tables()...)
	}
	return slices.ContainsFunc(names, func(name table.Name) bool {
		state, _ := tx.current(name)
		_, staged := tx.longStages.Load(name)
		return staged || state.Size.LongBytes > 0
	})
}

// weigh adds the bytes of some rows, each taken so many times, to those that the write gains or loses.
func (tx *transaction) weigh(t target, rows, times string) error {
	if t.long == nil {
		return nil
	}
	lengths := []string{"0"}
	for _, c := range t.Schema {
		if length := lengthOf(ident(c.Name), c.Type); length != "" {
			lengths = append(lengths, "coalesce("+length+", 0)")
		}
	}
	from := fmt.Sprintf("(SELECT list_sum([%s]) AS length, %s AS times FROM %s) WHERE length >= %d",
		strings.Join(lengths, ", "), times, rows, warehouse.LongRowBytes)
	sums, _, err := tx.survey(from, nil, "sum(length * greatest(times, 0))", "sum(length * greatest(-times, 0))")
	if err == nil {
		*t.long = longBytes{added: sums[0], removed: sums[1]}
	}
	return err
}

// lengthOf gives about the bytes of a value, or "" for a type whose values are all short.
func lengthOf(value string, t table.Type) string {
	switch t.Kind {
	case table.KindBytes:
		return "octet_length(" + value + ")"
	case table.KindString, table.KindJSON, table.KindStruct:
		return "strlen(" + value + "::VARCHAR)"
	case table.KindArray:
		if element := lengthOf("e", *t.Elem); element != "" {
			return "list_sum(list_transform(" + value + ", lambda e: " + element + "))"
		}
		return "8 * len(" + value + ")"
	}
	return ""
}

// longBytes is what a write does to a table's long rows.
type longBytes struct{ added, removed int64 }

// admitLong refuses a write that leaves its table, or the commit's new rows of it, too long. It empties a feed that is,
// whose readers then start again from the table.
func (tx *transaction) admitLong(t target, state *warehouse.State, written warehouse.Written) error {
	state.Size.LongBytes = max(state.Size.LongBytes+t.long.added-t.long.removed, 0)
	limit, changed := tx.config.VectorBytes, weight{written.Added + written.Removed, t.long.added + t.long.removed}
	if limit == 0 || changed.longBytes == 0 {
		return nil
	}
	fresh := weight{tx.fresh[t.Name].rows + written.Added, tx.fresh[t.Name].longBytes + t.long.added}
	tx.fresh[t.Name] = fresh
	if held := max(weight{state.Size.Rows, state.Size.LongBytes}.perVector(), fresh.perVector()); held > limit && t.long.added > 0 {
		return &warehouse.LongRowsError{Table: t.Name, Bytes: held, Limit: limit}
	}
	if t.NoFeed {
		return nil
	}
	feed := tx.names.table(warehouse.FeedOf(t.Name))
	rows, _, err := tx.survey(feed, nil, "count(*)")
	if err != nil || min(rows[0], vectorRows)*(changed.longBytes/changed.rows) <= limit {
		return err
	}
	// Most of its rows may be shorter than these.
	newest := fmt.Sprintf("%s WHERE %s >= (SELECT min(v) FROM (SELECT %[2]s AS v FROM %[1]s ORDER BY v DESC LIMIT %[3]d))",
		feed, warehouse.VersionColumn, vectorRows)
	if err := tx.weigh(t, newest, "1"); err != nil || (weight{max(min(rows[0], vectorRows), changed.rows), t.long.added}).perVector() <= limit {
		return err
	}
	state.FeedStart = t.version
	return tx.exec("DELETE FROM " + feed)
}
