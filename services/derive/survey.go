package derive

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/trace"
	"example.com/sluice/internal/table"
)

const (
	// windowsPerProbe bounds the query that asks which windows have rows.
	windowsPerProbe = 2000
	// fewWindows can be asked about directly, which reads only their part of the inputs.
	fewWindows = 64
)

// survey adds to next the windows that have work: those that late changes reach, those that
// have fallen due and have input rows, and those that were asked for.
func (s *step) survey(ctx context.Context, next *progress) error {
	schedule, w := s.Spec.Schedule, &next.Windows
	if len(s.changed) > 0 && !next.Tick.IsZero() {
		late, err := s.lateWindows(ctx, w, next.Tick)
		if err != nil {
			return err
		}
		w.Pending = w.Pending.with(schedule, late...)
	}
	if s.tick.After(next.Tick) {
		due, err := s.dueWindows(ctx, next)
		if err != nil {
			return err
		}
		w.Pending, next.Tick = w.Pending.with(schedule, due...), s.tick
	}
	if s.runOrdered() && !s.orders.Run.OnlyChanges && !next.Tick.Before(s.calendar.opening()) {
		newest, err := s.usedWindows(ctx, w, tickRange{next.Tick, next.Tick})
		if err != nil {
			return err
		}
		w.Pending = w.Pending.with(schedule, newest...)
	}
	if order := s.orders.Backfill; s.backfilling() && order.ID != next.Backfill.ID {
		// A backfill stops at the newest window that is due, and so never takes the place of a later run.
		asked := tickRange{schedule.Next(order.From), earliest(s.calendar.ceiling(order.To), next.Tick)}
		left, err := s.usedWindows(ctx, w, asked)
		if err != nil {
			return err
		}
		next.Backfill = backfillProgress{ID: order.ID, Left: left, Total: left.count(schedule)}
		if c := w.Closed; c != nil && !c.First.Before(asked.First) && !c.Last.After(asked.Last) {
			w.Closed = nil
		}
	}
	return nil
}

// dueWindows returns the windows after next.Tick that the inputs are now complete for, and that have rows.
func (s *step) dueWindows(ctx context.Context, next *progress) (tickSet, error) {
	due := tickRange{Last: s.tick}
	if !next.Tick.IsZero() {
		if !s.rowsAhead(*next) {
			return nil, nil
		}
		due.First = latest(s.calendar.Next(next.Tick), s.calendar.opening())
		if _, rest := (tickSet{due}).take(s.Spec.Schedule, fewWindows); len(rest) == 0 {
			return s.windowsReading(ctx, s.wholeInputs(), tickSet{due})
		}
	}
	return s.findWindows(ctx, &next.Windows, s.wholeInputs(), due)
}

// usedWindows returns the windows in a range that have input rows now, or gave rows before.
func (s *step) usedWindows(ctx context.Context, w *windowProgress, within tickRange) (tickSet, error) {
	found, err := s.findWindows(ctx, w, s.wholeInputs(), within)
	if err != nil {
		return nil, err
	}
	filled, err := s.filledWindows(ctx, within)
	return found.with(s.Spec.Schedule, filled...), err
}

// filledWindows returns the windows in a range that have given rows.
func (s *step) filledWindows(ctx context.Context, within tickRange) (tickSet, error) {
	held := s.windowTable(s.progress.Phase)
	ends, err := readScalars(ctx, s.cfg, sql.Schemas{held.Name: held.Schema},
		fmt.Sprintf("SELECT DISTINCT %[1]s FROM %[2]s WHERE %[1]s BETWEEN %[3]s AND %[4]s", windowColumn.Name, sql.Path(held.Name),
			sql.Literal(windowColumn.Type, table.Timestamp(within.First.UnixMicro())), sql.Literal(windowColumn.Type, table.Instant(within.Last))))
	ranges := make([]tickRange, len(ends))
	for i, end := range ends {
		ranges[i] = tickRange{end.Time(), end.Time()}
	}
	return tickSet(nil).with(s.Spec.Schedule, ranges...), err
}

// wholeInputs returns a query for all rows of each input that has a time bound.
func (p *plan) wholeInputs() map[table.Name]*sql.Query {
	rows := map[table.Name]*sql.Query{}
	for _, input := range p.windows().Inputs {
		if input.Bounded {
			rows[input.Table] = sql.Select(input.Table, p.inputSchema(input.Table))
		}
	}
	return rows
}

// findWindows returns the windows in a range, whose First may be zero, that read any of the rows.
// It first narrows them down by the rows' times, and notes in w how far those reach.
func (s *step) findWindows(ctx context.Context, w *windowProgress, rows map[table.Name]*sql.Query, within tickRange) (tickSet, error) {
	spans, err := s.spansOf(ctx, w, rows)
	if err != nil {
		return nil, err
	}
	return s.windowsIn(ctx, w, rows, spans, within)
}

// windowsIn is findWindows, given the rows' spans.
func (s *step) windowsIn(
	ctx context.Context, w *windowProgress, rows map[table.Name]*sql.Query, spans []span, within tickRange,
) (tickSet, error) {
	first := w.First
	if s.Spec.Start.IsZero() && within.First.IsZero() {
		var err error
		if first, err = s.beginning(ctx, first, spans); err != nil {
			return nil, err
		}
	}
	candidates, err := s.skipSilence(ctx, w, s.candidatesOf(spans, first, within), within.Last)
	if err != nil {
		return nil, err
	}
	found, err := s.windowsReading(ctx, rows, candidates)
	if len(found) > 0 && (w.First.IsZero() || found[0].First.Before(w.First)) {
		w.First = found[0].First
	}
	return found, err
}

// windowsReading returns those of the candidates that read any of the rows, or all if no input has a time bound.
func (s *step) windowsReading(ctx context.Context, rows map[table.Name]*sql.Query, candidates tickSet) (tickSet, error) {
	schedule := s.Spec.Schedule
	if len(rows) == 0 {
		return slices.DeleteFunc(candidates, func(r tickRange) bool { return r.First.After(r.Last) }), nil
	}
	var found []tickRange
	for len(candidates) > 0 {
		var ends []time.Time
		if ends, candidates = candidates.take(schedule, windowsPerProbe); len(ends) == 0 {
			break
		}
		windows := make([]trace.Window, len(ends))
		for i, end := range ends {
			windows[i] = s.calendar.window(end)
		}
		for row, err := range s.cfg.Warehouse.Read(ctx, s.windows().Reading(rows, windows)) {
			if err != nil {
				return nil, explainDawn(ends[0], err)
			}
			found = append(found, tickRange{row[0].Time(), row[0].Time()})
		}
	}
	return tickSet(nil).with(schedule, found...), nil
}

// backfillCommand is the command that runs a range of windows again.
func (p *plan) backfillCommand(r tickRange) string {
	from := latest(p.calendar.Prev(r.First), dawn)
	return fmt.Sprintf("sluice run %s --from %s --to %s", p.name, from.Format(time.RFC3339Nano), r.Last.Format(time.RFC3339))
}

// skippedNote describes the silent stretches, of which there must be one.
func (s *standing) skippedNote() string {
	skipped := s.progress.Windows.Skipped
	return fmt.Sprintf("windows from %s to %s that lie far from any input row were skipped; a start would have them run",
		s.calendar.Prev(skipped[0].First).Format(time.RFC3339), skipped[len(skipped)-1].Last.Format(time.RFC3339))
}
