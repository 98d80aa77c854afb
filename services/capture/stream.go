package capture

import (
	"errors"
	"fmt"
	"slices"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/table"
)

func (s *session) handle(event Event) error {
	if event.Shape == nil {
		s.pass(event.Boundary)
		return nil
	}
	// Each event owns two ordinals, whether it needs them or not, so that positions follow from the log alone.
	position := change.Position{History: s.at.Position.History, Commit: event.Transaction.Commit, Ordinal: s.ordinal}
	s.inTransaction, s.ordinal = true, s.ordinal+2
	t := s.byName[event.Shape.Name]
	if t == nil {
		return nil
	}
	err := s.sendChange(t, event, position)
	early := position.Commit < t.state.Snapshot.From
	t.spoiled = t.spoiled || early
	var fault faultError
	switch {
	case !errors.As(err, &fault):
		return err
	case early:
		return nil // the snapshot that is about to be read has the outcome
	default:
		return fmt.Errorf("table %s: %w, then run %s", t.Name, err, snapshotCommand(s.Name, t.Name.Table))
	}
}

// pass moves on to a boundary.
func (s *session) pass(b Boundary) {
	s.inTransaction, s.ordinal = false, 0
	s.cuts.seal()
	if b.Commit > s.at.Position.Commit {
		s.at.Position, s.at.Resume = change.Point(s.at.Position.History, b.Commit), b.Resume
		s.passProbes()
	}
}

// faultError is a change that can never be sent, as opposed to one that could not be sent just now.
// Its text ends with a remedy.
type faultError struct{ error }

func (f faultError) Unwrap() error { return f.error }

func (s *session) sendChange(t *captured, event Event, position change.Position) error {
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
	}
	if c.Before == nil {
		return s.send(encoder, c)
	}
	oldKey := encoder.Key(c.Before)
	if slices.ContainsFunc(oldKey, table.Value.IsNull) {
		return faultError{fmt.Errorf("a change does not give its row's key %v; make the source log that key", t.Key)}
	}
	if c.Op != change.Update || slices.EqualFunc(oldKey, encoder.Key(c.Row), table.Value.Equal) {
		return s.send(encoder, c)
	}
	removal := c
	removal.Op, removal.Row, removal.Unchanged = change.Delete, nil, nil
	if err := s.send(encoder, removal); err != nil {
		return err
	}
	if len(c.Unchanged) > 0 && t.state.Snapshot.InProgress {
		s.recheck(t, event.Cursor)
	}
	c.Op, c.Position, c.Before, c.OldKey = change.Create, position.Next(), nil, oldKey
	return s.send(encoder, c)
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
	t.shape, t.shapeEncoder, s.stale = shape, encoder, true
	return encoder, nil
}

// headerRoom is more than a record's headers take, apart from an old key.
const headerRoom = 16 << 10

func (s *session) send(encoder *change.Encoder, c change.Change) error {
	c.Epoch = s.at.Epoch
	records, err := encoder.Encode(c)
	if err == nil && len(records[0].Key)+len(records[0].Value) > kafka.MaxRecordBytes-headerRoom {
		err = fmt.Errorf("it takes %d bytes, and a record holds under %d", len(records[0].Value), kafka.MaxRecordBytes)
	}
	if err != nil {
		row := c.Row
		if row == nil {
			row = c.Before
		}
		return faultError{fmt.Errorf("the row with key %s: %w; mend the row", table.Struct(encoder.Key(row)...), err)}
	}
	for _, record := range records {
		s.produce(record)
	}
	return nil
}
