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

// weigh sets t.long to the bytes of the long ones among some rows, each taken so many times. Negative times count as removed.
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

// longWrites is what a commit's writes have done to a table with long rows.
type longWrites struct {
	target         target
	added, changed weight
}

// admitLong refuses a write that leaves its table, or the commit's new rows of it, too long.
func (tx *transaction) admitLong(t target, state *warehouse.State, written warehouse.Written) error {
	state.Size.LongBytes = max(state.Size.LongBytes+t.long.added-t.long.removed, 0)
	limit := tx.config.VectorBytes
	if limit == 0 || *t.long == (longBytes{}) {
		return nil
	}
	sum := tx.long[t.Name]
	sum.target = t
	sum.added = weight{sum.added.rows + written.Added, sum.added.longBytes + t.long.added}
	sum.changed = weight{sum.changed.rows + written.Added + written.Removed, sum.changed.longBytes + t.long.added + t.long.removed}
	tx.long[t.Name] = sum
	held := max(weight{state.Size.Rows, state.Size.LongBytes}.perVector(), sum.added.perVector())
	if held > limit && t.long.added > 0 {
		return &warehouse.LongRowsError{Table: t.Name, Bytes: held, Limit: limit}
	}
	return nil
}

// emptyLongFeeds empties the feeds that have grown too long, whose readers then start again from their tables.
// It follows all the commit's writes and checks, which may read those feeds.
func (tx *transaction) emptyLongFeeds() error {
	for name, writes := range tx.long {
		tooLong, err := tx.feedIsTooLong(writes)
		if err == nil && tooLong {
			tx.tables[name].FeedStart = tx.tables[name].Version
			err = tx.exec("DELETE FROM " + tx.names.table(warehouse.FeedOf(name)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (tx *transaction) feedIsTooLong(writes longWrites) (bool, error) {
	t, changed, limit := writes.target, writes.changed, tx.config.VectorBytes
	if t.NoFeed {
		return false, nil
	}
	feed := tx.names.table(warehouse.FeedOf(t.Name))
	counts, _, err := tx.survey(feed, nil, "count(*)")
	if err != nil {
		return false, err
	}
	rows := min(counts[0], vectorRows)
	if rows*(changed.longBytes/changed.rows) <= limit {
		return false, nil
	}
	// Most of its rows may be shorter than the commit's, so the newest are weighed.
	newest := fmt.Sprintf("%s WHERE %s >= (SELECT min(v) FROM (SELECT %[2]s AS v FROM %[1]s ORDER BY v DESC LIMIT %[3]d))",
		feed, warehouse.VersionColumn, vectorRows)
	err = tx.weigh(t, newest, "1")
	return weight{max(rows, changed.rows), t.long.added}.perVector() > limit, err
}
