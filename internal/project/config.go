package project

import (
	"log/slog"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/table"
)

// DefaultListen is the address of the APIs unless sluice.yaml gives another.
const DefaultListen = "127.0.0.1:7420"

// Config is sluice.yaml. A key that it leaves out has the zero value, which stands for the default
// of whoever reads it, unless its comment gives one.
type Config struct {
	// Listen defaults to DefaultListen.
	Listen string
	// Memory is the process's budget, in bytes.
	Memory        int64
	Security      Security
	Kafka         Kafka
	RegistryURL   Secret
	Warehouse     Warehouse
	Store         Store
	DatasetPrefix string
	TopicPrefix   string
	// Replaces holds the ids of the installations whose place this one takes.
	Replaces []string
	// Sources are sorted by name.
	Sources []Source
	Derive  Derive
	Runner  Runner
	// Messages is nil unless the project has a message service.
	Messages *Messages
	// External tables are sorted by name.
	External []External
	// FeatureServices are in the file's order.
	FeatureServices []FeatureService
}

// Warehouse chooses the warehouse: DuckDB unless BigQuery is set.
type Warehouse struct {
	BigQuery       *BigQuery
	DuckDB         DuckDB
	CommitInterval time.Duration
	// LogRetention is how long the metadata log keeps a run.
	LogRetention time.Duration
}

// BigQuery locates a BigQuery project.
type BigQuery struct {
	Project  string
	Location string
	// DailyBudget is in bytes, or 0 for none.
	DailyBudget int64
	// DeferMerges lets a large table with scattered changes become a view.
	DeferMerges bool
	// Endpoint and StorageEndpoint are for emulators. No credentials are used with them.
	Endpoint, StorageEndpoint string
}

// DefaultDailyBudget is a hundredth of what BigQuery lets a project read in a day.
const DefaultDailyBudget = 2 << 40

// DuckDB tunes the embedded warehouse.
type DuckDB struct {
	// MemoryLimit is in bytes.
	MemoryLimit int64
	// QueryTimeout is how long an analyst's query may run without giving a row.
	QueryTimeout time.Duration
}

// Source is a database to capture. Its name is its tables' dataset.
type Source struct {
	Name string
	URL  Secret
	// Owner is whom to ask about it.
	Owner string
	// Tables holds names and globs. Empty means all.
	Tables     []string
	Partitions int
	Retention  time.Duration
	// AsString and PII hold entries of the form TABLE.COLUMN.
	AsString, PII []string
	// Publication names an administrator's publication in PostgreSQL, to read in place of capture's own.
	Publication string
	// History names the tables whose every change is kept, in TABLE_history.
	History []string
	// Fields are by collection.
	Fields map[string][]Field
	Hiding
	Outbox              Outbox
	SnapshotConnections int
	TakeoverAfter       time.Duration
	// SplitCommits accepts that a transaction shows in parts if it changes more tables than one commit can write.
	SplitCommits bool
	// Layouts has tables and histories by their names.
	Layouts map[string]Layout
	// EventTimes has, for the tables whose layouts name one, the column that says when a row happened.
	EventTimes map[string]string
	Exports    []DirectExport
	// Unset is Project.Unset for the source's own settings, which matter only to a command that connects to it.
	Unset fault.List
	// Checks are by table.
	Checks map[string][]model.CheckSpec
	// Erasure has what [Project.Listed] gives for those of its tables that have any.
	Erasure map[string]map[string]string
}

// Derive tunes the running of models.
type Derive struct {
	Workers int
	MaxJobs int
	Webhook Secret
	// MaxRebuildRows is 0 for no limit.
	MaxRebuildRows int64
}

// External is a table that Sluice does not own, which models may read.
type External struct {
	Name   table.Name
	Schema table.Schema
	PII    []string
	Checks []model.CheckSpec
}

// Secret is text that may hold a credential. It prints, logs and marshals as a placeholder.
type Secret string

const redacted = "[redacted]"

// Reveal returns the text.
func (s Secret) Reveal() string { return string(s) }

func (Secret) String() string { return redacted }

// GoString implements fmt.GoStringer.
func (Secret) GoString() string { return redacted }

// LogValue implements slog.LogValuer.
func (Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText implements encoding.TextMarshaler.
func (Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }
