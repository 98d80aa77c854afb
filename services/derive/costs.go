package derive

import (
	"cmp"
	"time"

	"example.com/sluice/internal/table"
)

// A run from changes can be dearer than a rebuild: when much has changed, or when the warehouse plans it badly. The first
// shows in the tables' sizes, and the second in the times of past runs. A warehouse that tells neither always gets the changes.

const (
	// fewRows is the size of inputs below which any run takes only milliseconds.
	fewRows = 100_000
	// guessPerRow stands for a rebuild's time until one has been timed.
	guessPerRow = 50 * time.Nanosecond
)

// costs is what a model remembers of its runs.
type costs struct {
	// Churn has each input's, as of the last run.
	Churn map[table.Name]int64 `json:"churn,omitempty"`
	// PerRow is the last rebuild's nanoseconds for each input row.
	PerRow float64 `json:"per_row,omitempty"`
	// Debt is how much longer than rebuilds the runs from changes have taken of late. It is negative if they were faster.
	Debt time.Duration `json:"debt,omitempty"`
	// Rows counts the inputs of the run whose commit stores this, and whose time is known only afterwards. Rebuilt says
	// that it was from nothing.
	Rows    int64 `json:"rows,omitempty"`
	Rebuilt bool  `json:"rebuilt,omitempty"`
}

func (c costs) rebuild(rows int64) time.Duration {
	return time.Duration(cmp.Or(c.PerRow, float64(guessPerRow)) * float64(rows))
}

func (c costs) inDebt(rows int64) bool { return c.Debt > c.rebuild(rows)/4 }

// settled takes in the time of the run. Each rebuild forgives a tenth of its own time, so changes are tried again, and
// cost at most that much more.
func (c costs) settled(took time.Duration) costs {
	switch {
	case c.Rebuilt:
		c.PerRow = float64(took) / float64(c.Rows)
		c.Debt = max(c.Debt-took/10, min(c.Debt, 0))
	case c.Rows > 0:
		rebuild := c.rebuild(c.Rows)
		c.Debt = max(c.Debt+took-rebuild, -rebuild)
	}
	c.Rebuilt, c.Rows = false, 0
	return c
}

func (s *step) settledCosts() costs { return s.progress.Costs.settled(s.writer.Took) }

// costsAfter returns what a commit should store.
func (s *step) costsAfter(runs bool) costs {
	c, rows := s.settledCosts(), s.inputSize()
	if !runs || s.Windowed || rows == 0 {
		return c
	}
	c.Churn = map[table.Name]int64{}
	for _, name := range s.versioned {
		c.Churn[name] = s.catalog.Tables[name].Size.Churn
	}
	if rows >= fewRows {
		c.Rebuilt, c.Rows, c.Debt = s.run.Mode == fullMode && s.run.Method == "", rows, c.Debt+s.wasted
	}
	return c
}

func (s *step) inputSize() (rows int64) {
	for _, name := range s.versioned {
		rows += s.catalog.Tables[name].Size.Rows
	}
	return rows
}

// whyRebuildIsCheaper weighs a run from the changes against one from nothing. It is empty if the first is cheaper.
func (s *step) whyRebuildIsCheaper(st staging) string {
	costs, rows := s.settledCosts(), s.inputSize()
	if rows < fewRows || len(s.changed) == 0 {
		return ""
	}
	if costs.inDebt(rows) {
		return "runs from changes have been slower"
	}
	// A changed row costs many times what a scanned one does. But a rebuild also has to compare all that the model keeps.
	var kept int64
	for _, stage := range st.stages {
		kept += s.catalog.Tables[stage.Table.Name].Size.Rows
	}
	limit := 0.06 + 0.25*min(1, float64(kept)/float64(rows))
	for _, name := range s.changed {
		size := s.catalog.Tables[name].Size
		// Through a join, a few rows of a small table can reach all of a large one. Only the times tell of that.
		if churn := size.Churn - costs.Churn[name]; churn > 1000 && float64(churn) > limit*float64(size.Rows) && size.Rows+churn > rows/100 {
			return "much of " + name.String() + " is new or gone"
		}
	}
	return ""
}
