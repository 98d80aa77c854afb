package derive

import (
	"strings"
	"time"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// standing is where one model stands: what it has stored, and what it has to do next.
type standing struct {
	*plan
	writer    warehouse.Writer
	progress  progress
	orders    modelOrders
	ordersSeq int64

	// blocker is a table that the model needs and cannot use yet.
	blocker table.Name
	// pausedUpstream is a paused model that this one depends on. It blocks nothing, but the table falls behind.
	pausedUpstream *standing
	// inputsComplete is the time up to which all inputs are complete, and slowest the loaded table behind that.
	inputsComplete time.Time
	slowest        table.Name
	// inputsVersion is the highest version among the tables that the model needs.
	inputsVersion int64
	// stranded, if set, says which column the model names that its source no longer has.
	stranded error
	// stale, if set, is a table that the model needs and that is no longer captured.
	stale *warehouse.StaleError

	// awaited is a table that has to catch up before a doubted check can be judged.
	awaited table.Name

	// built reports that the table which users read is of the model's present definition.
	built bool
	// tick is the newest one that the inputs are complete for, or the present if the model follows the clock.
	tick time.Time
	// changed lists the watched inputs that have moved past the model's marks.
	changed []table.Name
	// rebuild says why the table has to be built from nothing, if it has to be.
	rebuild string
	// recheck reports that the checks have to run again, for the other tables that they read.
	recheck bool
	// unread reports a monitor whose finding is not that of its table.
	unread bool
	// held reports a rebuild that waits to be asked for.
	held bool
	// unasked reports a step that waits for an outside scheduler.
	unasked bool
	// restsUntil is when the budget allows a step, and stuck reports that one would only fail as the last did.
	restsUntil time.Time
	stuck      bool
	// due says why the model has a step to take, if it has one.
	due      string
	complete time.Time
}

// The reasons for a rebuild.
const (
	firstBuild        = "first build"
	definitionChanged = "the definition changed"
	fullRunOrdered    = "a full run was asked for"
	tableMissing      = "its table is missing"
	changesLost       = "an input was rebuilt, or its changes were trimmed"
)

// load decodes what the model and its orders have stored, unless that is done already.
func (s *standing) load(catalog *warehouse.Catalog) (err error) {
	if w := catalog.Writers[warehouse.ModelWriter(s.name)]; w.Seq != s.writer.Seq || w.Epoch != s.writer.Epoch {
		if s.progress, err = progressOf(w); err != nil {
			return err
		}
	}
	s.writer = catalog.Writers[warehouse.ModelWriter(s.name)]
	if box := ordersOf(s.name); catalog.Writers[box.Writer].Seq != s.ordersSeq {
		latest, number, err := box.Latest(catalog)
		if err != nil {
			return err
		}
		s.orders, s.ordersSeq = latest, number
	}
	return nil
}

func (s *standing) blocked() bool { return s.blocker != table.Name{} }

func (s *standing) runOrdered() bool { return s.orders.Run.ID > s.progress.Order }

// backfilling reports whether a backfill has been ordered and has windows left, paused or not.
func (s *standing) backfilling() bool {
	id := s.orders.Backfill.ID
	return id != 0 && s.keepsWindows() && (id != s.progress.Backfill.ID || len(s.progress.Backfill.Left) > 0)
}

// midway reports work that has been ordered or begun, as opposed to work that new input brings.
func (s *standing) midway() bool {
	return s.rebuild != "" || s.progress.Phase != live || len(s.progress.Windows.Pending) > 0 ||
		s.runOrdered() || s.backfilling() && !s.orders.Backfill.Paused
}

func (s *standing) assess(catalog *warehouse.Catalog, cfg Config) {
	s.changed, s.tick = nil, time.Time{}
	for _, name := range s.watched() {
		// A mark can be ahead of the catalog, which on BigQuery learns of a commit a moment after it.
		if version, mark := catalog.Tables[name].Version, s.writer.Marks[name]; version > mark || version == 0 && mark != 0 {
			s.changed = append(s.changed, name)
		}
	}
	if s.Spec.Schedule != nil && !s.inputsComplete.IsZero() {
		s.tick = latest(s.calendar.Floor(s.inputsComplete), s.progress.Tick)
	}
	if s.followsClock() {
		s.tick = cfg.now().UTC().Truncate(time.Microsecond)
	}
	s.built = s.progress.Fingerprint == s.Fingerprint && s.progress.Phase == live && catalog.Tables[s.name].Version > 0
	s.rebuild = s.rebuildReason(catalog)
	held := s.progress.Held
	s.held = s.rebuild == definitionChanged && held != nil && held.Fingerprint == s.Fingerprint && cfg.MaxRebuildRows > 0 && held.Rows > cfg.MaxRebuildRows
	s.recheck = s.outdatedChecks(catalog)
	s.unread = s.Monitor != nil && s.progress.Finding.Version < catalog.Tables[s.name].Version
	s.due = s.dueReason()
	s.restrain(catalog, cfg)
	s.unasked = cfg.OutsideSchedule && s.Monitor == nil && s.Spec.Schedule != nil && s.due != "" && !s.midway()

	// Completeness passes through a model that has nothing to do, with no commit.
	s.complete = s.writer.Complete
	if s.idle() {
		s.complete = s.completeOnceRun()
	}
}

// idle reports that the table has all that its inputs have.
func (s *standing) idle() bool { return (s.due == "" || s.due == recheck) && len(s.changed) == 0 }

// completeOnceRun is the time up to which the table is complete when it has caught up with its inputs.
func (s *standing) completeOnceRun() time.Time {
	if s.Windowed {
		return s.tick
	}
	return s.inputsComplete
}

func (s *standing) rebuildReason(catalog *warehouse.Catalog) string {
	p := s.progress
	switch {
	case p.Phase == swapping:
		return ""
	case p.Fingerprint == "":
		return firstBuild
	case s.runOrdered() && s.orders.Run.Full:
		return fullRunOrdered
	case p.Fingerprint != s.Fingerprint:
		return definitionChanged
	case catalog.Tables[s.table(p.Phase).Name].Version == 0,
		s.keepsWindows() && catalog.Tables[s.windowTable(p.Phase).Name].Version == 0:
		return tableMissing
	}
	for _, name := range s.changed {
		if s.feedLost(catalog, name) && s.needsFeed(name) {
			return changesLost
		}
	}
	return ""
}

// feedLost reports that an input's feed lacks changes which the model has not read.
func (s *standing) feedLost(catalog *warehouse.Catalog, name table.Name) bool {
	return s.writer.Marks[name] < catalog.Tables[name].FeedStart
}

func (s *standing) dueReason() string {
	ticked := s.Spec.Schedule != nil && s.tick.After(s.progress.Tick)
	switch {
	case s.stale != nil:
		return inputStale
	case s.rebuild != "":
		return s.rebuild
	case s.progress.Phase != live:
		return "rebuild"
	case s.runOrdered():
		return "a run was asked for"
	case len(s.progress.Windows.Pending) > 0:
		return "windows are waiting"
	case ticked && (!s.keepsWindows() || s.rowsAhead(s.progress)):
		return "schedule"
	case len(s.changed) > 0 && (s.Spec.Schedule == nil || s.Windowed):
		return joinNames(s.changed) + " changed"
	case s.midway():
		return "backfill"
	case s.progress.Failure != nil:
		return "retry"
	case s.unchecked():
		return checksChanged
	case s.mayHaveCrossed():
		return timePassed
	case s.recheck:
		return recheck
	case s.unread:
		return "its finding has yet to be read"
	}
	return ""
}

// rowsAhead reports whether a window after p.Tick might have input rows.
func (s *standing) rowsAhead(p progress) bool {
	return !p.Windows.Horizon.Before(s.calendar.window(s.calendar.Next(p.Tick)).Start)
}

func joinNames(names []table.Name) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = name.String()
	}
	return strings.Join(texts, ", ")
}
