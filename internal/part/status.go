package part

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Process is what the process that takes a status knows of the units.
type Process interface {
	// Running reports whether it runs any role on and on.
	Running() bool
	// Keeps reports whether it, or another process, runs a role on and on.
	Keeps(ctx context.Context, r Role) bool
	// Failure returns the error that a unit last stopped with, unless the unit's part has since shown that it works,
	// by becoming complete up to a later time or by being idle.
	Failure(unit UnitID, complete time.Time, idle bool) error
}

// Status tells how each part stands. A part with no state, such as a topic that is not loaded, is left out.
func (l List) Status(ctx context.Context, catalog *warehouse.Catalog, process Process) []control.Part {
	parts := []control.Part{}
	byOutput := map[table.Name]Status{}
	for _, p := range l {
		d := p.Describe()
		s := ownStatus(ctx, catalog, process, p)
		if s.State == "" {
			continue
		}
		for _, input := range d.Inputs {
			if upstream, listed := byOutput[input.Table]; listed {
				s.inherit(upstream, input.Table)
			} else if source, listed := byOutput[table.Name{Dataset: input.Table.Dataset}]; listed {
				s.inherit(source, input.Table)
			}
		}
		if s.Next == control.UpCommand && process.Running() {
			s.besideUp(ctx, process, p.Units(catalog))
		}
		if d.Output != (table.Name{}) {
			byOutput[d.Output] = s
		}
		parts = append(parts, s.Part)
	}
	return parts
}

// ownStatus is a part's status but for the trouble upstream.
func ownStatus(ctx context.Context, catalog *warehouse.Catalog, process Process, p Part) Status {
	d := p.Describe()
	s, failure := p.Status(ctx, catalog)
	s.Kind, s.Name = d.Kind, d.Name
	if s.Cause == "" || s.Cause == d.Output.String() { // or else the owner is the cause's, even if that has none
		s.Owner = cmp.Or(s.Owner, d.Owner)
	}
	for _, u := range p.Units(catalog) {
		failure = cmp.Or(failure, process.Failure(u.UnitID, s.Complete, s.Idle))
	}
	paused, unreadable := IsPaused(catalog, d.ID)
	failure = cmp.Or(unreadable, failure)
	switch {
	case s.State == control.Removed:
	case paused:
		s.set(Trouble{control.Paused, "it was paused", "sluice resume " + d.String()})
	case s.State == control.Held && len(s.Tables) == 0: // it says more than the unit's error does
	case failure != nil:
		s.set(Trouble{State: control.Failing, Detail: failure.Error()})
	case s.State == control.Fresh && s.Behind > 0:
		s.State = control.Updating
	}
	switch {
	case s.Next != "":
	case s.State == control.Updating, s.State == control.Backfilling:
		s.Next = control.UpCommand
	case s.State == control.Failing, s.State == control.Held:
		s.Next = remedyIn(s.Detail)
	}
	return s
}

// besideUp is for a part that needs a role to run, in a process that is an `up` already.
func (s *Status) besideUp(ctx context.Context, process Process, units []Unit) {
	s.Next = ""
	switch i := slices.IndexFunc(units, func(u Unit) bool { return !process.Keeps(ctx, u.Role) }); {
	case i >= 0:
		s.Note("no process runs " + string(units[i].Role))
		if s.Well() {
			s.State = control.Waiting
		}
	case s.State == control.Stopped:
		s.Next = control.DoctorCommand
	}
}

func (s *Status) set(t Trouble) {
	s.State, s.Detail, s.Next = t.State, t.Detail, t.Next
}

// quotedCommand is how an error names its remedy.
var quotedCommand = regexp.MustCompile("`(sluice [^`]+)`")

// remedyIn returns the first command that an error names, or else the one that looks for the cause.
func remedyIn(message string) string {
	if found := quotedCommand.FindStringSubmatch(message); found != nil {
		return found[1]
	}
	return control.DoctorCommand
}

// inherit puts the trouble of an input in place of the part's own state, if that promises more than the input does.
func (s *Status) inherit(upstream Status, input table.Name) {
	trouble := Trouble{upstream.State, upstream.Detail, upstream.Next}
	root := fmt.Sprintf("%s %s is %s: ", upstream.Kind, upstream.Name, upstream.State)
	cause := cmp.Or(upstream.Cause, input.String())
	if len(upstream.Tables) > 0 && slices.Contains([]string{control.Updating, control.Partial, control.Held}, upstream.State) {
		trouble, root = upstream.Tables[input], ""
	} else if upstream.inherited {
		root = ""
	}

	state := control.Waiting
	switch trouble.State {
	case "", control.Fresh, control.Updating, control.Building, control.Backfilling:
		return
	case control.Partial:
		state = control.Partial
	case control.Failing:
		trouble.Next = cmp.Or(trouble.Next, remedyIn(trouble.Detail))
	}
	if !s.yieldsTo(state) {
		return
	}
	s.set(Trouble{state, root + trouble.Detail, trouble.Next})
	s.Cause, s.Owner, s.inherited = cause, upstream.Owner, true
}

// yieldsTo reports whether a state from upstream says more than the part's own. Of two inputs' troubles, the first stays.
func (s *Status) yieldsTo(state string) bool {
	switch s.State {
	case control.Fresh:
		return true
	case control.Updating, control.Backfilling:
		return s.Next == control.UpCommand || s.Next == ""
	case control.Partial:
		return state == control.Waiting
	case control.Waiting:
		return state == control.Waiting && !s.inherited
	default:
		return false
	}
}
