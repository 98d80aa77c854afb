package load

import (
	"context"
	"fmt"
	"slices"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// apply takes all the source's tables through a step in one commit. After a *hold nothing has changed.
func (s *source) apply(ctx context.Context, st step) error {
	defer s.discard(ctx)
	next := s.progress
	next.Next, next.Epoch, next.History = st.next, st.last.Epoch, st.last.Position.History
	next.Tables = make(map[table.Name]tableProgress, len(st.last.Tables))

	var (
		writes   []warehouse.Write
		expect   = map[table.Name]int64{}
		complete = st.last.Complete
		read     tally
		moved    = len(st.last.Tables) != len(s.progress.Tables)
		untidy   = moved
	)
	for i, cut := range st.last.Tables {
		before := s.progress.Tables[cut.Name]
		t, err := s.planTable(ctx, st, i)
		if err != nil {
			return err
		}
		after := t.progress
		next.Tables[cut.Name], writes = after, append(writes, t.writes...)
		if t.workVersion != 0 {
			expect[snapshotTable(cut.Name)] = t.workVersion
		}
		read.records, read.bytes = read.records+t.read.records, read.bytes+t.read.bytes
		moved = moved || !slices.Equal(before.Ends, after.Ends) || before.Abandoned != after.Abandoned
		untidy = untidy || t.revealed || before.Snapshot == ""
		if after.Live && (after.Hidden || after.Frozen) {
			complete = s.state.Complete // the cut does not speak for a table that readers can see
		}
	}

	s.progress = next
	if err := advance(s.writer, next, complete); err != nil || len(writes) == 0 && !moved {
		return err
	}
	c := s.state.Next()
	c.Writes, c.Expect = writes, expect
	if err := s.commit(ctx, c); err != nil {
		return err
	}
	if read.records > 0 {
		s.maxRecords = int64(commitBatches*s.BatchBytes) * read.records / read.bytes
	}
	if untidy {
		return s.tidy(ctx)
	}
	return nil
}

// tally measures the changes that were read.
type tally struct{ records, bytes int64 }

func (t *tally) add(c change.Change) {
	t.records++
	t.bytes += int64(1 + c.Key.Size() + c.Row.Size())
}

// planTable stages the step's i-th table. It passes over a fault if a later cut makes it moot.
func (s *source) planTable(ctx context.Context, st step, i int) (*tableStep, error) {
	t := s.newTableStep(st, i)
	start := t.progress
	err := t.plan(ctx)
	if err == nil {
		return t, nil
	}
	held := asHold(t.cut.Name, err)
	if held == nil {
		return nil, fmt.Errorf("table %s: %w", t.cut.Name, err)
	}
	latest, err := lastCut(ctx, s.journal)
	if err != nil {
		return nil, err
	}
	if now, _ := latest.Table(t.cut.Name); now.Snapshot.ID == t.cut.Snapshot.ID {
		return nil, held
	}
	s.Logger.Warn("passing over a table's changes, since it has been read afresh or is no longer captured",
		"table", t.cut.Name, "cause", held.cause)
	start.Abandoned, start.Frozen, start.Ends = true, true, t.cut.Ends
	return &tableStep{progress: start}, nil
}
