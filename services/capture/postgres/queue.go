package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"example.com/sluice/internal/drain"
	"example.com/sluice/services/capture"
)

// Events wait while more of the log has already arrived, up to these limits, so that one query computes many rows.
const (
	maxQueued      = 512
	maxQueuedBytes = 4 << 20
)

// queue holds a change that lacks its generated values, and the events after it.
type queue struct {
	events     []capture.Event
	incomplete []incomplete
	borrowed   []borrowed
	bytes      int
}

// incomplete is such a change. Its event is at a place in the queue.
type incomplete struct {
	place  int
	layout *layout
	fields []field
	xid    uint32
	number uint64
	// kept and lost list the outputs that are not computed: those whose inputs are all unchanged, and those that lack one.
	kept, lost []int
}

func (c incomplete) keeps(output int) bool { return slices.Contains(c.kept, output) }

func (q *queue) borrow(c incomplete, inputs, outputs []int, own bool) {
	q.borrowed = append(q.borrowed, borrowed{c, inputs, slices.DeleteFunc(slices.Clone(outputs), c.keeps), own})
}

func (q *queue) full() bool { return len(q.events) >= maxQueued || q.bytes >= maxQueuedBytes }

func (q *queue) add(event capture.Event) {
	q.events, q.bytes = append(q.events, event), q.bytes+event.Row.Size()+event.Before.Size()
}

func (q *queue) addIncomplete(event capture.Event, c incomplete) {
	c.place = len(q.events)
	q.incomplete = append(q.incomplete, c)
	q.add(event)
}

func (q *queue) fill(c incomplete, texts [][]byte) {
	row := q.events[c.place].Row
	for i, place := range c.layout.generator.outputs {
		if texts[i] != nil && !c.keeps(place) {
			row[place] = c.layout.value(place, string(texts[i]))
		}
	}
	lose(row, c.lost)
}

func (st *stream) send(ctx context.Context, event capture.Event) error {
	if len(st.queue.events) == 0 {
		return capture.Send(ctx, st.events, event)
	}
	st.queue.add(event)
	return nil
}

// flush completes the queue's changes, and sends all its events.
func (st *stream) flush(ctx context.Context) error {
	computed, size := map[*layout][]incomplete{}, 0
	for _, c := range st.queue.incomplete {
		if c.layout.generator.query == "" {
			if err := st.readGenerated(ctx, c); err != nil {
				return err
			}
			continue
		}
		read, err := st.supplyLongInputs(ctx, &c)
		if err != nil {
			return err
		}
		computed[c.layout] = append(computed[c.layout], c)
		if size += read; size >= maxQueuedBytes {
			if err := st.computeAll(ctx, computed); err != nil {
				return err
			}
			computed, size = map[*layout][]incomplete{}, 0
		}
	}
	if err := st.computeAll(ctx, computed); err != nil {
		return err
	}
	if err := st.confirmBorrowed(ctx); err != nil {
		return err
	}
	for _, event := range st.queue.events {
		if err := capture.Send(ctx, st.events, event); err != nil {
			return err
		}
	}
	st.queue = queue{}
	st.overwrites.forget(st.number)
	return nil
}

func (st *stream) computeAll(ctx context.Context, byLayout map[*layout][]incomplete) error {
	for _, changes := range byLayout {
		if err := st.compute(ctx, changes); err != nil {
			return err
		}
	}
	return nil
}

// compute completes changes of one layout. If the server refuses, it closes in on the rows that are at fault.
func (st *stream) compute(ctx context.Context, changes []incomplete) error {
	rows := make([][]field, len(changes))
	for i, c := range changes {
		rows[i] = c.fields
	}
	bounded, done := st.source.control(ctx)
	values, err := changes[0].layout.generator.compute(bounded, st.source.conn, rows)
	done()
	switch half := len(changes) / 2; {
	case err == nil:
		for i, c := range changes {
			st.queue.fill(c, values[i])
		}
		return nil
	case !lasting(err):
		return fmt.Errorf("compute the generated columns of table %s: %w", changes[0].layout.shape.Name, err)
	case half == 0:
		return st.readGenerated(ctx, changes[0])
	default:
		return errors.Join(st.compute(ctx, changes[:half]), st.compute(ctx, changes[half:]))
	}
}

// lasting reports whether the server has refused a query for its text or its values, and not for the state that it is in.
func lasting(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && !slices.Contains([]string{"08", "40", "53", "55", "57", "58"}, refusal.Code[:min(len(refusal.Code), 2)])
}

// readGenerated completes a change from the table.
func (st *stream) readGenerated(ctx context.Context, c incomplete) error {
	event, g := &st.queue.events[c.place], c.layout.generator
	if len(c.layout.key) == 0 {
		event.Fault = errors.New("its generated columns cannot be computed, and it has no key to read them by; give it one")
		return nil
	}
	switch texts, own, err := st.readRow(ctx, c, g.outputs); {
	case lasting(err): // the server's message may show a hidden value
		event.Fault = errors.New("the generated columns of a row can be neither computed nor read; see that every row can be selected")
	case err != nil:
		return fmt.Errorf("read the generated columns of table %s: %w", c.layout.shape.Name, err)
	case texts != nil:
		st.queue.fill(c, texts)
		st.queue.borrow(c, g.inputs, g.outputs, own)
	default:
		lose(event.Row, slices.DeleteFunc(slices.Clone(g.outputs), c.keeps))
	}
	return nil
}

// keep marks some columns of a change as unchanged.
func (q *queue) keep(c incomplete, places []int) {
	event := &q.events[c.place]
	event.Unchanged = slices.Compact(slices.Sorted(slices.Values(slices.Concat(event.Unchanged, places))))
	event.Cursor = c.layout.cursor(c.fields)
}

// readRow reads some columns of a change's row, as of that change or a later one. It returns nil if the row is gone.
// Own says that the change's transaction wrote it.
func (st *stream) readRow(ctx context.Context, c incomplete, places []int) (texts [][]byte, own bool, _ error) {
	if st.seen != c.xid {
		if err := st.source.awaitTransaction(ctx, c.xid); err != nil {
			return nil, false, err
		}
		st.seen = c.xid
	}
	ctx, done := st.source.control(ctx)
	defer done()
	texts, writer, err := c.layout.generator.read(ctx, st.source.conn, c.layout, c.fields, places)
	return texts, writer == strconv.FormatUint(uint64(c.xid), 10), err
}

// awaitTransaction returns once queries see a transaction that the log has sent.
func (s *source) awaitTransaction(ctx context.Context, xid uint32) error {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		bounded, done := s.control(ctx)
		now, err := readMoment(bounded, s.conn)
		done()
		if err != nil || now.sees(xid) {
			return err
		}
		if err := drain.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
