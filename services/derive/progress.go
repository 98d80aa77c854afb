package derive

import (
	"time"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/stored"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// format is the version of progress and of orders, as stored.
const format = 1

// progress is what a model stores with each commit.
type progress struct {
	Format int `json:"format"`
	// Fingerprint is the definition that the marks, Tick and Windows belong to.
	Fingerprint string           `json:"fingerprint,omitempty"`
	Definition  model.Definition `json:"definition,omitzero"`
	Phase       phase            `json:"phase,omitempty"`
	// Tick is the newest one that has been dealt with. For a model that keeps every window,
	// each window up to it has run, is in Windows.Pending or Skipped, or has no input rows.
	Tick    time.Time      `json:"tick,omitzero"`
	Windows windowProgress `json:"windows,omitzero"`
	// Quiet is for a model that follows the clock, whose Tick is its last run's. No row crosses a bound between the two.
	Quiet time.Time `json:"quiet,omitzero"`
	// State is the digest of the stages whose state is as of the marks.
	State string `json:"state,omitempty"`
	// Stateless is when the warehouse last computed the query after it had refused to compute the state.
	Stateless time.Time `json:"stateless,omitzero"`
	Costs     costs     `json:"costs,omitzero"`
	// Checked is the digest of the checks that the table last passed.
	Checked string `json:"checked,omitempty"`
	// CheckedAt has the versions that the other tables which they read had reached by then.
	CheckedAt map[table.Name]int64 `json:"checked_at,omitempty"`
	// Postponed says that one of those checks was left for a later step.
	Postponed bool   `json:"postponed,omitempty"`
	Doubt     *doubt `json:"doubt,omitempty"`
	// Order is the ID of the latest run order that has been taken up.
	Order    int64            `json:"order,omitempty"`
	Backfill backfillProgress `json:"backfill,omitzero"`
	Held     *heldRebuild     `json:"held,omitempty"`
	// Finding is a monitor's.
	Finding finding  `json:"finding,omitzero"`
	Failure *failure `json:"failure,omitempty"`
}

// phase says where a model's rows are being written.
type phase string

const (
	live     phase = ""
	beside   phase = "beside"   // in the rebuild table, while readers see the old one
	swapping phase = "swapping" // nowhere: the rebuild table is finished, and may have been swapped in
)

type windowProgress struct {
	Pending tickSet `json:"pending,omitempty"`
	// First is the end of the earliest window that has been found.
	First time.Time `json:"first,omitzero"`
	// Horizon is a time after which no window starts that reads a row seen so far.
	// It lets ticks pass over an idle input without a query.
	Horizon time.Time `json:"horizon,omitzero"`
	// Closed runs from the first to the last window that a change reached too late to reopen.
	Closed *tickRange `json:"closed,omitempty"`
	// PerRun, unless 0, is how many windows the warehouse has been found to take in one query.
	PerRun int `json:"per_run,omitempty"`
	// Skipped holds the silent stretches, whose windows read rows and have not run.
	Skipped tickSet `json:"skipped,omitempty"`
}

type backfillProgress struct {
	ID    int64   `json:"id"`
	Left  tickSet `json:"left,omitempty"`
	Done  int     `json:"done"`
	Total int     `json:"total"`
}

// heldRebuild records that a definition was found too large to build unasked.
type heldRebuild struct {
	Fingerprint string `json:"fingerprint"`
	Rows        int64  `json:"rows"`
}

// failure describes the runs that have failed since the last that did not.
type failure struct {
	Error string    `json:"error"`
	Since time.Time `json:"since"`
	Count int       `json:"count"`
	// Order is the latest order that had been given when the last of them began.
	Order int64 `json:"order,omitempty"`
	// Lasting says that the last was down to the data or the query. It began At a time and a Tick, with the model's
	// Recipe and the highest version among its Inputs.
	Lasting bool      `json:"lasting,omitempty"`
	At      time.Time `json:"at,omitzero"`
	Tick    time.Time `json:"tick,omitzero"`
	Recipe  string    `json:"recipe,omitempty"`
	Inputs  int64     `json:"inputs,omitempty"`
}

// progressOf gives the zero value for a writer that has stored nothing.
func progressOf(w warehouse.Writer) (progress, error) {
	return stored.Progress[progress](w.Writer, w.Progress, format)
}
