package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pglogrepl"

	"example.com/sluice/internal/change"
	"example.com/sluice/services/capture"
)

// stream is the state of one call of Stream.
type stream struct {
	source *source
	events chan<- capture.Event
	// at is the last boundary sent.
	at pglogrepl.LSN
	// transaction, whose id is xid, is nil between transactions.
	transaction *capture.Transaction
	xid         uint32
	layouts     map[uint32]*layout
	rows        rowReader
	queue       queue
	// seen is the last transaction that queries were found to see.
	seen uint32
	// number counts the messages that have been handled.
	number     uint64
	backlog    backlog
	scout      scout
	overwrites overwrites
}

func (s *source) Stream(ctx context.Context, events chan<- capture.Event) error {
	r := s.replication
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = r.conn.Conn().SetReadDeadline(time.Now()) // fails only if the socket is closed
		close(interrupted)
	})
	st := &stream{source: s, events: events, at: r.from, layouts: map[uint32]*layout{}, overwrites: newOverwrites()}
	defer st.backlog.close()
	var err error
	for err == nil {
		err = st.receive(ctx, r)
	}
	if !stop() {
		<-interrupted
		return ctx.Err()
	}
	return fmt.Errorf("read replication slot %s: %w", s.name, err)
}

func (st *stream) receive(ctx context.Context, r *replication) (err error) {
	idle := st.backlog.bytes == 0 && r.conn.Frontend().ReadBufferLen() == 0
	if len(st.queue.events) > 0 && (st.queue.full() || idle) {
		if err := st.flush(ctx); err != nil {
			return err
		}
	}
	var data []byte
	if st.backlog.bytes > 0 {
		data, err = st.backlog.pop()
	} else {
		data, err = r.receive()
	}
	if err != nil {
		return err
	}
	st.number++
	switch data, end, err := unwrap(data); {
	case data != nil:
		return st.handle(ctx, data)
	case err != nil || st.transaction != nil || end <= st.at:
		return err
	default:
		return st.pass(ctx, end)
	}
}

func (st *stream) handle(ctx context.Context, data []byte) error {
	if op, ok := rowOp(data[0]); ok {
		if st.source.withholds(op, data[1:]) {
			return nil
		}
		event, l, err := st.rows.read(op, data[1:], st.layouts)
		if err != nil {
			return err
		}
		if len(st.queue.events) > 0 {
			st.overwrites.noteChange(st.number, op, l, &st.rows, event.Before != nil)
		}
		if l.generator != nil && event.Row != nil && st.transaction != nil {
			event.Transaction = st.transaction
			st.queue.addIncomplete(event, incomplete{layout: l, fields: slices.Clone(st.rows.after), xid: st.xid, number: st.number})
			return nil
		}
		return st.sendChange(ctx, event)
	}
	parsed, err := pglogrepl.Parse(data)
	switch message := parsed.(type) {
	case *pglogrepl.BeginMessage:
		st.source.pending.add(message.Xid)
		st.xid = message.Xid
		st.transaction = &capture.Transaction{
			ID: strconv.FormatUint(uint64(message.Xid), 10), Commit: uint64(message.FinalLSN), Committed: message.CommitTime.UTC(),
		}
	case *pglogrepl.CommitMessage:
		st.transaction = nil
		return st.pass(ctx, message.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		st.layouts[message.RelationID], err = st.define(ctx, message, st.xid)
	case *pglogrepl.TruncateMessage:
		for _, oid := range message.RelationIDs {
			l := st.layouts[oid]
			if l == nil {
				return errMalformed
			}
			st.overwrites.note(cell{table: oid}, st.number)
			if err := st.sendChange(ctx, capture.Event{Shape: l.shape, Op: change.Truncate}); err != nil {
				return err
			}
		}
	}
	return err
}

// define returns the columns that a table had in a transaction.
func (st *stream) define(ctx context.Context, message *pglogrepl.RelationMessage, xid uint32) (*layout, error) {
	c, err := st.source.catalogAfter(ctx, xid)
	if err != nil {
		return nil, err
	}
	r := c.byOID[message.RelationID]
	if r == nil { // it has since been dropped
		r = &relation{relationRow: relationRow{Namespace: message.Namespace, Name: message.RelationName}}
	}
	columns := make([]column, len(message.Columns))
	for i, sent := range message.Columns {
		nested := slices.ContainsFunc(r.columns, func(c column) bool { return c.Nested && c.Name == sent.Name })
		columns[i] = column{Name: sent.Name, Type: sent.DataType, Modifier: sent.TypeModifier, Nested: nested}
	}
	columns, generator, err := st.source.addGenerated(ctx, r, columns)
	if err != nil {
		return nil, fmt.Errorf("read the generated columns of table %s: %w", r.name(), err)
	}
	l := st.source.layout(c, r, columns)
	l.arena, l.generator = &st.rows.arena, generator
	return l, nil
}

// catalogAfter returns a catalog that sees a transaction. Capture's next description then sees it too.
func (s *source) catalogAfter(ctx context.Context, xid uint32) (*catalog, error) {
	s.mu.Lock()
	latest := s.latest
	s.mu.Unlock()
	if latest != nil && latest.moment.sees(xid) {
		return latest, nil
	}
	if err := s.awaitTransaction(ctx, xid); err != nil {
		return nil, err
	}
	ctx, done := s.control(ctx)
	defer done()
	return s.current(ctx)
}

func (st *stream) pass(ctx context.Context, at pglogrepl.LSN) error {
	st.at = at
	return st.send(ctx, capture.Event{Boundary: st.source.replication.boundary(at)})
}

func (st *stream) sendChange(ctx context.Context, event capture.Event) error {
	if event.Transaction = st.transaction; st.transaction == nil {
		return errMalformed
	}
	return st.send(ctx, event)
}
