package derive

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// State sums up a model in a word.
type State string

// The states that a model can be in.
const (
	Fresh       State = control.Fresh
	Updating    State = control.Updating
	Building    State = control.Building
	Backfilling State = control.Backfilling
	Partial     State = control.Partial
	Waiting     State = control.Waiting
	Failing     State = control.Failing
	Paused      State = control.Paused
	Held        State = control.Held
	Removed     State = control.Removed
)

// ModelStatus is where a model stands.
type ModelStatus struct {
	Model  table.Name
	State  State
	Detail string
	// Complete is the time up to which the table holds everything.
	Complete time.Time
	// Behind is how much later Complete would be after a run. A window that has yet to end does not count.
	Behind time.Duration
	// Slowest is the loaded table that limits Complete.
	Slowest table.Name
	// Cause is the table at the root of the trouble, if there is any, Owner its owner, and Next the command to try.
	Cause       table.Name
	Owner, Next string
	// Backfilled counts the windows that the latest backfill has run.
	Backfilled int
}

// Part returns the status as the control API has it.
func (m ModelStatus) Part() control.Part {
	p := control.Part{
		Kind: part.Model, Name: m.Model.String(), State: string(m.State), Detail: m.Detail, Complete: m.Complete, Owner: m.Owner, Next: m.Next,
	}
	if m.Cause != (table.Name{}) {
		p.Cause = m.Cause.String()
	}
	return p
}

func (m ModelStatus) asError() error {
	return fmt.Errorf("%s is %s: %s; try `%s`", m.Model, m.State, m.Detail, m.Next)
}

// Status reports on every model in dependency order, and then on the tables of removed models. It runs no query.
func Status(ctx context.Context, cfg Config) ([]ModelStatus, error) {
	b, err := readBoard(ctx, cfg)
	if err != nil {
		return nil, err
	}
	var all []ModelStatus
	for _, s := range b.models {
		if s.Monitor == nil {
			all = append(all, b.status(s))
		}
	}
	for _, name := range b.removed() {
		detail := "its table is kept, and no longer updated"
		if cfg.Graph.View(name) != nil {
			detail = "it is a view now, and its earlier table is still there"
		}
		all = append(all, ModelStatus{
			Model: name, State: Removed, Detail: detail,
			Complete: b.catalog.Complete(name), Next: "sluice drop " + name.String(),
		})
	}
	return all, nil
}

func (b *board) status(s *standing) ModelStatus {
	status := ModelStatus{Model: s.name, Complete: s.complete, Slowest: s.slowest, Owner: s.Spec.Owner, Backfilled: s.progress.Backfill.Done}
	if !s.complete.IsZero() {
		status.Behind = max(s.completeOnceRun().Sub(s.complete), 0)
	}
	name, p := s.name.String(), s.progress
	trouble := func(state State, detail, next string) {
		status.State, status.Detail, status.Cause, status.Next = state, detail, s.name, next
	}
	switch cause := b.rootCause(s); {
	case s.orders.Paused:
		trouble(Paused, "it was paused", "sluice resume "+name)
	case cause != s:
		root := b.status(cause)
		trouble(Waiting, fmt.Sprintf("%s is %s: %s", cause.name, root.State, root.Detail), root.Next)
		status.Cause, status.Owner = root.Cause, root.Owner
	case s.stale != nil:
		trouble(Failing, s.stale.Error(), "")
	case s.blocked():
		trouble(Waiting, s.blocker.String()+" has not been loaded yet", "sluice up")
		status.Cause = s.blocker
	case p.Failure != nil:
		trouble(Failing, p.Failure.Error+s.restNote(), "sluice run "+name)
	case s.stranded != nil:
		trouble(Failing, s.stranded.Error(), "sluice check")
	case s.held:
		why := strings.Join(model.Diff(p.Definition, s.Definition), "; ")
		trouble(Held, fmt.Sprintf("its rebuild would read %d rows, above derive.max_rebuild_rows (%s)", p.Held.Rows, why), "sluice run "+name+" --full")
	case s.awaited != table.Name{}:
		status.State, status.Detail = Updating, "a check waits for "+s.awaited.String()+" to catch up"
	case s.rebuild != "":
		trouble(Building, s.rebuild, "sluice up")
	case p.Phase != live:
		trouble(Building, s.windowsLeft(), "sluice up")
	case s.pausedUpstream != nil:
		root := b.status(s.pausedUpstream)
		trouble(Waiting, root.Model.String()+" is paused", root.Next)
		status.Cause, status.Owner = root.Cause, root.Owner
	case s.backfilling():
		if status.State, status.Detail = Backfilling, s.backfillDetail(); s.orders.Backfill.Paused {
			status.Next = "sluice resume " + name
		}
	case len(p.Windows.Pending) > 0:
		status.State, status.Detail = Updating, s.windowsLeft()
	case s.unasked || b.cfg.OutsideSchedule && s.due == "" && len(s.changed) > 0:
		status.State, status.Detail = Fresh, "its next run waits to be asked for"
	case s.due != "":
		status.State, status.Detail = Updating, s.due+s.restNote()
	case p.Windows.Closed != nil:
		trouble(Partial, "changes came later than its lateness, and were left out", s.backfillCommand(*p.Windows.Closed))
	case len(s.changed) > 0:
		status.State, status.Detail = Fresh, "new input waits for the tick at "+s.calendar.Next(s.tick).Format(time.RFC3339)
	case len(p.Windows.Skipped) > 0:
		status.State, status.Detail = Fresh, s.skippedNote()
	default:
		status.State = Fresh
	}
	return status
}

// rootCause returns the model furthest upstream that holds this one back, or the model itself.
func (b *board) rootCause(s *standing) *standing {
	for !s.orders.Paused && b.byName[s.blocker] != nil {
		s = b.byName[s.blocker]
	}
	return s
}

func (s *standing) windowsLeft() string {
	if left := s.progress.Windows.Pending; len(left) > 0 {
		return fmt.Sprintf("%d windows left", left.count(s.Spec.Schedule))
	}
	return "rebuilding"
}

func (s *standing) backfillDetail() string {
	detail := "finding the windows"
	if p := s.progress.Backfill; p.ID == s.orders.Backfill.ID {
		detail = fmt.Sprintf("%d of %d windows done", p.Done, p.Total)
	}
	if s.orders.Backfill.Paused {
		detail += ", paused"
	}
	return detail
}

// removed lists the tables that models built and that the project no longer defines.
func (b *board) removed() []table.Name {
	defined := map[table.Name]bool{}
	for _, spec := range b.cfg.Graph.Pending() {
		defined[spec.Name] = true
	}
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(b.catalog.Tables), table.Name.Compare), func(name table.Name) bool {
		_, built := b.catalog.Writers[warehouse.ModelWriter(name)]
		return !built || defined[name] || b.byName[name] != nil || name.Dataset == warehouse.ChecksDataset
	})
}
