package warehouse

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/table"
)

// Table defines a table.
type Table struct {
	Name        table.Name   `json:"name"`
	Description string       `json:"description,omitempty"`
	Schema      table.Schema `json:"schema"`
	// Key names the columns that identify a row. NULL is a key value like any other.
	// A table with no key may hold equal rows.
	Key []string `json:"key,omitempty"`
	// Partition and Cluster shape the storage, and never change a result.
	Partition *Partition `json:"partition,omitempty"`
	Cluster   []string   `json:"cluster,omitempty"`
	// Retired names the columns that the table keeps though its writer no longer gives them. Evolve sets it.
	Retired []string `json:"retired,omitempty"`
	// Inputs gives, for each column that a source has generated, those that it was made from. Evolve forgets none.
	Inputs map[string][]string `json:"inputs,omitempty"`
	// NoFeed is for a work table whose changes no one reads.
	NoFeed bool `json:"no_feed,omitempty"`
}

// Partition divides a table by a DATE, DATETIME or TIMESTAMP column, or into ranges of an INT64.
type Partition struct {
	Column      string `json:"column"`
	Granularity string `json:"granularity"` // HOUR, DAY, MONTH or YEAR; empty with a Range
	Range       Range  `json:"range,omitzero"`
}

// Range makes a partition of every Interval values, from Start to just below End. All other values share one.
type Range struct {
	Start    int64 `json:"start"`
	End      int64 `json:"end"`
	Interval int64 `json:"interval"`
}

// ByTime reports whether there is a partitioning, and it is not by a Range.
func (p *Partition) ByTime() bool { return p != nil && p.Granularity != "" }

// Evolve returns the definition that Ensure leaves when t exists and want is asked for.
func (t Table) Evolve(want Table) (Table, error) {
	if !slices.EqualFunc(t.Key, want.Key, strings.EqualFold) {
		return Table{}, fmt.Errorf("%s: %w: its key is %v, not %v", t.Name, ErrIncompatible, t.Key, want.Key)
	}
	schema := t.Schema.Nullable()
	for _, c := range want.Schema {
		i := schema.Index(c.Name)
		switch {
		case i < 0:
			c.Required = false // rows that are already there have no value for it
			schema = append(schema, c)
		case !schema[i].Type.Equal(c.Type):
			return Table{}, fmt.Errorf("%s: %w: column %s is %s, not %s", t.Name, ErrIncompatible, c.Name, schema[i].Type, c.Type)
		default:
			schema[i].Required = t.Schema[i].Required && c.Required
			schema[i].Description = c.Description
		}
	}
	t.Schema, t.Description, t.Retired = schema, want.Description, nil
	t.Inputs = JoinInputs(t.Inputs, want.Inputs)
	for _, c := range schema {
		if want.Schema.Index(c.Name) < 0 {
			t.Retired = append(t.Retired, c.Name)
		}
	}
	return t, nil
}

// JoinInputs returns the union of two tables' Inputs.
func JoinInputs(old, newer map[string][]string) map[string][]string {
	if len(newer) == 0 {
		return old
	}
	joined := map[string][]string{}
	maps.Copy(joined, old)
	for column, inputs := range newer {
		joined[column] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(old[column], inputs))))
	}
	return joined
}

// Sluice's own datasets. A project's datasets may not begin with "sluice_", hold a double
// underscore or end in an underscore, which keeps the names below unambiguous.
const (
	FeedDataset  = "sluice_feeds"
	WorkDataset  = "sluice_work"
	StageDataset = "sluice_stages"
	// ChecksDataset has the rows that break the checks which only report.
	ChecksDataset = "sluice_checks"
	MetaDataset   = "meta"
)

// A feed has its table's columns, all nullable, and then these two.
const (
	// VersionColumn is the version that the write gave the table.
	VersionColumn = table.HiddenPrefix + "version"
	// SignColumn is 1 for a row that the write added and -1 for one that it removed. An update is both.
	SignColumn = table.HiddenPrefix + "sign"
)

// FeedOf names the table by which a query reads a table's change feed.
func FeedOf(name table.Name) table.Name {
	return table.Name{Dataset: FeedDataset, Table: name.Dataset + "__" + name.Table}
}

// FeedSchema returns the columns of the feed of a table with the given schema.
func FeedSchema(schema table.Schema) table.Schema {
	return append(schema.Nullable(),
		table.Column{Name: VersionColumn, Type: table.Of(table.KindInt64)},
		table.Column{Name: SignColumn, Type: table.Of(table.KindInt64)})
}

// IsStage reports whether a name is that of a stage, or of a write's scope or old rows.
func IsStage(name table.Name) bool { return name.Dataset == StageDataset }

// WindowColumn holds, in a table of a model's windows, the end of the one that gave a row.
const WindowColumn = table.HiddenPrefix + "window"

// StatePurpose, followed by a number, is the purpose of a table in which a model keeps state.
const StatePurpose = "state"

// WorkTable names a table that Sluice keeps beside another for some purpose, such as "snapshot".
func WorkTable(purpose string, name table.Name) table.Name {
	return table.Name{Dataset: WorkDataset, Table: purpose + "__" + name.Dataset + "__" + name.Table}
}

// Owner returns the table that a feed or a work table is kept for, or else the table itself.
func Owner(name table.Name) table.Name {
	rest := name.Table
	switch name.Dataset {
	case WorkDataset:
		var owned bool
		if _, rest, owned = strings.Cut(rest, "__"); !owned {
			return name
		}
	case FeedDataset:
	default:
		return name
	}
	dataset, inner, _ := strings.Cut(rest, "__")
	return Owner(table.Name{Dataset: dataset, Table: inner})
}

// The tables by which the Rows of a write that has Scope.Keys can read its scope.
var (
	// ScopeTable has the rows of the Keys: the distinct ones, unless they carry other columns.
	ScopeTable = table.Name{Dataset: StageDataset, Table: "scope"}
	// OldRowsTable has the rows that the write replaces.
	OldRowsTable = table.Name{Dataset: StageDataset, Table: "old_rows"}
)
