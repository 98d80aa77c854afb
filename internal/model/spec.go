// Package model compiles a project's models into a graph of typed tables, offline. A model that
// is in the graph has passed every rule that can be checked without data.
package model

import (
	"time"

	"example.com/sluice/internal/sql/trace"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Strategy says how a query's result becomes a table.
type Strategy string

// The strategies.
const (
	Replace Strategy = "replace"
	Append  Strategy = "append"
	Merge   Strategy = "merge"
	// View stores nothing. Its readers compute its query as a part of theirs.
	View Strategy = "view"
)

// The parameters of a windowed model's query. Both are TIMESTAMPs.
const (
	WindowStart = trace.WindowStart
	WindowEnd   = trace.WindowEnd
)

// Spec is a model as its file gives it. A key that the file leaves out has the zero value.
type Spec struct {
	Name        table.Name
	Description string
	Owner       string
	// Schema is nil if the table takes its columns from the query.
	Schema table.Schema
	// Described gives some columns their descriptions, by name.
	Described []table.Column
	// PII names the columns that the file tags as pii, or that have such a field.
	PII      []string
	Strategy Strategy
	MergeKey []string
	// Schedule is nil for a model that runs when an input changes.
	Schedule *Schedule
	// Window is zero if each window begins at the previous tick; see StartOfWindow.
	Window Span
	Start  time.Time
	Lag    time.Duration
	// Lateness is nil if the file sets no limit.
	Lateness *Span
	// AsOfRun lists inputs whose changes reopen no window where the query reads them with no time bound.
	AsOfRun   []table.Name
	Partition *PartitionSpec
	Cluster   []string
	Checks    []CheckSpec
	Export    *Export
	Changes   *Changes
	Query     string
	// Seed, if set, stands in for Query.
	Seed *Seed
	// MaxBytes, unless 0, caps what BigQuery may bill for one run.
	MaxBytes int64
	// Timeout, unless 0, is how long a run may take.
	Timeout time.Duration
	Pod     Pod

	Origin Origin
	// Broken marks a file whose faults have been reported already. Compile looks only at its query and schema.
	Broken bool
}

// Seed is the rows of a file.
type Seed struct {
	Schema table.Schema
	Rows   []table.Row
	// Text changes whenever they do.
	Text string
}

// Pod is what a scheduled model's runs get on Kubernetes. A zero field leaves it to the jobs' template.
type Pod struct {
	// MilliCPU is in thousandths of a core, and Memory in bytes.
	MilliCPU, Memory int64
	ServiceAccount   string
}

// StartOfWindow returns the start of the window that ends at a tick. The spec must have a schedule.
func (s *Spec) StartOfWindow(tick time.Time) time.Time {
	if s.Window.IsZero() {
		return s.Schedule.Prev(tick)
	}
	return s.Window.Before(tick, s.Schedule.Location())
}

// PartitionSpec is a partition_by key.
type PartitionSpec struct {
	Column string
	// Kind is the type that the file expects of the column, or KindNull if it does not say.
	Kind table.Kind
	// Granularity is HOUR, DAY, MONTH or YEAR, or empty if there is a Range.
	Granularity string
	Range       warehouse.Range
}

// Export serves a model's rows as features.
type Export struct {
	// Name is the CQL table and the Feast view.
	Name string
	// Key is empty for a table of one row. In a spec it is nil if the file gives none.
	Key []string
	// Columns are the features. In a compiled model they never include the key's.
	Columns []string
	// TTL is 0 if rows never expire.
	TTL time.Duration
	// History says that what is served is also logged, for training.
	History bool
	// AllowPII names the pii columns that may be exported.
	AllowPII []string
	// Defaults are served for an entity that has no row.
	Defaults Defaults
}

// CheckKind is the rule that a check applies.
type CheckKind string

// The kinds of check.
const (
	NotNull        CheckKind = "not_null"
	Unique         CheckKind = "unique"
	AcceptedValues CheckKind = "accepted_values"
	References     CheckKind = "references"
	CustomSQL      CheckKind = "sql"
	NewestRow      CheckKind = "newest_row"
)

// CheckSpec is one entry of checks.
type CheckSpec struct {
	Kind CheckKind
	// Name is optional, except for CustomSQL.
	Name string
	// Columns has one entry for AcceptedValues, References and NewestRow, and none for CustomSQL.
	Columns []string
	// Values are those of AcceptedValues, as the file spells them.
	Values []string
	// Table and To are the target of References.
	Table table.Name
	To    string
	SQL   string
	// MaxAge is that of NewestRow.
	MaxAge time.Duration
	// Warns says that the check only reports.
	Warns bool
	// Path is where its file has it.
	Path string
}
