package load

import (
	"context"
	"errors"
	"slices"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/warehouse"
)

// tableStep is one table's share of a step.
type tableStep struct {
	source *source
	epoch  int64
	cut    change.Table // at the step's last cut
	// begins says that the step's first cut begins a snapshot, and orphaned that it should but does not.
	begins, orphaned bool

	progress tableProgress
	writes   []warehouse.Write
	read     tally
	revealed bool
	// workVersion, unless 0, is the version of the work table that the writes build on.
	workVersion int64
}

func (s *source) newTableStep(st step, i int) *tableStep {
	first := st.first.Tables[i]
	p := s.progress.Tables[first.Name]
	t := &tableStep{source: s, epoch: st.last.Epoch, cut: st.last.Tables[i], begins: p.Snapshot != first.Snapshot.ID}
	if t.begins {
		missed := st.first.Position.History != s.progress.History
		p = tableProgress{Ends: first.Ends, Snapshot: first.Snapshot.ID, Hidden: true, Live: p.Live, Frozen: p.Frozen || missed}
		t.orphaned = !first.Snapshot.InProgress
	}
	if t.epoch != s.progress.Epoch {
		p.Last = nil
	}
	t.progress = p
	return t
}

// plan stages the table's changes, and sets the writes and the progress that they make.
func (t *tableStep) plan(ctx context.Context) error {
	p := &t.progress
	if p.Abandoned {
		p.Ends = t.cut.Ends
		return nil
	}
	if t.orphaned {
		return &hold{cause: errors.New("the cuts do not hold the beginning of its snapshot")}
	}
	if t.begins {
		extent, err := t.source.Kafka.Extent(ctx, t.cut.Topic)
		if err != nil {
			return err
		}
		p.TopicID = extent.ID
	}
	spans, err := t.spans()
	if err != nil {
		return err
	}
	p.Ends = t.cut.Ends
	schema, err := t.source.decoder.Schema(ctx, t.cut.SchemaID)
	if err != nil {
		return err
	}
	def := warehouse.Table{Name: t.cut.Name, Schema: schema, Key: t.cut.Key}
	if p.Hidden {
		return t.planSnapshot(ctx, def, spans)
	}
	live, err := t.source.ensure(ctx, def)
	if err != nil || len(spans) == 0 {
		return err
	}
	return t.fold(ctx, spans, newFold(t.source.writer, live), nil)
}

// spans returns the parts of the topic that the step covers.
func (t *tableStep) spans() ([]kafka.Span, error) {
	var spans []kafka.Span
	for partition := range max(len(t.progress.Ends), len(t.cut.Ends)) {
		from, to := offsetAt(t.progress.Ends, partition), offsetAt(t.cut.Ends, partition)
		if to < from {
			return nil, &kafka.GapError{Topic: t.source.Kafka.Name(t.cut.Topic), Recreated: true}
		}
		if to > from {
			spans = append(spans, kafka.Span{Topic: t.cut.Topic, TopicID: t.progress.TopicID, Partition: int32(partition), From: from, To: to})
		}
	}
	return spans, nil
}

// fold gives the first copy of each change to all, and those that are not a snapshot's rows also
// to streamed, which may be nil. Both have the cut's columns.
func (t *tableStep) fold(ctx context.Context, spans []kafka.Span, all, streamed *fold) error {
	matcher := newMatcher(all.target, t.cut.SchemaID)
	last := t.progress.Last
	var latest change.Position
	for c, err := range t.source.changes(ctx, spans, t.epoch) {
		if err != nil {
			return err
		}
		if last != nil && c.Position.Compare(*last) <= 0 {
			continue
		}
		latest, last = c.Position, &latest
		if err := matcher.match(&c); err != nil {
			return err
		}
		t.read.add(c)
		if err := all.add(ctx, c); err != nil {
			return err
		}
		if streamed != nil && c.Op != change.Read {
			if err := streamed.add(ctx, c); err != nil {
				return err
			}
		}
	}
	t.progress.Last = last
	for _, f := range []*fold{all, streamed} {
		if f == nil {
			continue
		}
		writes, err := f.writes(ctx)
		if err != nil {
			return err
		}
		t.writes = append(t.writes, writes...)
	}
	return nil
}

// ensure returns the target for a table, which it creates or evolves if its definition is new.
func (s *source) ensure(ctx context.Context, def warehouse.Table) (*target, error) {
	if t := s.targets[def.Name]; t != nil && t.Schema.Equal(def.Schema) && slices.Equal(t.Key, def.Key) {
		return t, nil
	}
	if len(def.Key) == 0 {
		return nil, errors.New("its cut gives no key; give the table a primary key, or leave it out of the source's tables")
	}
	t, err := newTarget(def, s.Analyzer)
	if err != nil {
		return nil, err
	}
	if err := s.Warehouse.Ensure(ctx, def); err != nil {
		return nil, err
	}
	s.targets[def.Name] = t
	return t, nil
}
