package control

import (
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/migration"
)

// The operations. Those that give a string say in it what they did.
const (
	Ping     Op[struct{}, struct{}]       = "ping"
	Query    Op[QueryRequest, Rows]       = "query"
	Status   Op[struct{}, []Part]         = "status"
	Run      Op[RunRequest, string]       = "run"
	Runs     Op[RunsRequest, []RunRecord] = "runs"
	Pause    Op[SteerRequest, string]     = "pause"
	Resume   Op[SteerRequest, string]     = "resume"
	Cancel   Op[SteerRequest, string]     = "cancel"
	Verify   Op[Target, Verdict]          = "verify"
	Plan     Op[PlanRequest, []Change]    = "plan"
	TryOut   Op[PlanRequest, []Trial]     = "try-out"
	Drop     Op[DropRequest, string]      = "drop"
	Snapshot Op[Target, string]           = "snapshot"
	Features Op[FeaturesRequest, Rows]    = "features"
	Refill   Op[RefillRequest, string]    = "refill"
	History  Op[HistoryRequest, Rows]     = "history"
	Skew     Op[SkewRequest, Rows]        = "skew"

	Foresee    Op[PlanRequest, fault.List]        = "foresee"
	DropExport Op[Target, string]                 = "drop-export"
	Migration  Op[MigrationRequest, MessagesMove] = "migration"
)

// Target names a source, topic, model or export as a user would.
type Target struct {
	Name string `json:"name"`
}

// MigrationRequest asks how the messages' move to another store stands. With a Phase, it sets that first.
type MigrationRequest struct {
	Phase migration.Phase `json:"phase,omitempty"`
	// Shadow is the fraction of reads to compare, or 0 to keep it.
	Shadow float64 `json:"shadow,omitempty"`
}

// QueryRequest holds one GoogleSQL query.
type QueryRequest struct {
	SQL string `json:"sql"`
	// Stale lets it read tables that are no longer captured.
	Stale bool `json:"stale,omitempty"`
}

// Part is how one source, topic, model or export stands.
type Part struct {
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	State  string `json:"state"`
	Detail string `json:"detail,omitempty"`
	// Complete is the time up to which it holds everything.
	Complete time.Time `json:"complete,omitzero"`
	// Behind counts the records that wait for it in Kafka.
	Behind int64 `json:"behind"`
	// DeadLetters counts those that wait.
	DeadLetters int64 `json:"dead_letters,omitempty"`
	// Freshness is how many seconds after its commit at the source an export's latest change was in the store.
	Freshness float64 `json:"freshness_seconds,omitempty"`
	// Cause is the table at the root of any trouble, Owner whom to ask, and Next the command to try.
	Cause string `json:"cause,omitempty"`
	Owner string `json:"owner,omitempty"`
	Next  string `json:"next,omitempty"`
	SourceGauges
	// Messages is how the message service stands in the process that answered.
	Messages *MessagesStatus `json:"messages,omitempty"`
}

// RunRequest asks for a run, a rebuild or a backfill, or with export:NAME as its Model, waits for an export.
// Times are as typed: with no zone, they are in the model's.
type RunRequest struct {
	Model string `json:"model"`
	Full  bool   `json:"full,omitempty"`
	From  string `json:"from,omitempty"`
	To    string `json:"to,omitempty"`
	// Through holds a scheduled model's run until its inputs are complete up to its last tick by that time.
	Through string `json:"through,omitempty"`
}

// RunsRequest asks for the newest runs, of one model or of all.
type RunsRequest struct {
	Model  string `json:"model,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	Limit  int    `json:"limit"`
	// Search has words that a model's name must all contain.
	Search string `json:"search,omitempty"`
}

// RunRecord is a row of meta.runs.
type RunRecord struct {
	ID          string         `json:"run_id"`
	Model       string         `json:"model"`
	Status      string         `json:"status"`
	Mode        string         `json:"mode"`
	Method      string         `json:"method,omitempty"`
	Reason      string         `json:"reason"`
	WindowStart time.Time      `json:"window_start,omitzero"`
	WindowEnd   time.Time      `json:"window_end,omitzero"`
	Started     time.Time      `json:"started_at"`
	Finished    time.Time      `json:"finished_at"`
	Inputs      []InputVersion `json:"inputs"`
	Version     int64          `json:"version"`
	Added       int64          `json:"rows_added"`
	Removed     int64          `json:"rows_removed"`
	RowsRead    int64          `json:"rows_read,omitempty"`
	Bytes       int64          `json:"bytes_processed,omitempty"`
	Error       string         `json:"error,omitempty"`
}

// InputVersion is the version of an input that a run read.
type InputVersion struct {
	Name    string `json:"name"`
	Version int64  `json:"version"`
}

// SteerRequest pauses, resumes or cancels its target.
type SteerRequest struct {
	Target
	// Backfill limits a pause to a model's backfill.
	Backfill bool `json:"backfill,omitempty"`
	// SkipGap lets a topic resume after records that expired before they were loaded.
	SkipGap bool `json:"skip_gap,omitempty"`
}

// PlanRequest holds the caller's copy of the project, which may differ from the server's.
type PlanRequest struct {
	Files       map[string][]byte `json:"files"`
	Environment string            `json:"environment,omitempty"`
}

// DropRequest names a table that is no longer written or cannot be, a removed source, or an environment.
type DropRequest struct {
	Table       string `json:"table,omitempty"`
	Environment string `json:"environment,omitempty"`
}

// FeaturesRequest asks for entities of an export, by keys as typed.
type FeaturesRequest struct {
	Target
	Keys []string `json:"keys"`
}

// MaxEntityBytes bounds the File of a HistoryRequest.
const MaxEntityBytes = 64 << 20

// HistoryRequest asks for the features that were being served for the entities and times of a table, or else a CSV file.
type HistoryRequest struct {
	Features  []string `json:"features"`
	Table     string   `json:"table,omitempty"`
	File      []byte   `json:"file,omitempty"`
	Time      string   `json:"time"`
	DateOrder string   `json:"date_order,omitempty"`
	Charset   string   `json:"charset,omitempty"`
	// Recompute asks instead for the values that the models would have had.
	Recompute bool `json:"recompute,omitempty"`
}

// MaxSkewSample bounds the Sample of a SkewRequest.
const MaxSkewSample = 1_000_000

// SkewRequest asks how an export's served values differ from recomputed ones, at a sample of the times when it was written.
type SkewRequest struct {
	Target
	Sample int `json:"sample"`
}

// RefillRequest asks for a whole export again. Replace lets the store recreate its table,
// and Partial lets a topic's export go without the entities whose events have expired.
type RefillRequest struct {
	Target
	Replace bool `json:"replace,omitempty"`
	Partial bool `json:"partial,omitempty"`
}
