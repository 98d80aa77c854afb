package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// A table is held while its cuts say so, or while the loader cannot take its records. It stands still and is marked as
// stale, and the source's other tables go on. Its progress notes the records that it has yet to take.

// After a fault of its own, the loader leaves a table for retryPause, and for retryFactor times as long as the attempt took.
const (
	retryPause  = 30 * time.Second
	retryFactor = 10
)

// heldPrefix begins the cause for which a held table is marked as stale.
const heldPrefix = "it is held: "

// hold is a fault in one source table that waiting will hardly mend. A new snapshot makes the faulty records needless.
type hold struct {
	table table.Name
	// row, unless empty, begins the cause by naming a row.
	row   string
	cause error
	// remedy is what to do before the snapshot, if anything.
	remedy string
}

func (h *hold) Error() string {
	return fmt.Sprintf("table %s: %s%v; %srun `sluice snapshot %[1]s`; or go on without the table by `sluice detach %[1]s`",
		h.table, h.row, h.cause, h.remedy)
}

func (h *hold) Unwrap() error { return h.cause }

// asHold tells a table's lasting faults from outages, for which it returns nil.
func asHold(name table.Name, err error) *hold {
	if h, ok := errors.AsType[*hold](err); ok {
		h.table = name
		return h
	}
	_, gap := errors.AsType[*kafka.GapError](err)
	if gap || errors.Is(err, kafka.ErrNoTopic) || errors.Is(err, avro.ErrUndecodable) || errors.Is(err, avro.ErrNoSchema) ||
		errors.Is(err, warehouse.ErrIncompatible) {
		return &hold{table: name, cause: err}
	}
	return nil
}

// rests reports whether a table is to take none of the records that a cut covers.
func (s *source) rests(cut change.Table) bool {
	p := s.progress.Tables[cut.Name]
	return cut.Hold() != "" || p.Faulted && p.Snapshot == cut.Snapshot.ID && time.Now().Before(s.retries[cut.Name])
}

// planTable stages the step's i-th table, or leaves its records for later. It returns a *hold only if a shorter
// step may get further.
func (s *source) planTable(ctx context.Context, st step, i int) (*tableStep, error) {
	cut := st.last.Tables[i]
	if slices.Contains(s.progress.Split.Done, cut.Name) {
		return &tableStep{cut: cut, progress: s.progress.Tables[cut.Name], history: s.progress.Histories[cut.Name]}, nil
	}
	t := s.newTableStep(st, i)
	if s.rests(cut) {
		t.postpone(cmp.Or(cut.Hold(), t.progress.Held))
		t.progress.Faulted = cut.Hold() == ""
		return t, nil
	}
	began := time.Now()
	err := s.refusals[cut.Name]
	delete(s.refusals, cut.Name)
	if err == nil {
		err = t.plan(ctx)
	}
	if err == nil {
		if t.progress.Faulted = t.progress.Faulted && t.progress.Abandoned; !t.progress.Hidden && !t.progress.Frozen {
			t.progress.Held = ""
		}
		return t, nil
	}
	held := asHold(cut.Name, err)
	if held == nil {
		return nil, fmt.Errorf("table %s: %w", cut.Name, err)
	}
	if project.IsPII(s.pii, cut.Name.Table, cut.Key) {
		held.row = ""
	}
	if t = s.newTableStep(st, i); !t.progress.Faulted {
		if st.cuts > 1 && s.progress.Split.Until == 0 {
			return nil, held
		}
		s.Logger.Warn("a table is held", "cause", held)
	}
	t.postpone(held.Error())
	t.progress.Faulted = true
	s.retries[cut.Name], s.maxCuts = time.Now().Add(max(retryPause, retryFactor*time.Since(began))), math.MaxInt
	return t, nil
}

// noteRefusal reports whether a commit failed for one table's long rows. Its next plan then holds that table.
func (s *source) noteRefusal(tables []*tableStep, err error) bool {
	refusal, ok := errors.AsType[*warehouse.LongRowsError](err)
	if !ok {
		return false
	}
	for _, t := range tables {
		if slices.ContainsFunc(t.writes, func(w warehouse.Write) bool { return w.Table == refusal.Table }) {
			remedy := "the loader tries again every 30 s; or, at the price of the changes that a history has yet to get, " +
				"exclude the long column or delete rows, and "
			s.refusals[t.cut.Name] = &hold{cause: refusal, remedy: remedy}
			return true
		}
	}
	return false
}

// postpone leaves the step's records for a later one.
func (t *tableStep) postpone(cause string) {
	p := &t.progress
	p.Held, p.Unopened, p.Frozen = cause, t.begins, p.Frozen || t.begins
	if p.Abandoned = p.Abandoned || t.orphaned; p.Abandoned {
		p.Ends, p.Unopened = t.cut.Ends, false
		return
	}
	p.Postponed = p.through(t.epoch, t.cut.Ends)
}

// stretch is the records of one epoch, up to some ends.
type stretch struct {
	Epoch int64   `json:"epoch"`
	Ends  []int64 `json:"ends"`
}

// through returns the stretches that lead from the table's ends to those of a later cut.
func (p tableProgress) through(epoch int64, ends []int64) []stretch {
	earlier := slices.Clip(p.Postponed)
	switch n := len(earlier); {
	case n > 0 && slices.Equal(earlier[n-1].Ends, ends):
		return earlier
	case n > 0 && earlier[n-1].Epoch == epoch:
		earlier = earlier[: n-1 : n-1]
	}
	return append(earlier, stretch{epoch, ends})
}

// Faults gives, by table, the causes of the holds that are the loader's own.
func Faults(catalog *warehouse.Catalog, source string) (map[table.Name]string, error) {
	progress, err := readProgress[sourceProgress](catalog.Writers[warehouse.SourceWriter(source)])
	faults := map[table.Name]string{}
	for name, p := range progress.Tables {
		if p.Faulted {
			faults[name] = p.Held
		}
	}
	return faults, err
}
