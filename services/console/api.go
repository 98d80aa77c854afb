package console

import (
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/migration"
)

// The operations that the console has of its own. They only read, and their names say so to the server's guard.
const (
	GraphOp     control.Op[struct{}, Graph]              = "console-graph"
	TableOp     control.Op[control.Target, TableCard]    = "console-table"
	LineageOp   control.Op[control.Target, []ColumnEdge] = "console-lineage"
	TimelineOp  control.Op[TimelineRequest, Timeline]    = "console-timeline"
	MigrationOp control.Op[struct{}, Migrations]         = "console-migration"
	CostsOp     control.Op[control.Target, []RunCost]    = "console-costs"
	// OutboxOp counts the outboxes' dead letters by the topic that they name.
	OutboxOp control.Op[struct{}, map[string]int64] = "console-outbox"
	// DownloadOp gives a file in chunks.
	DownloadOp control.Op[DownloadRequest, []byte] = "console-download"
)

// Graph is all that a project has, from its sources to its exports.
type Graph struct {
	// Project is the name of its folder.
	Project string `json:"project"`
	// Metered says that the warehouse bills for each query.
	Metered bool        `json:"metered"`
	Nodes   []GraphNode `json:"nodes"`
}

// GraphNode is a source, topic, service, table, model or export.
type GraphNode struct {
	// ID is KIND:NAME, but a model goes by its table's.
	ID          string `json:"id"`
	Kind        string `json:"kind"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	Owner       string `json:"owner,omitempty"`
	// Part is the KIND:NAME of the Part that tells how it stands, if one does.
	Part    string   `json:"part,omitempty"`
	Inputs  []string `json:"inputs,omitempty"`
	Columns []string `json:"columns,omitempty"`
	// Fields has the paths within the columns that are STRUCTs, such as address.city.
	Fields []string `json:"fields,omitempty"`
	// Key is an export's.
	Key []string `json:"key,omitempty"`
	// File is a model's. If that has a schedule, Tick is when it last came due.
	File     string    `json:"file,omitempty"`
	Schedule string    `json:"schedule,omitempty"`
	Tick     time.Time `json:"tick,omitzero"`
}

// TableCard describes a table.
type TableCard struct {
	Columns []ColumnCard `json:"columns"`
	// Sample is a query for some rows, without the personal columns. It is empty if there is nothing to read.
	Sample string `json:"sample,omitempty"`
	// The rest are a model's.
	File        string               `json:"file,omitempty"`
	Query       string               `json:"query,omitempty"`
	Explanation *control.Explanation `json:"explanation,omitempty"`
}

// ColumnCard describes a column. From lists the columns that it is computed from.
type ColumnCard struct {
	Name        string       `json:"name"`
	Type        string       `json:"type"`
	Description string       `json:"description,omitempty"`
	Required    bool         `json:"required,omitempty"`
	Key         bool         `json:"key,omitempty"`
	PII         bool         `json:"pii,omitempty"`
	From        []ColumnName `json:"from,omitempty"`
}

// ColumnName names a column of a table.
type ColumnName struct {
	Table  string `json:"table"`
	Column string `json:"column"`
}

// ColumnEdge says that To is computed from From.
type ColumnEdge struct {
	From ColumnName `json:"from"`
	To   ColumnName `json:"to"`
}

// TimelineRequest asks for the runs of the last Seconds, of the models whose names contain every word of Match.
type TimelineRequest struct {
	Seconds int64  `json:"seconds"`
	Match   string `json:"match,omitempty"`
	// Exact makes Match a whole name.
	Exact bool `json:"exact,omitempty"`
}

// Timeline has a lane of runs for each of some models, and one of windows for those that have any.
type Timeline struct {
	// From is when the first of the runs began.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Models counts those that ran, with or without a lane.
	Models  int64  `json:"models"`
	Runs    []Lane `json:"runs"`
	Windows []Lane `json:"windows"`
}

// Lane is one model's bars, oldest first.
type Lane struct {
	Model string `json:"model"`
	Bars  []Bar  `json:"bars"`
}

// Bar sums up the runs that ended close together, or those of the same windows.
type Bar struct {
	Start   time.Time `json:"start"`
	End     time.Time `json:"end"`
	LastRun time.Time `json:"last_run"`
	Runs    int64     `json:"runs"`
	Failed  int64     `json:"failed"`
	Added   int64     `json:"rows_added"`
	Removed int64     `json:"rows_removed"`
	// Error is that of the last run that failed, and Mended says that a later one did not.
	Error  string `json:"error,omitempty"`
	Mended bool   `json:"mended,omitempty"`
}

// RunCost is what one run took. A figure is missing where the warehouse does not measure it.
type RunCost struct {
	ID       string    `json:"id"`
	Failed   bool      `json:"failed,omitempty"`
	Mode     string    `json:"mode"`
	Finished time.Time `json:"finished_at"`
	Seconds  float64   `json:"seconds"`
	RowsRead *int64    `json:"rows_read,omitempty"`
	Billed   *int64    `json:"bytes_billed,omitempty"`
	// Freshness is the age of the newest data that the run took in, when it ended. A failed run has none.
	Freshness *float64 `json:"freshness_seconds,omitempty"`
}

// DownloadRequest asks for the whole result of a query, as "csv" or "parquet".
type DownloadRequest struct {
	control.QueryRequest
	Format string `json:"format"`
}

// Migrations is how the messages' move stands, and the work in the project folder's checkpoint file.
// Either may be missing, and has an error if it could not be read.
type Migrations struct {
	Messages      *control.MessagesMove `json:"messages,omitempty"`
	MessagesError string                `json:"messages_error,omitempty"`
	Phases        []migration.Phase     `json:"phases"`
	Work          []migration.Report    `json:"work,omitempty"`
	WorkError     string                `json:"work_error,omitempty"`
}
