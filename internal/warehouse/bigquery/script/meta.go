package script

import (
	"fmt"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// EntryColumn identifies a row of the metadata log, which may have been stored more than once.
const EntryColumn = table.HiddenPrefix + "entry"

// MetaView creates a table of the metadata log as a view that shows each entry of its log once.
func MetaView(t warehouse.Table, view, log Path) string {
	copies := EntryColumn
	if t.Partition != nil {
		copies += ", " + sql.Ident(t.Partition.Column) // lets a filter on it through, to prune
	}
	return fmt.Sprintf("CREATE OR REPLACE VIEW %s OPTIONS (description = %s) AS SELECT %s FROM %s WHERE TRUE QUALIFY ROW_NUMBER() OVER (PARTITION BY %s) = 1",
		view, text(t.Description), list(t.Schema, ", ", func(c table.Column) string {
			return unpack(sql.Ident(c.Name), c.Type) + " AS " + sql.Ident(c.Name)
		}), log, copies)
}

// TrimLog deletes the runs that started before a time. That is a literal, so that later partitions are not read.
func TrimLog(log Path, before time.Time) string {
	return fmt.Sprintf("DELETE FROM %s WHERE %s < %s", log, warehouse.StartedColumn, sql.Literal(table.Of(table.KindTimestamp), table.Instant(before)))
}

// DropLetters deletes some dead letters.
func DropLetters(log Path, letters []warehouse.DeadLetter) string {
	return fmt.Sprintf("DELETE FROM %s WHERE %s", log, warehouse.MatchLetters(letters, sql.Literal))
}
