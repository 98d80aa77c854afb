package control

import "example.com/sluice/internal/table"

// Action is what a project's present definitions do to a table.
type Action string

// The actions.
const (
	Create  Action = "create"
	Rebuild Action = "rebuild"
	Update  Action = "update" // it takes in a rebuilt input's differences as it does any change
	Check   Action = "check"  // its rows stay, and have to pass other checks
	Keep    Action = "keep"   // the model is gone, and its table stays until it is dropped
	Define  Action = "define" // a view is new, or has another query
	Remove  Action = "remove" // a view is gone
)

// Change is one line of a plan.
type Change struct {
	Model   table.Name `json:"model"`
	Action  Action     `json:"action"`
	Reasons []string   `json:"reasons"`
	// InputRows is how many rows a build would read from the inputs that exist.
	InputRows int64 `json:"input_rows"`
	// Bytes is the warehouse's estimate of what a build would read, if it is metered and has the inputs as they will be.
	Bytes *int64 `json:"bytes,omitempty"`
	// DayBytes, beside Bytes, is about what its runs would read in a day of changes, were there no budget.
	DayBytes int64 `json:"day_bytes,omitempty"`
	// Held reports a rebuild that will wait for `sluice run --full`.
	Held bool `json:"held"`
}

// Trial is a model as an environment built it.
type Trial struct {
	Model table.Name `json:"model"`
	// Table holds the environment's rows.
	Table table.Name `json:"table"`
	// Columns are those that production's table has too, with the same types. Difference is over them:
	// an extra row is only in production, and a missing one only in the environment.
	Columns []string `json:"columns"`
	Difference
}

// Explanation says how a model is kept up to date.
type Explanation struct {
	Model table.Name `json:"model"`
	// Updates is "incrementally", "partly incrementally" or "in full", and How says what that means here.
	Updates string `json:"updates"`
	How     string `json:"how"`
	// Runs says when.
	Runs   string   `json:"runs"`
	Inputs []Effect `json:"inputs"`
	// Stages is empty for a model that is computed whole, by windows or by appending.
	Stages []Stage     `json:"stages,omitempty"`
	SQL    []Statement `json:"sql"`
}

// Stage is a step of a run. Its table is the model's own if it is the last, and otherwise holds state.
type Stage struct {
	Table   table.Name   `json:"table"`
	Method  string       `json:"method"`
	How     string       `json:"how"`
	Reads   []table.Name `json:"reads"`
	Key     []string     `json:"key,omitempty"`
	Columns []string     `json:"columns"`
}

// Effect is what a change in one input leads to.
type Effect struct {
	Table  table.Name `json:"table"`
	Effect string     `json:"effect"`
}

// Statement is a query that a run makes, in GoogleSQL.
type Statement struct {
	Purpose string `json:"purpose"`
	Text    string `json:"text"`
}
