package warehouse

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"example.com/sluice/internal/table"
)

// Catalog is the state of a warehouse at one moment. It is shared, so no one may change it.
type Catalog struct {
	// Revision is positive, and differs between two catalogs if anything in them does.
	Revision int64
	// Tables holds every table that Ensure made and the MetaTables, but no feeds or stages.
	Tables  map[table.Name]State
	Writers map[string]Writer
	// Budget is zero unless the back end is Metered.
	Budget Budget
}

// State is a table's definition and how far it has come.
type State struct {
	Table
	// Version is 0 until the first write, before which nothing should be derived from the table.
	Version int64
	// FeedStart is the version after which the feed holds every change.
	// A reader whose mark is lower has to read the whole table again.
	FeedStart int64
	// Writer wrote the table last.
	Writer string
	// Size is zero on a back end that does not keep it.
	Size Size
}

// Size tells, with no query, how large a table is and how much it has changed.
type Size struct {
	Rows int64 `json:"rows"`
	// Churn counts all rows that it has gained or lost since its first write.
	Churn int64 `json:"churn"`
	// LongBytes is the length of its rows of LongRowBytes or more. Only the embedded warehouse keeps it.
	LongBytes int64 `json:"long_bytes,omitempty"`
}

// Writer is what a loader, model or export has stored with its latest commit.
type Writer struct {
	Lease
	Seq int64 `json:"seq"`
	// Marks gives, for each input, the version up to which the writer has dealt with it.
	Marks map[table.Name]int64 `json:"marks,omitempty"`
	// Progress is the writer's own state, opaque to the warehouse.
	Progress json.RawMessage `json:"progress,omitempty"`
	// Complete is the time up to which the writer's tables hold everything that happened upstream.
	Complete time.Time `json:"complete,omitzero"`
	// Stale holds those of its tables for which Complete does not speak.
	Stale map[table.Name]Stale `json:"stale,omitempty"`
	// Took is that of the latest commit's Result.
	Took time.Duration `json:"took,omitempty"`
}

// Next starts the writer's next commit. Left as it is, that commit keeps marks, progress and completeness.
func (w Writer) Next() Commit {
	c := Commit{Lease: w.Lease, Seq: w.Seq + 1, Progress: w.Progress, Complete: w.Complete, Stale: w.Stale}
	for _, name := range slices.SortedFunc(maps.Keys(w.Marks), table.Name.Compare) {
		c.Inputs = append(c.Inputs, Input{Table: name, Mark: w.Marks[name]})
	}
	return c
}

// After returns the writer as a successful commit leaves it.
func (c Commit) After(r Result) Writer {
	return Writer{Lease: c.Lease, Seq: c.Seq, Marks: r.Marks, Progress: c.Progress, Complete: c.Complete, Stale: c.Stale, Took: r.Took}
}

// Complete returns the time up to which a table holds everything, which is zero before its first write.
func (c *Catalog) Complete(name table.Name) time.Time {
	writer := c.Writers[c.Tables[name].Writer]
	if stale, ok := writer.Stale[name]; ok {
		return stale.Complete
	}
	return writer.Complete
}

// Follows reports whether any writer has a mark on a table's feed.
func (c *Catalog) Follows(name table.Name) bool {
	for _, w := range c.Writers {
		if _, marked := w.Marks[name]; marked {
			return true
		}
	}
	return false
}

// The writers' names. Services find each other's progress in the catalog by them.

// SourceWriter loads all tables of a captured source.
func SourceWriter(source string) string { return "source:" + source }

// TopicWriter loads an event topic.
func TopicWriter(topic string) string { return "topic:" + topic }

// ModelWriter builds a model.
func ModelWriter(model table.Name) string { return "model:" + model.String() }

// ExportWriter writes no table, but keeps an export's mark on its model's feed.
func ExportWriter(export string) string { return "export:" + export }

// ChangesWriter names the publisher of a model's changes to a topic.
func ChangesWriter(topic string) string { return "changes:" + topic }
