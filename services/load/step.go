package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// apply takes all the source's tables through a step in one commit. After a *hold nothing has changed.
func (s *source) apply(ctx context.Context, st step) error {
	defer s.discard(ctx)
	if err := s.checkHistories(st.last); err != nil {
		return err
	}
	next := s.progress
	next.Next, next.Epoch, next.History, next.AsOf = st.next, st.last.Epoch, st.last.Position.History, asOf(st.last)
	next.Histories = maps.Clone(next.Histories)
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
		if t.history.Sequence > 0 {
			next.Histories[cut.Name] = t.history
		}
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

// asOf dates the state at a cut, so that no later change has an earlier time if the cut can tell.
func asOf(cut change.Cut) time.Time {
	if cut.Complete.IsZero() {
		return cut.Written
	}
	return cut.Complete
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
	return &tableStep{progress: start, history: historyProgress{Sequence: s.progress.Histories[t.cut.Name].Sequence}}, nil
}
