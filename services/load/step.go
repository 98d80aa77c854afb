package load

import (
	"context"
	"maps"
	"slices"
	"time"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
)

// apply takes all the source's tables through a step. After a *hold nothing has changed.
func (s *source) apply(ctx context.Context, st step) error {
	defer s.discard(ctx)
	if st.last.Resume == "" { // capture has yet to look at the source, so the cut says nothing of its tables
		s.progress.Next, s.progress.Mark = st.next, st.mark
		return advance(s.writer, s.progress, time.Time{})
	}
	if err := s.checkHistories(st.last); err != nil {
		return err
	}
	purged := st.last.Hiding != nil && !st.last.Hiding.Equal(s.progress.Hiding)
	if purged {
		if err := s.purge(ctx, st.last); err != nil {
			return err
		}
	}
	next := s.progress
	next.Mark = st.mark
	next.Next, next.Epoch, next.History, next.AsOf = st.next, st.last.Epoch, st.last.Position.History, asOf(st.last)
	next.Tables, next.Histories, next.Split = make(map[table.Name]tableProgress, len(st.last.Tables)), maps.Clone(next.Histories), split{}

	var (
		writing  []*tableStep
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
		next.note(t)
		if len(t.writes) > 0 {
			writing = append(writing, t)
		}
		after := t.progress
		read.records, read.bytes = read.records+t.read.records, read.bytes+t.read.bytes
		moved = moved || !slices.Equal(before.Ends, after.Ends) || before.Abandoned != after.Abandoned || before.Held != after.Held
		untidy = untidy || t.revealed || before.Snapshot == ""
		if after.Live && after.Held == "" && (after.Hidden || after.Frozen) {
			complete = s.state.Complete // the cut does not speak for a table that readers can see
		}
	}

	stale, err := s.staleAfter(ctx, next, st.last)
	if err != nil {
		return err
	}
	if len(writing) == 0 && !moved && !purged && sameMarks(stale, s.state.Stale) {
		s.progress = next
		return advance(s.writer, next, complete)
	}
	if err := s.commitTables(ctx, writing, next, complete, stale); err != nil {
		if s.noteRefusal(writing, err) {
			return nil // the step is planned again
		}
		return err
	}
	if read.records > 0 {
		s.maxRecords = int64(commitBatches*s.BatchBytes) * read.records / read.bytes
	}
	if untidy {
		if err := s.tidy(ctx); err != nil {
			return err
		}
	}
	return s.sweep(ctx)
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
