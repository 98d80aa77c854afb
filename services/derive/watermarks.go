package derive

import (
	"slices"
	"sync"
	"time"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Watermarks remembers how far each model was complete when it last had nothing to do. An idle model makes no commit,
// so once it has work again, the warehouse knows only the time of its last run. The zero value is empty.
// It is safe for concurrent use.
type Watermarks struct {
	mu      sync.Mutex
	byModel map[table.Name]watermark
}

// watermark speaks for the table that one definition built. That table outlasts an edit until the rebuild replaces it.
type watermark struct {
	complete    time.Time
	fingerprint string
}

// raise returns the latest time up to which a model is known to be complete.
func (w *Watermarks) raise(s *standing, catalog *warehouse.Catalog) time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byModel == nil {
		w.byModel = map[table.Name]watermark{}
	}
	mark, stored := w.byModel[s.name], s.progress.Fingerprint
	replaced := s.progress.Phase == live && stored != mark.fingerprint
	if replaced || s.idle() || catalog.Tables[s.name].Version == 0 {
		mark = watermark{s.complete, stored}
	}
	if s.onlyEdited(catalog) {
		mark.complete = latest(mark.complete, s.inputsComplete)
	}
	w.byModel[s.name] = mark
	return latest(s.complete, mark.complete)
}

// onlyEdited reports that the table would be idle but for an edit: it follows no schedule, and has every change of
// the same inputs. That shows even in a process that started after the edit.
func (s *standing) onlyEdited(catalog *warehouse.Catalog) bool {
	p, marks := s.progress, s.writer.Marks
	if s.rebuild != definitionChanged || p.Phase != live || p.Failure != nil || !p.Tick.IsZero() {
		return false
	}
	return len(marks) == len(s.versioned) && !slices.ContainsFunc(s.versioned, func(name table.Name) bool {
		return marks[name] == 0 || marks[name] != catalog.Tables[name].Version
	})
}
