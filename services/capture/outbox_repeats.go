package capture

import (
	"context"
	"encoding/hex"
	"slices"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka"
)

// An event topic has no cuts, so capture itself must publish each row of the outbox once. A row can come twice:
// after a crash, and by both snapshot and stream. So each cut has marks in the event topics, before which lies no
// event that can come again, and a new epoch first reads the ids of the events after them.

// repeats knows the events that have been published and may come again.
type repeats struct {
	sent map[eventID]struct{}
	// next are the marks that will be right once the stream has passed the commit position from.
	next map[string][]int64
	from uint64
}

// seen reports whether an event has been published. If not, and it may come again, it is remembered.
func (r *repeats) seen(id eventID, remember bool) bool {
	_, seen := r.sent[id]
	if remember {
		r.sent[id] = struct{}{}
	} else {
		delete(r.sent, id) // a further one is a new row that only looks the same
	}
	return seen
}

// backfills reports whether the table is the outbox, and the rows of its snapshot are to be published.
// They are unless the stream has had every insert since an earlier snapshot.
func (s *session) backfills(t *captured) bool {
	return s.isOutbox(t) && t.state.Snapshot.InProgress && t.state.Outbox.History != s.at.Position.History
}

// recallEvents reads what earlier epochs have published after the marks.
func (s *session) recallEvents(ctx context.Context) error {
	i := slices.IndexFunc(s.tables, s.isOutbox)
	if i < 0 {
		return nil
	}
	marks := s.tables[i].state.Outbox.Marks
	for topic := range s.Outbox.Topics {
		extent, err := s.Kafka.Extent(ctx, topic)
		if err != nil {
			return err
		}
		for p, mark := range marks[topic][:min(len(marks[topic]), len(extent.End))] {
			for record, err := range s.Kafka.Scan(ctx, kafka.Span{Topic: topic, Partition: int32(p), From: max(mark, extent.Start[p]), To: extent.End[p]}) {
				if err != nil {
					return err
				}
				for _, h := range record.Headers {
					if id, err := hex.AppendDecode(nil, h.Value); h.Key == outboxHeader && err == nil && len(id) == len(eventID{}) {
						s.router.repeats.sent[eventID(id)] = struct{}{}
					}
				}
			}
		}
	}
	return nil
}

func (s *session) eventEnds(ctx context.Context) (map[string][]int64, error) {
	ends := make(map[string][]int64, len(s.Outbox.Topics))
	for topic := range s.Outbox.Topics {
		extent, err := s.Kafka.Extent(ctx, topic)
		if err != nil {
			return nil, err
		}
		ends[topic] = extent.End
	}
	return ends, nil
}

// moveMarks moves the marks as far as is safe, and gives them to a topic that has none.
func (s *session) moveMarks(ctx context.Context) error {
	i := slices.IndexFunc(s.tables, s.isOutbox)
	if i < 0 {
		return nil
	}
	t, r := s.tables[i], &s.router.repeats
	ends, err := s.eventEnds(ctx)
	if err != nil {
		return err
	}
	if !t.state.Snapshot.InProgress { // it may have been captured before it became the outbox
		t.state.Outbox.History = s.at.Position.History
	}
	// A cut on its way shares the old marks, so they are replaced and never changed.
	kept, marks := t.state.Outbox.Marks, map[string][]int64{}
	switch {
	case s.backfills(t) || s.at.Position.Commit < s.first.head:
		r.next = nil
	case !s.inTransaction:
		kept, r.next, r.sent = nil, nil, map[eventID]struct{}{}
	case r.next == nil || s.at.Position.Commit > r.from:
		if r.next != nil {
			kept, r.sent = r.next, map[eventID]struct{}{}
		}
		r.next, r.from = ends, s.at.Position.Commit
	}
	for topic, end := range ends {
		if marks[topic] = kept[topic]; marks[topic] == nil {
			marks[topic] = end
		}
	}
	t.state.Outbox.Marks = marks
	return nil
}

// routeChunk publishes a chunk's rows if it is the outbox's first reading, or follows a gap.
func (s *session) routeChunk(t *captured, chunk Chunk) error {
	for i := 0; i < len(chunk.Rows) && s.backfills(t); i++ {
		if err := s.route(t, t.Schema, chunk.Rows[i]); err != nil {
			return err
		}
	}
	return nil
}

// routeChange publishes an insert into the outbox.
func (s *session) routeChange(t *captured, event *Event) error {
	if event.Op != change.Create || !s.isOutbox(t) {
		return nil
	}
	return s.route(t, event.Shape.Schema, event.Row)
}
