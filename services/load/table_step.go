package load

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/warehouse"
)

// tableStep is one table's share of a step.
type tableStep struct {
	source *source
	// epoch, asOf and cut are those of the step's last cut.
	epoch int64
	asOf  time.Time
	cut   change.Table
	// begins says that the step's first cut begins a snapshot, and orphaned that it should but does not.
	begins, orphaned bool

	progress tableProgress
	history  historyProgress
	writes   []warehouse.Write
	read     tally
	revealed bool
	// changed says that the table which readers see takes a part of some transaction.
	changed bool
	// workVersion, unless 0, is the version of the work table that the writes build on.
	workVersion int64
}

func (s *source) newTableStep(st step, i int) *tableStep {
	first := st.first.Tables[i]
	p := s.progress.Tables[first.Name]
	t := &tableStep{
		source: s, epoch: st.last.Epoch, asOf: asOf(st.last), cut: st.last.Tables[i],
		begins: p.Snapshot != first.Snapshot.ID, history: s.progress.Histories[first.Name],
	}
	t.history.Following = t.history.Following && s.keepsHistory(first.Name)
	if t.begins {
		missed := st.first.Position.History != s.progress.History || first.Snapshot.Apart
		p = tableProgress{
			Ends: first.Ends, Last: p.Last, Snapshot: first.Snapshot.ID, Hidden: true, Live: p.Live, Frozen: p.Frozen || missed, Held: p.Held,
			RowBytes: p.RowBytes,
		}
		t.orphaned = !first.Snapshot.InProgress
	}
	t.begins = t.begins || p.Unopened
	if t.epoch != s.progress.Epoch && len(s.progress.Tables[first.Name].Postponed) == 0 {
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
	if len(t.cut.Key) == 0 {
		return &hold{cause: errors.New("its cut gives no key"), remedy: "give the table a primary key, then "}
	}
	schema, err := t.source.decoder.Schema(ctx, t.cut.SchemaID)
	if err != nil {
		return err
	}
	def := t.source.laidOut(warehouse.Table{Name: t.cut.Name, Schema: schema, Key: t.cut.Key, Inputs: t.cut.Inputs})
	if t.begins {
		if err := t.beginSnapshot(ctx, def); err != nil {
			return err
		}
	}
	spans, err := t.spans(*p, t.cut.Ends)
	if err != nil {
		return err
	}
	p.Ends, p.Postponed, p.Unopened = t.cut.Ends, nil, false
	if p.Hidden {
		return t.planSnapshot(ctx, def, spans)
	}
	if len(t.cut.Dropped) > p.Cleared { // written with only the columns that are left, the rows lose the others' values
		t.writes = append(t.writes, warehouse.Write{Table: def.Name, Scope: warehouse.Scope{Everything: true}, Rows: sql.Select(def.Name, schema)})
		p.Cleared = len(t.cut.Dropped)
	}
	return t.planLive(ctx, def, spans)
}

// planLive applies some spans to the table that readers see.
func (t *tableStep) planLive(ctx context.Context, def warehouse.Table, spans []epochSpans) error {
	live, err := t.openLive(ctx, def)
	if err != nil {
		return err
	}
	return t.fold(ctx, spans, live, nil)
}

// openLive returns a fold into the table that readers see, and into its history if it has one.
func (t *tableStep) openLive(ctx context.Context, def warehouse.Table) (*fold, error) {
	s := t.source
	live, err := s.ensure(ctx, def)
	if err != nil {
		return nil, err
	}
	f := newFold(s.writer, live)
	if !s.keepsHistory(def.Name) {
		return f, nil
	}
	if err := t.ensureHistory(ctx, def); err != nil {
		return nil, err
	}
	if !t.history.Following {
		if err := t.baseline(def, def.Name, s.progress.AsOf); err != nil {
			return nil, err
		}
	}
	f.history, f.seq = true, t.history.Sequence
	return f, nil
}

// epochSpans are the parts of a topic from which one epoch's changes are taken.
type epochSpans struct {
	epoch int64
	spans []kafka.Span
}

// spans returns the parts of the topic between some progress and later ends, in order.
func (t *tableStep) spans(p tableProgress, ends []int64) (all []epochSpans, _ error) {
	starts := p.Ends
	for _, next := range p.through(t.epoch, ends) {
		var spans []kafka.Span
		for partition := range max(len(starts), len(next.Ends)) {
			from, to := kafka.OffsetAt(starts, partition), kafka.OffsetAt(next.Ends, partition)
			if to < from {
				return nil, &kafka.GapError{Topic: t.source.Kafka.Name(t.cut.Topic), Recreated: true}
			}
			if to > from {
				spans = append(spans, kafka.Span{
					Topic: t.cut.Topic, TopicID: p.TopicID, Partition: int32(partition), From: from, To: to, Last: t.cut.Marks[int32(partition)],
				})
			}
		}
		if starts = next.Ends; len(spans) > 0 {
			all = append(all, epochSpans{next.Epoch, spans})
		}
	}
	return all, nil
}

// fold gives the first copy of each change to live, unless it is a row of a hidden snapshot, and to work,
// unless the snapshot's rows hold it already. Either may be nil. Both have the cut's columns.
func (t *tableStep) fold(ctx context.Context, spans []epochSpans, live, work *fold) error {
	folds := slices.DeleteFunc([]*fold{live, work}, func(f *fold) bool { return f == nil })
	for _, f := range folds {
		f.rowBytes = t.progress.RowBytes
	}
	matcher := newMatcher(folds[0].target, t.cut.SchemaID)
	last := t.progress.Last
	var latest change.Position
	for c, err := range t.source.changes(ctx, spans) {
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
		t.changed = t.changed || c.Op != change.Read && t.progress.Live && !t.progress.Frozen
		for _, f := range folds {
			if f == work && c.InSnapshot || f == live && c.Op == change.Read && t.progress.Hidden {
				continue
			}
			if err := f.add(ctx, c); err != nil {
				return err
			}
		}
	}
	for _, f := range folds {
		writes, err := f.writes(ctx)
		if err != nil {
			return err
		}
		if t.writes = append(t.writes, writes...); f.history {
			t.history.Sequence = f.seq
		}
		t.progress.RowBytes = f.rowBytes
	}
	t.progress.Last = last
	return nil
}

// ensured returns the target for a table that has already been given this definition, or nil.
func (s *source) ensured(def warehouse.Table) *target {
	t := s.targets[def.Name]
	if t != nil && t.Schema.Equal(def.Schema) && slices.Equal(t.Key, def.Key) && maps.EqualFunc(t.Inputs, def.Inputs, slices.Equal) {
		return t
	}
	return nil
}

// ensure returns the target for a table, which it creates or evolves if its definition is new.
func (s *source) ensure(ctx context.Context, def warehouse.Table) (*target, error) {
	if t := s.ensured(def); t != nil {
		return t, nil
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
