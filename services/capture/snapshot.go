package capture

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/change"
)

// A snapshot reads chunks between the stream's transactions. A chunk sees every transaction sent before it,
// so it never takes a row back in time. It may also see later ones, which the stream then sends anyway.
// So the rows are a true state of the table once the stream has passed the moment of the last chunk.

const (
	chunkBytes     = 8 << 20
	firstChunkRows = 64 // chunks start small, since the rows may be huge
	// notYetPause is how long to wait for a table that cannot be read yet.
	notYetPause = 250 * time.Millisecond
	// Moved rows are read again recheckRows at a time. Past maxRechecks, the whole table is.
	recheckRows = 32
	maxRechecks = 10_000
)

// snapshotter paces the snapshots of a session.
type snapshotter struct {
	// active says that some table has a snapshot in progress.
	active bool
	// notBefore is a commit position that the stream must reach before the next step.
	notBefore uint64
	// allRead says that notBefore is past the moment of every chunk, and that none is left to read.
	allRead bool
	rest    <-chan time.Time // nil unless it is the stream's turn
}

// beginSnapshot starts to read a table afresh, once the stream has reached head.
func (s *session) beginSnapshot(t *captured, head uint64, reason string) {
	t.state.Snapshot = change.Snapshot{ID: rand.Text()[:12], InProgress: true, EverComplete: t.state.Snapshot.EverComplete, From: head}
	t.state.Dropped, t.rechecks, t.spoiled, t.announced = nil, nil, false, false
	s.snapshots.active, s.snapshots.allRead, s.cuts.due = true, false, true
	s.snapshots.notBefore = max(s.snapshots.notBefore, head)
	if reason != "" {
		s.Logger.Info("snapshot begun", "table", t.Name, "reason", reason)
	}
}

// stepSnapshots takes one step. It is called between transactions.
func (s *session) stepSnapshots() error {
	if s.stale {
		if err := s.plan(s.work, requests{next: s.at.Requests}); err != nil {
			return err
		}
	}
	if s.at.Position.Commit < s.snapshots.notBefore {
		return nil
	}
	s.snapshots.rest = time.After(0)
	next := slices.IndexFunc(s.tables, (*captured).unread)
	switch {
	case next >= 0:
		return s.readNext(s.tables[next])
	case s.snapshots.allRead:
		s.finishSnapshots()
		return nil
	default:
		head, err := s.source.Head(s.work)
		s.snapshots.notBefore, s.snapshots.allRead = head, err == nil
		return err
	}
}

func (s *session) readNext(t *captured) error {
	if t.spoiled {
		// Changes from before the snapshot may have been left out, or be of rows that vanished unlogged.
		s.beginSnapshot(t, 0, "")
	}
	t.state.Snapshot.From = 0
	if !t.announced {
		return s.cutNow() // readers ignore whatever precedes a snapshot's first cut
	}
	began := time.Now()
	switch err := s.readChunk(t); {
	case errors.Is(err, ErrNotYet):
		if t.waiting != err.Error() {
			s.Logger.Info("snapshot waits", "table", t.Name, "cause", err)
		}
		t.waiting, s.stale, s.snapshots.rest = err.Error(), true, time.After(notYetPause)
		return nil
	case err != nil:
		return fmt.Errorf("snapshot of table %s: %w", t.Name, err)
	}
	// The more changes are waiting, the longer the stream's turn, up to half of the time.
	t.waiting, s.snapshots.rest = "", time.After(time.Since(began)*time.Duration(len(s.events))/eventBuffer)
	return nil
}

func (s *session) readChunk(t *captured) error {
	progress := &t.state.Snapshot
	request := ChunkRequest{
		Table: t.Table, After: progress.Cursor, Only: t.rechecks[:min(len(t.rechecks), recheckRows)],
		MaxRows: min(max(2*t.chunkRows, 1), s.ChunkRows), MaxBytes: chunkBytes,
	}
	chunk, err := s.source.ReadChunk(s.work, request)
	if err != nil {
		return err
	}
	position, now := s.at.Position, time.Now()
	for _, row := range chunk.Rows {
		position = position.Next()
		if err := s.send(t.encoder, change.Change{Op: change.Read, Position: position, Row: row, Committed: now}); err != nil {
			return err
		}
	}
	s.cuts.seal()
	s.at.Position, s.cuts.due = position, true
	if len(request.Only) > 0 {
		t.rechecks = t.rechecks[len(request.Only):]
		return nil
	}
	progress.Rows += int64(len(chunk.Rows))
	progress.Cursor, progress.Scanned, t.chunkRows = chunk.Cursor, chunk.Last, len(chunk.Rows)
	return nil
}

// recheck has a row read again that moved to a new key without all its values. Readers take those from
// the old key, which the snapshot may have missed or read too late.
func (s *session) recheck(t *captured, cursor string) {
	if progress := t.state.Snapshot; progress.Cursor == "" && !progress.Scanned {
		return // every row is still to be read
	}
	s.snapshots.allRead = false
	if t.rechecks = append(t.rechecks, cursor); len(t.rechecks) > maxRechecks {
		t.state.Snapshot, t.rechecks = rewound(t.state.Snapshot), nil
	}
}

// rewound returns a snapshot that reads every row again, over those that it has sent.
func rewound(progress change.Snapshot) change.Snapshot {
	progress.Cursor, progress.Scanned, progress.Rows = "", false, 0
	return progress
}

// finishSnapshots ends them all in one cut, so that their tables appear together.
func (s *session) finishSnapshots() {
	for _, t := range s.tables {
		if progress := t.state.Snapshot; progress.InProgress {
			t.state.Snapshot = change.Snapshot{ID: progress.ID, EverComplete: true, Rows: progress.Rows}
			s.Logger.Info("snapshot finished", "table", t.Name, "rows", progress.Rows)
		}
	}
	s.snapshots.active, s.cuts.due = false, true
}
