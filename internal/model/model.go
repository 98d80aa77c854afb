package model

import (
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Model is a compiled model. It is shared, so no one may change it.
type Model struct {
	Spec *Spec
	// Table has the columns that users see. Its key is the merge_key, for the merge strategy only.
	Table warehouse.Table
	// Query has its views, functions and vars written out, and nothing bound; see Conform.
	Query *sql.Query
	// Direct is the query with its views as tables.
	Direct Reading
	// Monitor is set for a model that only serves a check.
	Monitor *Monitor
	// Inputs are the tables that Query reads, sorted.
	Inputs []table.Name
	// Checked are the other tables that Checks read, sorted.
	Checked []table.Name
	// Needs adds to Inputs those of Checked that do not need this model in turn. The graph is ordered by them.
	Needs []table.Name
	// Windowed reports that Query uses @window_start or @window_end.
	Windowed bool
	// Times are the input columns of a time type behind the values that Query compares with those.
	Times []ColumnName
	// ReadsClock reports that Query calls a CURRENT_ function.
	ReadsClock bool
	// AppendOnly reports that rows are only ever added to the table, short of a rebuild.
	AppendOnly bool
	// Checks read the model's table by its own name. They take no parameters.
	Checks []Check
	// ChecksDigest changes when they do. It is empty if there are none.
	ChecksDigest string
	// Export is the spec's, with defaults filled in and columns spelt as Table spells them.
	Export *Export
	// Changes is likewise the spec's.
	Changes *Changes
	// Lineage has, for each column of Table, the input columns that its values are computed from, sorted.
	Lineage [][]ColumnName
	// PII names the columns of Table that are tagged pii or computed from one that is.
	PII []string
	// ReadsPII says that its query or one of its checks uses such a column of any table.
	ReadsPII bool
	// Fingerprint changes only when the table's content or layout would.
	Fingerprint string
	Definition  Definition
}

// Reading is a query, with what it reads as [Model] has that.
type Reading struct {
	Query   *sql.Query
	Inputs  []table.Name
	Lineage [][]ColumnName
}

// IsView reports whether the model stores nothing.
func (m *Model) IsView() bool { return m.Spec.Strategy == View }

// Check is a rule that a model's table must pass.
type Check struct {
	warehouse.Check
	Kind CheckKind
	// Others are the tables that the query reads besides the model's own, sorted.
	Others []table.Name
	// PII names the query's columns that are computed from a column tagged pii.
	PII []string
}

// ColumnName names a column of a table.
type ColumnName struct {
	Table  table.Name `json:"table"`
	Column string     `json:"column"`
}

func (c ColumnName) String() string { return c.Table.String() + "." + c.Column }

// InputKind says what fills a table that no model builds.
type InputKind uint8

// The kinds of input.
const (
	SourceInput InputKind = iota
	EventInput
	// ExternalInput is a table that Sluice does not own. It has no version and no feed.
	ExternalInput
)

// Input is a table that models may read and do not build.
type Input struct {
	Name table.Name
	Kind InputKind
	// Schema is nil if the table's declaration has faults. Models that read it are then left out in silence.
	Schema     table.Schema
	Key        []string
	AppendOnly bool
	// Expires says that old rows are removed.
	Expires bool
	PII     []string
	// EventTime, if set, is the column that says when a row happened, and History the table that has this one's changes.
	EventTime string
	History   table.Name
	// Checks are declared at Origin.
	Checks []CheckSpec
	Origin Origin
}

// UnknownSource is a source whose tables' schemas are not known yet.
type UnknownSource struct {
	Name string
	// Tables holds names and globs.
	Tables []string
	// At is where the source is declared.
	At fault.Position
}

// Inputs is everything that models may read besides each other.
type Inputs struct {
	Tables  []Input
	Unknown []UnknownSource
	Library sql.Library
	// Incomplete says that a fault, reported already, may hide whole datasets. Models that read a
	// dataset of which nothing is known are then left out in silence.
	Incomplete bool
	// OnBigQuery lets queries call functions that the analyzer lacks. DryRun is nil offline.
	OnBigQuery bool
	DryRun     DryRun
}
