package postgres

import (
	"encoding/binary"
	"hash/maphash"
	"maps"

	"example.com/sluice/internal/change"
)

// overwrites knows the last change to each input of a generated column, among those that the stream has yet to send.
// Changes are known by their numbers in the stream, and rows and inputs by their hashes.
type overwrites struct {
	seed maphash.Seed
	last map[uint64]uint64
	// kept is how many entries the last sweep left.
	kept int
}

func newOverwrites() overwrites {
	return overwrites{seed: maphash.MakeSeed(), last: map[uint64]uint64{}}
}

// cell is a column of a row. With no column it is the whole row, and with no key either, the whole table.
type cell struct {
	table       uint32
	key, column string
}

func (l *layout) rowCell(fields []field) cell {
	var key []byte
	for _, place := range l.key {
		key = append(binary.AppendUvarint(key, uint64(len(fields[place].text))), fields[place].text...)
	}
	return cell{table: l.generator.table.OID, key: string(key)}
}

func (o *overwrites) note(c cell, number uint64) {
	hash := maphash.Comparable(o.seed, c)
	o.last[hash] = max(o.last[hash], number)
}

// noteChange takes the change that rows has just read.
func (o *overwrites) noteChange(number uint64, op change.Op, l *layout, rows *rowReader, hasBefore bool) {
	if l.generator == nil || len(l.key) == 0 {
		return
	}
	if op == change.Delete || hasBefore && l.rowCell(rows.before) != l.rowCell(rows.after) {
		o.note(l.rowCell(rows.before), number)
	}
	if op == change.Delete {
		return
	}
	input := l.rowCell(rows.after)
	for _, place := range l.generator.inputs {
		if rows.after[place].kind != unchangedField {
			input.column = l.columns[place].Name
			o.note(input, number)
		}
	}
}

// since reports whether a later change has removed a change's row, or given any of some columns a value.
func (o *overwrites) since(c incomplete, places []int) bool {
	row := c.layout.rowCell(c.fields)
	cells := []cell{row, {table: row.table}}
	for _, place := range places {
		cells = append(cells, cell{row.table, row.key, c.layout.columns[place].Name})
	}
	for _, changed := range cells {
		if o.last[maphash.Comparable(o.seed, changed)] > c.number {
			return true
		}
	}
	return false
}

// forget may drop the changes up to a number.
func (o *overwrites) forget(sent uint64) {
	if len(o.last) > 2*o.kept {
		maps.DeleteFunc(o.last, func(_, number uint64) bool { return number <= sent })
		o.kept = len(o.last)
	}
}
