// Package project reads a project's folder: sluice.yaml, topics, schemas, models and tests. It parses
// strictly and once, contacts no server, and reports all faults together, each with its position.
package project

import (
	"slices"
	"time"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/event"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/model/unittest"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Project is the content of a project's folder. It is shared, so no one may change it.
type Project struct {
	Config
	// Topics, Models and Tests are in the order of their files' paths.
	Topics []Topic
	Models []*model.Spec
	Tests  []unittest.Test
	// Snapshots holds, by source, the tables in schemas/sources/. A source with no file has no entry.
	Snapshots map[string][]SourceTable
	Library   sql.Library
	// Erasure lists the columns that hold subjects' keys, in the file's order.
	Erasure       []Subject
	functionFiles map[table.Name]string
	// Unset has a fault for each use of a variable that the environment lacks, outside the sources.
	// The value that uses it is left empty, so a command that connects must first refuse with these.
	Unset fault.List
	// Stamp is the folder's as it was before any file was read.
	Stamp Stamp

	origin model.Origin // of Config
	// incomplete says that a fault in sluice.yaml may hide some sources or external tables.
	incomplete bool
	dryRun     model.DryRun
}

// Source returns the source with exactly this name.
func (p *Project) Source(name string) (Source, bool) {
	i := slices.IndexFunc(p.Sources, func(s Source) bool { return s.Name == name })
	if i < 0 {
		return Source{}, false
	}
	return p.Sources[i], true
}

// Declares reports whether the project says that the warehouse will have a table.
func (p *Project) Declares(name table.Name) bool {
	source, _ := p.Source(name.Dataset)
	return slices.ContainsFunc(p.Models, func(m *model.Spec) bool { return m.Name == name }) ||
		slices.ContainsFunc(p.Topics, func(t Topic) bool { return t.Table.Name == name && t.Load != LoadNone }) ||
		slices.ContainsFunc(p.Snapshots[name.Dataset], func(t SourceTable) bool { return t.Name == name.Table }) ||
		slices.Contains(source.Tables, name.Table)
}

// Stamp changes when a project's file is added, removed or written.
type Stamp uint64

// SourceTable is a captured table as the warehouse has it.
type SourceTable struct {
	// Name lacks the dataset, which is the source's name.
	Name   string
	Schema table.Schema
	Key    []string
	// Inputs gives, for each generated column, those that it reads.
	Inputs map[string][]string
	// Stale, unless empty, says why the warehouse's table is no longer kept up to date.
	Stale string
}

// LoadMode says how a topic's events reach the warehouse.
type LoadMode string

// The modes.
const (
	LoadAppend   LoadMode = "append"
	LoadUpsert   LoadMode = "upsert"
	LoadDebezium LoadMode = "debezium"
	LoadNone     LoadMode = "none"
)

// EventsDataset holds the topics' tables.
const EventsDataset = "events"

// Topic is a file in topics/.
type Topic struct {
	// Name lacks the topic_prefix.
	Name string
	// File is where it is declared, unless it is Own.
	File string
	// Owner is whom to ask about it.
	Owner string
	// Schema is from SchemaFile, a path from the project's folder. It is nil if that has faults.
	Schema     *avro.Schema
	SchemaFile string
	Codec      event.Codec
	// Key names the fields that make a record's key, as the schema spells them.
	Key []string
	// Partitions is 0 if the file gives none. Retention has its default filled in, and 0 is for ever.
	Partitions int
	Retention  time.Duration
	Load       LoadMode
	// Foreign, if set, is the whole name of another's Kafka topic, which is read and never altered.
	Foreign string
	// Unique names the fields by which LoadAppend drops retried events.
	Unique []string
	// UniqueWithin, unless 0, is the most by which an event and its retry differ in the partitioning column.
	UniqueWithin time.Duration
	// EventTime, if set, is the column that says when an event happened.
	EventTime string
	// Exclude lists, as dotted paths, the fields that the schema leaves out on purpose.
	Exclude []string
	// CustomPartitioner says that the producers choose each key's partition by a rule of their own.
	CustomPartitioner bool
	// Table is events.NAME. It has a key only for LoadUpsert and LoadDebezium.
	Table warehouse.Table
	// Expire is 0 if rows are kept for ever.
	Expire time.Duration
	PII    []string
	// Erasure is what [Project.Listed] gives for its table.
	Erasure map[string]string
	// Own says that the topic is the message service's, and has no file.
	Own bool
	// Export is nil unless the topic is served straight from Kafka.
	Export *DirectExport
	// Checks are on its table, and origin locates them.
	Checks []model.CheckSpec
	origin model.Origin
}
