package mysql

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math/bits"

	"github.com/go-mysql-org/go-mysql/replication"

	"example.com/sluice/internal/change"
	"example.com/sluice/services/capture"
)

// rowEvent describes a kind of event that has rows.
type rowEvent struct {
	op change.Op
	// extended says that it has room for extra data before its rows.
	extended, compressed bool
	// partial says that it may have JSON documents as differences.
	partial bool
}

var rowEvents = [256]rowEvent{
	replication.WRITE_ROWS_EVENTv1:                      {op: change.Create},
	replication.UPDATE_ROWS_EVENTv1:                     {op: change.Update},
	replication.DELETE_ROWS_EVENTv1:                     {op: change.Delete},
	replication.WRITE_ROWS_EVENTv2:                      {op: change.Create, extended: true},
	replication.UPDATE_ROWS_EVENTv2:                     {op: change.Update, extended: true},
	replication.DELETE_ROWS_EVENTv2:                     {op: change.Delete, extended: true},
	replication.PARTIAL_UPDATE_ROWS_EVENT:               {op: change.Update, extended: true, partial: true},
	replication.MARIADB_WRITE_ROWS_COMPRESSED_EVENT_V1:  {op: change.Create, compressed: true},
	replication.MARIADB_UPDATE_ROWS_COMPRESSED_EVENT_V1: {op: change.Update, compressed: true},
	replication.MARIADB_DELETE_ROWS_COMPRESSED_EVENT_V1: {op: change.Delete, compressed: true},
}

// decoder has the layouts of the watched tables and those of the graph, as the log last gave them.
type decoder struct {
	arena arena
	named map[tableID]*mapped
	// numbered has those of the present transaction.
	numbered map[uint64]*mapped
}

type mapped struct {
	*layout
	// watch is nil for a table that is not captured, and node for one that is not in the graph.
	watch *watch
	node  *node
	// fitsNode says that the node has the same columns.
	fitsNode bool
	// superseded says that the captured rows are of another table, which had this one's name.
	superseded bool
	// columns is the part of the table map that the layout was made from.
	columns []byte
	// number is the log's for the table, which every ALTER TABLE changes.
	number uint64
}

// mapTable takes a table map. Each statement repeats it, so the layout is made again only if it differs.
func (d *decoder) mapTable(ctx context.Context, s *source, g graph, body []byte) error {
	r := reader{data: body}
	number, database, name := mappedTable(&r)
	id := s.server.id(string(database), string(name))
	w, n, t := s.watchOf(id), g.nodes[id], d.named[id]
	switch {
	case w == nil && n == nil:
		t = nil
		delete(d.named, id)
	case t == nil || t.watch != w || t.node != n || !bytes.Equal(t.columns, r.data) || s.hidden != nil && t.number != number:
		known := w
		if w == nil {
			known = n.watch
		}
		l, err := s.loggedLayout(ctx, known, r.data)
		if err != nil {
			return err
		}
		t = &mapped{layout: l, watch: w, node: n, columns: bytes.Clone(r.data), number: number}
		if t.fitsNode = n != nil && n.layout.shape.Schema.Equal(l.shape.Schema); n != nil && !t.fitsNode {
			s.relink.Store(true)
		}
		d.named[id] = t
	}
	if d.numbered[number] = t; w != nil {
		t.superseded = s.notes.awaitsSnapshot(id.table)
	}
	return nil
}

func (s *source) loggedLayout(ctx context.Context, w *watch, data []byte) (*layout, error) {
	columns, err := mappedColumns(data, s.server.mariaDB)
	if err != nil {
		return &layout{shape: w.shape, fault: err}, nil
	}
	fields := make([]field, len(columns))
	var inputs map[string][]string
	err = s.control(ctx, func(c *conn) (err error) {
		for i := range columns {
			cs := utf8Charset
			if id := columns[i].collation; id != 0 {
				if cs, err = s.charsets.ofCollation(c, id); err != nil {
					return err
				}
			}
			fields[i] = columns[i].complete(cs)
		}
		if s.hidden != nil {
			inputs, err = loggedInputs(c, w, fields)
		}
		if err != nil || !s.server.mariaDB {
			return err
		}
		if err := markPeriod(c, w.shape.Name, w.period, fields); err != nil {
			return err
		}
		return recognize(c, w.shape.Name, fields)
	})
	l := s.newLayout(w.shape.Name, fields, w.key)
	l.shape.Inputs = inputs
	return l, err
}

// recognize finds MariaDB's UUIDs and addresses, which its log calls BINARY.
func recognize(c *conn, name capture.TableName, fields []field) error {
	var r *relation
	for i := range fields {
		f := &fields[i]
		if f.form != formBytes || f.size != 4 && f.size != 16 {
			continue
		}
		if r == nil {
			r = &relation{name: name.Table}
			if _, err := readColumns(c, within(name.Namespace, name.Table), map[string]*relation{name.Table: r}); err != nil {
				return err
			}
		}
		if now, ok := r.column(f.name); ok && now.field().size == f.size && (now.field().form == formUUID || now.field().form == formInet) {
			f.form = now.field().form
		}
	}
	return nil
}

var errPartialImage = errors.New("a change was logged without all its columns; set binlog_row_image to FULL, in every session too")

// checksKeys reports, from what follows a row event's table number, whether its session had foreign_key_checks on.
func checksKeys(r reader) bool {
	const noForeignKeyChecks = 2
	return r.little(2)&noForeignKeyChecks == 0
}

// openRows moves from a row event's table number to its rows, or says why they cannot be read.
func (l *layout) openRows(kind replication.EventType, r *reader) (fault error) {
	if l.fault != nil {
		return l.fault
	}
	r.take(2) // flags
	if rowEvents[kind].extended {
		r.take(int(r.little(2)) - 2)
	}
	count, images := r.packed(), 1
	if count != len(l.fields) {
		return errMalformed
	} else if rowEvents[kind].op == change.Update {
		images = 2
	}
	for range images {
		present := 0
		for i, b := range r.take((count + 7) / 8) {
			present += bits.OnesCount8(b & byte(1<<min(count-8*i, 8)-1))
		}
		if present != count {
			return errPartialImage
		}
	}
	if rowEvents[kind].compressed {
		r.data, fault = inflate(r.data)
	}
	return fault
}

// readChange reads the images of one change. It has neither row if it is only to a system-versioned table's history.
func (l *layout) readChange(a *arena, kind rowEvent, r *reader) (c rowChange, fault error) {
	var before, after error
	var old oldDocuments
	start := *r
	if kind.op != change.Create {
		c.before, before = l.fromLog(a, r, nil)
	}
	if kind.partial {
		old = l.readPartial(a, start, r)
	}
	if kind.op != change.Delete {
		c.after, after = l.fromLog(a, r, old)
	}
	return c, cmp.Or(after, before)
}
