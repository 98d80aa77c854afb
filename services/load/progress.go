package load

import (
	"maps"
	"slices"
	"time"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/stored"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

const progressVersion = 1

// topicProgress is how far an event topic has been loaded.
type topicProgress struct {
	Version int    `json:"version"`
	TopicID string `json:"topic_id"`
	// Next is, for each partition, the first offset that has not been loaded.
	Next []int64 `json:"next"`
	// Marks has the last record before each of those offsets.
	Marks kafka.Marks `json:"marks,omitempty"`
	// First is where loading began. Nil is the topic's very start.
	First []int64 `json:"first,omitempty"`
	// Sequences holds, by partition, the highest number so far in a Sequenced topic.
	Sequences map[int32]int64 `json:"sequences,omitempty"`
	// Letters counts the dead letters that wait, and Outcome is that of the last order about them.
	Letters int64   `json:"letters,omitempty"`
	Outcome Outcome `json:"outcome,omitzero"`
	// NotedSince is when the loader began to note the successors of dead letters.
	NotedSince time.Time `json:"noted_since,omitzero"`
	// Extras names fields that the schema lacks and rows keep. ExtrasFor is a hash of the schema and the exclusions
	// that all those rows have been brought up to.
	Extras    []string `json:"extras,omitempty"`
	ExtrasFor string   `json:"extras_for,omitempty"`
	Erased    Erased   `json:"erased,omitzero"`
}

// sourceProgress is how far a source has been loaded.
type sourceProgress struct {
	Version int    `json:"version"`
	CutsID  string `json:"cuts_id"`
	// Next is the offset in the journal after the last cut that has been applied.
	Next int64 `json:"next"`
	// Mark is that of the cut.
	Mark kafka.Mark `json:"mark,omitzero"`
	// Epoch, History and AsOf are those of that cut.
	Epoch   int64                        `json:"epoch"`
	History uint32                       `json:"history"`
	AsOf    time.Time                    `json:"as_of,omitzero"`
	Tables  map[table.Name]tableProgress `json:"tables"`
	// Histories outlasts the tables, so that no history's numbers ever begin again.
	Histories map[table.Name]historyProgress `json:"histories,omitempty"`
	Split     split                          `json:"split,omitzero"`
	// Hiding is that of the last cut. What it hides is gone from the warehouse, but for the tables in Unswept and their feeds.
	Hiding  *change.Hiding `json:"hiding,omitempty"`
	Unswept []table.Name   `json:"unswept,omitempty"`
	Erased  Erased         `json:"erased,omitzero"`
}

// split is a step that takes several commits, of which some have been made. It is finished before any other.
type split struct {
	// Until is the offset in the journal after the step's last cut.
	Until int64 `json:"until"`
	// Done lists the tables whose progress is already that of the step's end.
	Done []table.Name `json:"done"`
}

// note sets a table's progress to what its step leaves.
func (p *sourceProgress) note(t *tableStep) {
	if p.Tables[t.cut.Name] = t.progress; t.history.Sequence > 0 {
		p.Histories[t.cut.Name] = t.history
	}
}

// partway returns the progress once some more tables have been taken through a split step.
func (p sourceProgress) partway(until int64, tables []*tableStep) sourceProgress {
	p.Tables, p.Histories, p.Split = maps.Clone(p.Tables), maps.Clone(p.Histories), split{until, slices.Clone(p.Split.Done)}
	for _, t := range tables {
		p.note(t)
		p.Split.Done = append(p.Split.Done, t.cut.Name)
	}
	return p
}

// tableProgress is a source table's state at the last cut that has been applied.
type tableProgress struct {
	TopicID string  `json:"topic_id"`
	Ends    []int64 `json:"ends"`
	// Last is the position of the last change applied in this epoch, if there was one.
	Last     *change.Position `json:"last,omitempty"`
	Snapshot string           `json:"snapshot"`
	// Hidden says that the snapshot's rows are in the work table.
	Hidden bool `json:"hidden,omitempty"`
	// Live says that some snapshot has been revealed.
	Live bool `json:"live,omitempty"`
	// Frozen says that the live table has missed changes, and takes no more until a snapshot replaces it.
	Frozen bool `json:"frozen,omitempty"`
	// Abandoned says that the table's records are passed over until its next snapshot begins.
	Abandoned bool `json:"abandoned,omitempty"`
	// Held, unless empty, is why the table has fallen behind the others. It lasts until the table has caught up, or a snapshot
	// has replaced it. Faulted says that the cause is the loader's own.
	Held    string `json:"held,omitempty"`
	Faulted bool   `json:"faulted,omitempty"`
	// Postponed has what the cuts have covered after Ends, and Unopened says that the snapshot's beginning is among that.
	Postponed []stretch `json:"postponed,omitempty"`
	Unopened  bool      `json:"unopened,omitempty"`
	// RowBytes is about how long its latest rows have been.
	RowBytes int `json:"row_bytes,omitempty"`
	// Cleared counts those of the cut's dropped columns that are NULL in every row.
	Cleared int `json:"cleared,omitempty"`
}

// current reports whether readers see the table, and it keeps up with the source's others.
func (p tableProgress) current() bool { return p.Live && p.Held == "" }

// readProgress returns a writer's progress, which is zero before its first commit.
func readProgress[P sourceProgress | topicProgress](w warehouse.Writer) (P, error) {
	return stored.Progress[P](w.Writer, w.Progress, progressVersion)
}

// distance counts the offsets from one place in a topic to a later one.
func distance(from, to []int64) int64 {
	var n int64
	for partition, end := range to {
		n += max(end-kafka.OffsetAt(from, partition), 0)
	}
	return n
}
