package change

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/stored"
	"example.com/sluice/internal/table"
	"example.com/sluice/topics"
)

// Cut marks a transaction boundary up to which Kafka has all of a source's changes. Cuts are the entries
// of the journal on [topics.Cuts]. Each stands alone, so capture resumes from the last one.
//
// To go from one cut to the next, for each table of the next:
//
//   - If the table is new or its Snapshot.ID differs, a snapshot begins. Start from no rows at its Ends,
//     and read nothing before them. Such a cut always has the snapshot in progress, and covers no change of its
//     epoch. So an earlier copy of the table that goes on taking the changes other than Read misses none.
//   - Otherwise take the records from the earlier cut's Ends up to, but not including, this cut's Ends,
//     and keep those that [Counts] passes: a new epoch sends again all that follows the last cut.
//     Apply the rest in order of position, matching their columns to the cut's schema by name.
//     Of two records with one position, apply the first. A snapshot's rows take no change that is InSnapshot.
//     A column that a record lacks is NULL, and one that the cut's schema lacks has been dropped.
//
// While a snapshot is in progress the rows are no state that the source ever had, and must stay hidden.
// At the first cut that has it finished they replace the table. Only then may a column's type or the key change.
// A table with a [Table.Hold] takes nothing until a cut has none; it then takes the records of each cut that it has missed.
// A table that a cut no longer lists is no longer captured, and a copy of it is stale.
type Cut struct {
	// Installation is chosen at random before the first cut, and names what capture creates in the source.
	Installation string   `json:"installation"`
	Epoch        int64    `json:"epoch"`
	Position     Position `json:"position"`
	// Resume is the source's own token for Position. It is empty, and there are no tables, in the
	// cut that is written before anything is created in the source.
	Resume string `json:"resume,omitempty"`
	// Complete is a time before which every commit is covered, in the tables that have no hold and no snapshot
	// in progress. It is zero until one is known, and never falls. It waits for a table with no key to be read again.
	Complete time.Time `json:"complete,omitzero"`
	Written  time.Time `json:"written"`
	// Requests is the offset in [topics.Requests] of the first request that has not been acted on.
	Requests int64    `json:"requests,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Tables   []Table  `json:"tables"`
	// Slot names what makes the database keep its log for capture until it is removed, if anything does.
	Slot string `json:"slot,omitempty"`
	// Detached lists the tables that capture has been told to leave.
	Detached []Detached `json:"detached,omitempty"`
	Lapsed   []Lapsed   `json:"lapsed,omitempty"`
	// Hiding is what the tables' records lack, from the start of each one's snapshot. It is nil if that is not known.
	Hiding *Hiding `json:"hiding,omitempty"`
}

// Table is the state of one table at a cut.
type Table struct {
	// Name is the table's name in the warehouse, SOURCE.TABLE.
	Name table.Name `json:"name"`
	// Namespace is the schema or database that holds the table in the source.
	Namespace string `json:"namespace"`
	// Origin is the table's name in the source, if Name has a stand-in. Origins has the same for columns, by their stand-ins.
	Origin  string            `json:"origin,omitempty"`
	Origins map[string]string `json:"origins,omitempty"`
	// Companions names the columns that hold the exact texts of values with no exact form, and Inexact counts the rows
	// and changes that have had one since the snapshot began.
	Companions []string `json:"companions,omitempty"`
	Inexact    int64    `json:"inexact,omitempty"`
	// Inputs gives, for each generated column, those that it reads.
	Inputs map[string][]string `json:"inputs,omitempty"`
	Topic  string              `json:"topic"`
	// Key is [RowColumn] alone if the table has none.
	Key []string `json:"key"`
	// SchemaID is the registry's id for the table's current envelope. [Decoder.Schema] gives its columns.
	SchemaID int `json:"schema_id"`
	// Dropped lists the columns that the table has lost since its snapshot began.
	Dropped []string `json:"dropped,omitempty"`
	// Storage is the source's own note of how the table is stored, by which it notices changes that its log omits.
	Storage string `json:"storage,omitempty"`
	// Revision is the source's note of the updates and deletes that it had left out of its log when the snapshot began.
	Revision string `json:"revision,omitempty"`
	// Ends holds, for each partition, the offset after the last record that the cut covers.
	// Partitions that are added to the topic lengthen it, and begin at 0.
	Ends []int64 `json:"ends"`
	// Marks has the last record that capture wrote before each end, if it has written one.
	Marks    kafka.Marks `json:"marks,omitempty"`
	Snapshot Snapshot    `json:"snapshot"`
	Skipped  Skipped     `json:"skipped,omitzero"`
	// Held, unless empty, says that a user has yet to accept what is skipped. See [Table.Hold].
	Held   string `json:"held,omitempty"`
	Outbox Outbox `json:"outbox,omitzero"`
}

// Outbox is capture's own note of a table whose rows it publishes as events.
type Outbox struct {
	// History is the latest in which a snapshot of the table has finished.
	History uint32 `json:"history,omitempty"`
	// Marks gives, by topic and partition, an offset before which lies no event that can be sent again.
	Marks map[string][]int64 `json:"marks,omitempty"`
}

// Snapshot is the state of a table's latest snapshot.
type Snapshot struct {
	// ID is unique to one reading of the table.
	ID         string `json:"id"`
	InProgress bool   `json:"in_progress,omitempty"`
	// EverComplete reports whether this snapshot or an earlier one has finished.
	EverComplete bool `json:"ever_complete,omitempty"`
	// Rows counts the rows read so far.
	Rows int64 `json:"rows"`
	// Cursor is the source's own token for the last row read, and Scanned says that none follows it.
	Cursor  string `json:"cursor,omitempty"`
	Scanned bool   `json:"scanned,omitempty"`
	// From, until reading begins, is the commit position that the stream must reach first. Earlier changes
	// that have no exact form are left out, and if there were any earlier changes, the ID is then replaced.
	From uint64 `json:"from,omitempty"`
	// Apart, in the cut that begins the snapshot, says that values now come in another form, such as under
	// another hash. An earlier copy of the table must then take no more changes.
	Apart bool `json:"apart,omitempty"`
	// Stalled, unless empty, says why the table cannot be read. The other snapshots finish without it.
	Stalled string `json:"stalled,omitempty"`
	// Outdated, unless empty, says why the next cut will begin another snapshot.
	Outdated string `json:"outdated,omitempty"`
}

// Table returns the state of the named table.
func (c Cut) Table(name table.Name) (Table, bool) {
	i := slices.IndexFunc(c.Tables, func(t Table) bool { return t.Name == name })
	if i < 0 {
		return Table{}, false
	}
	return c.Tables[i], true
}

// Snapshotting reports whether any table has a snapshot in progress that is not stalled.
func (c Cut) Snapshotting() bool {
	return slices.ContainsFunc(c.Tables, func(t Table) bool { return t.Snapshot.InProgress && t.Snapshot.Stalled == "" })
}

const cutVersion = 1

// Marshal returns the cut as a journal entry.
func (c Cut) Marshal() ([]byte, error) {
	return json.Marshal(struct {
		Version int `json:"version"`
		Cut
	}{cutVersion, c})
}

// ParseCut is the inverse of [Cut.Marshal].
func ParseCut(entry []byte) (Cut, error) {
	cut, err := stored.Decode[Cut](entry, cutVersion)
	if err != nil {
		return Cut{}, fmt.Errorf("read a cut: %w", err)
	}
	return cut, nil
}

// LastCut returns a source's last cut, or the zero Cut if it has none.
func LastCut(ctx context.Context, cluster *kafka.Cluster, source string) (Cut, error) {
	entry, err := cluster.Journal(topics.Cuts.Topic(source)).Last(ctx)
	if err != nil {
		return Cut{}, fmt.Errorf("find the last cut: %w", err)
	}
	if entry == nil {
		return Cut{}, nil
	}
	return ParseCut(entry.Value)
}
