package capture

import (
	"fmt"
	"maps"
	"math"

	"example.com/sluice/internal/table"
)

// Moved rows are read again rereadRows at a time. Past maxWaiting, the whole table is.
const (
	rereadRows = 32
	maxWaiting = 10_000
)

// moves tracks the rows that move to a new key without all their values while a snapshot is in progress.
// Readers take those values from the old key, which the snapshot may have missed or read too late. If so, the row
// is read again. Doubt ends once the stream has passed the reading, so the snapshot ends though rows keep moving.
type moves struct {
	// scannedBefore is a commit position past the moment of the table's last chunk, once that has been read.
	scannedBefore uint64
	waiting       []movedRow
	// due counts those that were waiting after the last chunk. Later ones follow the next, or they could starve the scan.
	due int
	// doubted gives, for the key of a row that is read again, the commit position from which its values are right.
	doubted map[string]uint64
}

type movedRow struct{ key, cursor string }

func keyText(key table.Row) string { return fmt.Sprintf("%q", []table.Value(key)) }

// moved takes note of such a move.
func (s *session) moved(t *captured, commit uint64, from, to table.Row, cursor string) {
	m := &t.moves
	if t.unbegun() || t.state.Snapshot.Scanned && commit >= max(m.scannedBefore, m.doubted[keyText(from)]) {
		return
	}
	s.snapshots.allRead = false
	if len(m.waiting) == maxWaiting {
		t.state.Snapshot, t.moves = rewound(t.state.Snapshot), moves{}
		return
	}
	if m.doubted == nil {
		m.doubted = map[string]uint64{}
	}
	row := movedRow{keyText(to), cursor}
	m.waiting, m.doubted[row.key] = append(m.waiting, row), math.MaxUint64
}

// rereads returns the cursors of the rows to read again before the table's next chunk.
func (t *captured) rereads() (cursors []string) {
	m, count := &t.moves, t.moves.due
	if t.state.Snapshot.Scanned {
		count = len(m.waiting)
	}
	for _, row := range m.waiting[:min(count, rereadRows)] {
		cursors = append(cursors, row.cursor)
	}
	return cursors
}

// read notes that so many rows have been read again, before head, with the stream at a commit position.
func (m *moves) read(count int, commit, head uint64) {
	maps.DeleteFunc(m.doubted, func(_ string, until uint64) bool { return until <= commit })
	for _, row := range m.waiting[:count] {
		m.doubted[row.key] = head
	}
	m.waiting, m.due = m.waiting[count:], max(m.due-count, 0)
}
