package mysql

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
)

// layout turns the columns of a table, as it is or once was, into rows.
type layout struct {
	shape  *capture.Shape
	fields []field
	// private says that no error may show a key.
	private bool
	// fault, if set, says why none of the rows can be read.
	fault error
}

func (s *source) newLayout(name capture.TableName, fields []field, key []string) *layout {
	l := &layout{shape: &capture.Shape{Name: name}, fields: fields, private: s.concealsKey(name, key)}
	for i := range fields {
		f := &fields[i]
		f.asString = slices.ContainsFunc(s.asString, func(entry string) bool { return namesColumn(entry, name, f.name) })
		f.inKey = slices.ContainsFunc(key, func(column string) bool { return strings.EqualFold(column, f.name) })
		if f.kind = f.warehouseKind(); !f.hidden {
			l.shape.Schema = append(l.shape.Schema, table.Column{Name: f.name, Type: table.Of(f.kind)})
		}
	}
	return l
}

// namesColumn reports whether an entry of AsString is for a column.
func namesColumn(entry string, table capture.TableName, column string) bool {
	return strings.EqualFold(entry, table.Table+"."+column) || strings.EqualFold(entry, table.String()+"."+column)
}

// fromLog reads a row image: a bit for each column that is NULL, and the others' values.
// It returns nil for a row of a system-versioned table's history.
func (l *layout) fromLog(a *arena, r *reader, old oldDocuments) (table.Row, error) {
	nulls := r.take((len(l.fields) + 7) / 8)
	if r.short {
		return nil, errMalformed
	}
	row, next := a.Row(len(l.shape.Schema)), 0
	var faulty *field
	history := false
	for i := range l.fields {
		f, value, ok := &l.fields[i], table.Null, true
		if f.endsPeriod {
			history = !isOpenEnd(r.data)
		}
		switch {
		case nulls[i/8]>>(i%8)&1 == 1:
		case old != nil && old[i] != nil:
			value, ok = f.fromDifferences(a, r, old[i])
		default:
			value, ok = f.fromLog(a, r)
		}
		if !ok {
			faulty = f
		}
		if !f.hidden {
			row[next], next = value, next+1
		}
	}
	if history {
		return nil, nil
	}
	return row, l.undecodable(row, faulty)
}

// fromQuery reads a row of a query that has selected every field.
func (l *layout) fromQuery(a *arena, r *reader) (table.Row, error) {
	row := a.Row(len(l.fields))
	var faulty *field
	for i := range l.fields {
		if text, present := r.textField(); present {
			var ok bool
			if row[i], ok = l.fields[i].fromQuery(a, text); !ok {
				faulty = &l.fields[i]
			}
		}
	}
	if r.short {
		return nil, errMalformed
	}
	return row, l.undecodable(row, faulty)
}

// undecodable describes a row in which the server sent a field in a form that is not known, if there is one.
func (l *layout) undecodable(row table.Row, f *field) error {
	if f == nil {
		return nil
	}
	which := "a row"
	var key table.Row
	for _, other := range l.fields {
		if other.inKey {
			key = append(key, row[l.shape.Schema.Index(other.name)])
		}
	}
	if len(key) > 0 && !l.private {
		which = "the row with key " + table.Struct(key...).String()
	}
	return fmt.Errorf("%s has a value that cannot be decoded in column %s; write the value again", which, f.name)
}

// collect adds rows to a chunk until it reaches a limit, or they end, which makes it the last.
// It returns the last row as the server sent it.
func (l *layout) collect(a *arena, rows *packets, chunk *capture.Chunk, request capture.ChunkRequest) (last []byte, err error) {
	for size := 0; len(chunk.Rows) == 0 || len(chunk.Rows) < request.MaxRows && size < request.MaxBytes; {
		data, err := rows.next()
		if chunk.Last = errors.Is(err, io.EOF); chunk.Last {
			break
		} else if err != nil {
			return nil, err
		}
		row, err := l.fromQuery(a, &reader{data: data})
		if err != nil {
			return nil, err
		}
		chunk.Rows, size, last = append(chunk.Rows, row), size+row.Size(), append(last[:0], data...)
	}
	return last, nil
}
