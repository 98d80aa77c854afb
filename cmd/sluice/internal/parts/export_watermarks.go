package parts

import (
	"sync"
	"time"

	"example.com/sluice/internal/part"
)

// exportWatermarks remembers how far each export was complete when a status last found it idle. The store knows only
// the time of its last change, so without this, the lag would jump back to that as soon as the export had work.
type exportWatermarks struct {
	mu     sync.Mutex
	byName map[string]time.Time
}

// raise corrects a status. An export that is being filled anew has lost what it had.
func (w *exportWatermarks) raise(name string, status *part.Status, refilling bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byName == nil {
		w.byName = map[string]time.Time{}
	}
	if status.Idle || refilling || status.Complete.After(w.byName[name]) {
		w.byName[name] = status.Complete
	}
	status.Complete = w.byName[name]
}
