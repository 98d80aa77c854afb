package duckdb

import (
	"fmt"
	"slices"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// write applies one Write, and advances the table's state if that changed it.
func (tx *transaction) write(c warehouse.Commit, write warehouse.Write) (warehouse.Written, error) {
	state, ok := tx.current(write.Table)
	if !ok {
		return warehouse.Written{}, fmt.Errorf("write to %s: Sluice has no such table", write.Table)
	}
	t := target{Table: state.Table, names: tx.names, version: tx.state.nextVersion(), rows: state.Size.Rows, unique: write.Unique || write.Upsert}
	if tx.mayBeLong(write, c.Inputs) {
		t.long = new(longBytes)
	}
	first := state.Version == 0
	written, err := tx.replace(t, write, first)
	if err != nil {
		return written, err
	}
	if first {
		state.FeedStart = t.version
	} else {
		state.Size.Churn += written.Added + written.Removed
	}
	state.Size.Rows += written.Added - written.Removed
	if t.long != nil {
		if err := tx.admitLong(t, &state, written); err != nil {
			return written, err
		}
	}
	changed := first || written.Added > 0 || written.Removed > 0
	if changed {
		state.Version = t.version
	}
	if changed || state.Writer != c.Writer {
		state.Writer = c.Writer
		tx.tables[write.Table] = &state
	}
	written.Version = state.Version
	return written, nil
}

func (tx *transaction) replace(t target, write warehouse.Write, first bool) (written warehouse.Written, err error) {
	old, replaces := t.name(), write.Scope.Everything && t.rows > 0
	if write.Scope.Keys != nil && !write.Scope.Everything {
		keys, found, err := tx.fillScope(t, write.Scope)
		if err != nil || keys == 0 {
			return written, err
		}
		old, replaces = oldTable, found > 0
	}
	if limit := write.Scope.Before; !limit.IsNull() {
		found, err := tx.count(createTemporary(oldTable, t.before(limit)))
		if err != nil || found == 0 {
			return written, err
		}
		old, replaces = oldTable, true
	}
	rows, err := t.selecting(write.Rows)
	switch {
	case err != nil:
		return written, err
	case first:
		if written.Added, err = tx.count(t.insert(rows)); err != nil {
			return written, err
		}
		if err := tx.weigh(t, t.name(), "1"); err != nil {
			return written, err
		}
		return written, tx.validate(t, t.name())
	case replaces:
		return tx.applyDifference(t, old, rows)
	}

	return tx.add(t, write.Rows, rows)
}

// add inserts a query's rows. Those that are only picked from stages need no copy to be read more than once.
func (tx *transaction) add(t target, q *sql.Query, rows string) (written warehouse.Written, err error) {
	fresh := "(" + rows + ")"
	if q == nil || !q.OnlyPicks(warehouse.IsStage) {
		if written.Added, err = tx.count(createTemporary(freshTable, rows)); err != nil || written.Added == 0 {
			return written, err
		}
		fresh = freshTable
	}
	if err := tx.validate(t, fresh); err != nil {
		return written, err
	}
	if err := tx.weigh(t, fresh, "1"); err != nil {
		return written, err
	}
	if written.Added, err = tx.count(t.insert("SELECT * FROM " + fresh)); err != nil || t.NoFeed {
		return written, err
	}
	return written, tx.exec(t.record("SELECT *, 1 FROM " + fresh))
}

func createTemporary(name, query string) string {
	return "CREATE OR REPLACE TEMP TABLE " + name + " AS " + query
}

// fewRows is how small a table is for which a statement costs more than a scan.
const fewRows = 20_000

// fillScope stores a scope's keys, and the table's rows that lie in it, and counts both.
func (tx *transaction) fillScope(t target, scope warehouse.Scope) (keys, found int64, err error) {
	given, err := tx.names.relation(scope.Keys)
	if err != nil {
		return 0, 0, err
	}
	selecting := "SELECT DISTINCT * FROM "
	if scope.Carried > 0 {
		selecting = "SELECT * FROM "
	}
	if keys, err = tx.count(createTemporary(scopeTable, selecting+given)); err != nil || keys == 0 {
		return 0, 0, err
	}
	matched := scope.Matched()
	nullable := sql.Each(matched, func(c table.Column) bool {
		i := t.Schema.Index(c.Name)
		return i < 0 || !t.Schema[i].Required
	})
	if t.rows > fewRows && slices.Contains(nullable, true) {
		if _, nullable, err = tx.survey(scopeTable, matched); err != nil {
			return 0, 0, err
		}
	}
	found, err = tx.count(createTemporary(oldTable, t.within(keys, matched, nullable)))
	return keys, found, err
}

// survey evaluates counts over a table or subquery, and tells which of some columns hold a NULL.
func (tx *transaction) survey(from string, columns table.Schema, counts ...string) (sums []int64, nullable []bool, err error) {
	all := slices.Clone(counts)
	for _, c := range columns {
		all = append(all, "count(*) - count("+ident(c.Name)+")")
	}
	list := joined(all, ", ", func(count string) string { return "coalesce(" + count + ", 0)::BIGINT" })
	row, err := firstRow(tx.ctx, tx.conn, "SELECT "+list+" FROM "+from, numberColumns(len(all)))
	for i, v := range row {
		if i < len(counts) {
			sums = append(sums, v.Int64())
		} else {
			nullable = append(nullable, v.Int64() > 0)
		}
	}
	return sums, nullable, err
}

// applyDifference turns the old rows, which are in a table, into a query's, touching only those that differ.
func (tx *transaction) applyDifference(t target, old, rows string) (written warehouse.Written, err error) {
	if err := tx.exec(t.difference(old, rows)); err != nil {
		return written, err
	}
	sums, _, err := tx.survey(diffTable, nil, "sum(greatest("+surplus+", 0))", "sum(greatest(-"+surplus+", 0))", t.offences())
	if err != nil {
		return written, err
	}
	if sums[2] > 0 {
		if err := tx.validate(t, repeated(copies)); err != nil {
			return written, err
		}
	}
	written.Added, written.Removed = sums[0], sums[1]
	if written.Added+written.Removed == 0 {
		return written, nil
	}
	if err := tx.weigh(t, diffTable, surplus); err != nil {
		return written, err
	}
	var statements []string
	if !t.NoFeed {
		statements = append(statements, t.record(t.signed()))
	}
	if written.Removed > 0 {
		statements = append(statements, t.deleteRemoved(old))
	}
	if written.Added > 0 || len(t.Key) == 0 {
		statements = append(statements, t.insert(t.lacking()))
	}
	return written, tx.exec(statements...)
}

// validate refuses rows that repeat a key or lack a required value.
func (tx *transaction) validate(t target, rows string) error {
	if !t.unique && len(t.Key) > 0 {
		key := t.Schema.Pick(t.Key...)
		repeated := fmt.Sprintf("SELECT %[1]s FROM %[2]s GROUP BY %[1]s HAVING count(*) > 1", columnList(key), rows)
		if err := tx.refuseAny(warehouse.UniqueKeyCheck(t.Name), repeated, key); err != nil {
			return err
		}
	}
	required := slices.DeleteFunc(slices.Clone(t.Schema), func(c table.Column) bool { return !c.Required })
	if len(required) == 0 {
		return nil
	}
	_, nullable, err := tx.survey(rows, required)
	if i := slices.Index(nullable, true); i >= 0 {
		visible := t.Schema.Visible()
		return tx.refuseAny(warehouse.RequiredCheck(t.Name, required[i].Name),
			"SELECT "+columnList(visible)+" FROM "+rows+" WHERE "+ident(required[i].Name)+" IS NULL", visible)
	}
	return err
}
