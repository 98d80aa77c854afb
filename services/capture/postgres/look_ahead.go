package postgres

import (
	"context"
	"maps"

	"github.com/jackc/pglogrepl"

	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
)

// A value that is read from the table is the change's own only if no later change has replaced it. So after such reads
// the stream looks through the log up to its present end, and takes back each value that has been replaced.

// maxLookAhead bounds the log that is kept meanwhile. Past it a value stands only if its row is still as the change's
// transaction left it.
var maxLookAhead int64 = 1 << 30

// borrowed is a change with outputs that rest on what the table had in some inputs.
type borrowed struct {
	incomplete
	inputs, outputs []int
	// own says that the change's transaction wrote the row that was read.
	own bool
}

// scout is the stream's state at the end of its backlog.
type scout struct {
	// at is the last boundary passed, and number that of the last message.
	at      pglogrepl.LSN
	number  uint64
	xid     uint32
	inside  bool
	layouts map[uint32]*layout
	rows    rowReader
}

// confirmBorrowed makes the queue's borrowed values unavailable, unless they are known to be the changes' own.
func (st *stream) confirmBorrowed(ctx context.Context) error {
	if len(st.queue.borrowed) == 0 {
		return nil
	}
	head, err := st.source.Head(ctx)
	if err != nil {
		return err
	}
	if err := st.lookAhead(ctx, pglogrepl.LSN(head)); err != nil {
		return err
	}
	for _, b := range st.queue.borrowed {
		event, reached := st.queue.events[b.place], uint64(st.scout.at)
		known := reached >= head || b.own && reached > event.Transaction.Commit
		if !known || st.overwrites.since(b.incomplete, b.inputs) {
			lose(event.Row, b.outputs)
		}
	}
	return nil
}

// unavailable is the companion's text for a value that can no longer be computed.
const unavailable = "unavailable"

func lose(row table.Row, places []int) {
	for _, place := range places {
		row[place] = capture.Inexact(table.Null, unavailable)
	}
}

func (st *stream) lookAhead(ctx context.Context, head pglogrepl.LSN) error {
	if st.backlog.bytes == 0 {
		st.scout = scout{at: st.at, number: st.number, xid: st.xid, inside: st.transaction != nil, layouts: maps.Clone(st.layouts)}
	}
	st.source.replication.prompt()
	for st.scout.at < head && st.backlog.bytes < maxLookAhead {
		data, err := st.source.replication.receive()
		if err == nil {
			err = st.backlog.push(data)
		}
		if err == nil {
			err = st.inspect(ctx, data)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// inspect notes what one message overwrites.
func (st *stream) inspect(ctx context.Context, data []byte) error {
	s := &st.scout
	s.number++
	data, end, err := unwrap(data)
	if err != nil || data == nil {
		if !s.inside {
			s.at = max(s.at, end)
		}
		return err
	}
	if op, ok := rowOp(data[0]); ok {
		if st.source.withholds(op, data[1:]) {
			return nil
		}
		event, l, err := s.rows.read(op, data[1:], s.layouts)
		if err == nil {
			st.overwrites.noteChange(s.number, op, l, &s.rows, event.Before != nil)
		}
		return err
	}
	parsed, err := pglogrepl.Parse(data)
	switch message := parsed.(type) {
	case *pglogrepl.BeginMessage:
		s.xid, s.inside = message.Xid, true
	case *pglogrepl.CommitMessage:
		s.at, s.inside = message.TransactionEndLSN, false
	case *pglogrepl.RelationMessage:
		s.layouts[message.RelationID], err = st.define(ctx, message, s.xid)
	case *pglogrepl.TruncateMessage:
		for _, oid := range message.RelationIDs {
			st.overwrites.note(cell{table: oid}, s.number)
		}
	}
	return err
}
