package capture

import (
	"errors"
	"fmt"
	"slices"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/table"
)

func (s *session) handle(event *Event) error {
	if event.Shape == nil {
		if err := s.keepNarrow(); err != nil {
			return err
		}
		s.pass(event.Boundary)
		return nil
	}
	// Each event owns two ordinals, whether it needs them or not, so that positions follow from the log alone.
	position := change.Position{History: s.at.Position.History, Commit: event.Transaction.Commit, Ordinal: s.ordinal}
	s.inTransaction, s.ordinal = true, s.ordinal+2
	t := s.byName[event.Shape.Name]
	if t == nil {
		s.stale = true // it may be a captured table under a new name
		s.cuts.due = s.cuts.due || event.Shape == noTable
		return nil
	}
	s.source.adapt(event)
	if event.Superseded {
		return s.passOver(t, event, position)
	}
	if conflict := t.misfit(event); conflict != "" && !t.precedesSnapshot(position) {
		t.state.Snapshot.Outdated, t.missedChanges = conflict, true
		if err := s.replan(); err != nil || s.byName[event.Shape.Name] != t {
			return err
		}
	}
	early := t.precedesSnapshot(position)
	t.spoiled = t.spoiled || early
	s.widen(t)
	err := s.sendChange(t, event, position)
	if early {
		t.unplanned = nil
	}
	if err == nil {
		if event.inexact {
			t.state.Inexact++
		}
		return s.routeChange(t, event)
	}
	switch _, fault := errors.AsType[faultError](err); {
	case !fault:
		return err
	case early && t.misfit(event) != "":
		return s.passOver(t, event, position)
	case early:
		return s.rejectFault(t, event.Op, position, err) // the snapshot that is about to be read has the outcome
	default:
		return s.holdAt(t, event.Op, position, err)
	}
}

// precedesSnapshot reports whether a change may be left out, or be of a row that has vanished unlogged.
func (t *captured) precedesSnapshot(position change.Position) bool {
	return position.Commit < t.state.Snapshot.From || t.keyless() && t.unbegun()
}

// misfit says why a change shows that its table has had another key or other types, or returns "".
func (t *captured) misfit(event *Event) string {
	if event.Shape != t.shape {
		if conflict := t.conflictWithChange(event.Shape.Schema); conflict != "" {
			return conflict
		}
		if event.keyCompanions > t.keyCompanions() {
			return "a key has a value with no exact form"
		}
	}
	if event.Fault != nil || event.Op == change.Create || event.Op == change.Truncate {
		return ""
	}
	lacks := func(name string) bool { return event.Before[event.Shape.Schema.Index(name)].IsNull() }
	if t.keyless() || event.Before != nil && slices.ContainsFunc(t.Key, lacks) {
		return "a change has another key than " + describeKey(t.Key)
	}
	return ""
}

// pass moves on to a boundary.
func (s *session) pass(b Boundary) {
	s.inTransaction, s.ordinal = false, 0
	s.cuts.seal()
	if b.Commit > s.at.Position.Commit {
		s.at.Position, s.at.Resume = change.Point(s.at.Position.History, b.Commit), b.Resume
		s.cuts.due = s.cuts.due || s.probePassed()
	}
}

// faultError is a change that can never be sent, as opposed to one that could not be sent just now.
// Its text ends with a remedy.
type faultError struct{ error }

func (f faultError) Unwrap() error { return f.error }

func (s *session) sendChange(t *captured, event *Event, position change.Position) error {
	if event.Fault != nil {
		return faultError{event.Fault}
	}
	encoder, err := s.encoderFor(t, event.Shape)
	if err != nil {
		return err
	}
	c := change.Change{
		Op: event.Op, Position: position, Row: event.Row, Before: event.Before, Unchanged: event.Unchanged,
		Committed: event.Transaction.Committed, Transaction: event.Transaction.ID,
		InSnapshot: t.saw != nil && position.Commit < t.sawBefore && t.saw(event.Transaction),
	}
	if t.keyless() && (c.Op == change.Update || c.Op == change.Delete) {
		return faultError{errors.New("a row was updated or deleted, and the table has no key; give it one")}
	}
	if c.Before == nil {
		return s.send(t, encoder, c)
	}
	if !encoder.HasKey(c.Before) {
		return faultError{fmt.Errorf("a change does not give %s; make the source log that key", describeKey(t.Key))}
	}
	if c.Op != change.Update || encoder.SameKey(c.Before, c.Row) {
		return s.send(t, encoder, c)
	}
	removal := c
	removal.Op, removal.Row, removal.Unchanged = change.Delete, nil, nil
	if err := s.send(t, encoder, removal); err != nil {
		return err
	}
	c.Op, c.Position, c.Before, c.OldKey = change.Create, position.Next(), nil, encoder.Key(c.Before)
	if len(c.Unchanged) > 0 && t.state.Snapshot.InProgress {
		s.moved(t, position.Commit, c.OldKey, encoder.Key(c.Row), event.Cursor)
	}
	return s.send(t, encoder, c)
}

// encoderFor returns the encoder for the columns that a change has, which need not be the table's present ones.
func (s *session) encoderFor(t *captured, shape *Shape) (*change.Encoder, error) {
	if shape == t.shape {
		return t.shapeEncoder, nil
	}
	if conflict := t.conflictWithChange(shape.Schema); conflict != "" {
		return nil, faultError{fmt.Errorf("%s; make sure that the table is as it should stay", conflict)}
	}
	encoder := t.encoder
	if !shape.Schema.Equal(t.Schema) {
		var err error
		if encoder, err = change.NewEncoder(s.work, s.Registry, t.origin, shape.Schema, t.Key); err != nil {
			return nil, err
		}
	}
	for _, c := range shape.Schema {
		if t.Schema.Index(c.Name) < 0 && !slices.Contains(t.state.Dropped, c.Name) {
			t.unplanned = append(t.unplanned, c.Name)
		}
	}
	t.shape, t.shapeEncoder, s.stale = shape, encoder, true
	return encoder, nil
}

// headerRoom is more than a record's headers take, apart from an old key.
const headerRoom = 16 << 10

// send returns only a faultError.
func (s *session) send(t *captured, encoder *change.Encoder, c change.Change) error {
	c.Epoch = s.at.Epoch
	record, err := encoder.Encode(c)
	limit := s.Kafka.RecordLimit(t.state.Topic)
	if err == nil && len(record.Key)+len(record.Value) > limit-headerRoom {
		err = fmt.Errorf("it takes %d bytes, and a record holds under %d", len(record.Value), limit)
	}
	if err != nil {
		row := "a row"
		if key := encoder.Key(c.Image()); len(key) > 0 && !project.IsPII(s.PII, t.As, t.Key) {
			row = "the row with key " + table.Struct(key...).String()
		}
		return faultError{fmt.Errorf("%s: %w; mend the row", row, err)}
	}
	if c.Op == change.Delete {
		defer s.produce(change.TombstoneOf(record))
	}
	s.produce(record)
	return nil
}
