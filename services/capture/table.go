package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/table"
	"example.com/sluice/topics"
)

// captured is a table that a session captures.
type captured struct {
	// Table is the latest description, and encoder, which is nil until the first plan, is for its schema.
	Table
	encoder *change.Encoder
	origin  change.Origin
	state   change.Table

	// shape is that of the table's latest change.
	shape        *Shape
	shapeEncoder *change.Encoder

	// unplanned lists the columns that changes have had since the last plan, which that plan did not know.
	unplanned []string

	// missedChanges says that a change is about to be left out for its columns, so that the rows have to stand still.
	missedChanges bool
	// spoiled says that changes have come under the snapshot's id which its rows must not take.
	spoiled bool
	moves   moves
	// chunkRows is the size of the last chunk, and waiting says why the next could not be read.
	chunkRows int
	waiting   string
	// failures counts the reads that have failed in a row, and retryAt is set while a stalled snapshot waits.
	failures int
	retryAt  time.Time

	// saw tells the transactions that the snapshot of a table with no key has seen. All commit before sawBefore.
	saw       func(*Transaction) bool
	sawBefore uint64
	// reading is the time spent on the snapshot's chunks, and restsUntil is when a new Revision may begin another.
	reading    time.Duration
	restsUntil time.Time
	// renewed is a time before the snapshot read any row. It is zero for an earlier epoch's snapshot.
	renewed time.Time
}

func (t *captured) keyless() bool { return len(t.Key) == 0 }

func (t *captured) keyCompanions() (count int) {
	for _, name := range t.Key {
		if slices.Contains(t.Companions, t.Table.origin(name)) {
			count++
		}
	}
	return count
}

// unbegun reports whether a snapshot in progress has yet to read its first chunk.
func (t *captured) unbegun() bool {
	progress := &t.state.Snapshot
	return progress.InProgress && progress.Cursor == "" && !progress.Scanned
}

// rowKey is what a cut has for no key.
var rowKey = []string{change.RowColumn}

func sourceName(state change.Table) TableName {
	return TableName{Namespace: state.Namespace, Table: cmp.Or(state.Origin, state.Name.Table)}
}

// inherit takes over the tables of the last cut.
func (s *session) inherit(ctx context.Context) error {
	decoder := change.NewDecoder(s.Registry)
	s.byName = make(map[TableName]*captured)
	for _, state := range s.at.Tables {
		schema, err := decoder.Schema(ctx, state.SchemaID)
		if err != nil {
			return fmt.Errorf("read the last schema of table %s: %w", sourceName(state), err)
		}
		t := &captured{
			Table: Table{
				Name: sourceName(state), Schema: schema.Nullable(), Key: state.Key, Storage: state.Storage,
				As: state.Name.Table, Companions: state.Companions, Origins: state.Origins,
			},
			state: state, spoiled: state.Snapshot.From != 0, chunkRows: firstChunkRows / 2,
		}
		if slices.Equal(state.Key, rowKey) {
			t.Schema, t.Key = t.Schema.Visible(), nil
			if t.unread() { // the moment at which it was being read is gone
				t.state.Snapshot, t.spoiled = rewound(state.Snapshot), true
			}
		}
		s.tables, s.byName[t.Name] = append(s.tables, t), t
		s.snapshots.active = s.snapshots.active || state.Snapshot.InProgress
	}
	s.at.Tables = nil
	return nil
}

// openTopic makes sure of a table's topic, and reports whether it lacks records that a cut has covered.
func (s *session) openTopic(ctx context.Context, t *captured) (lost bool, err error) {
	topic := topics.Changes.Sized(t.state.Topic, s.Partitions, s.Retention)
	extent, err := s.Kafka.Extent(ctx, topic.Name)
	if errors.Is(err, kafka.ErrNoTopic) {
		extent.End = make([]int64, topic.Partitions)
	} else if err != nil {
		return false, err
	}
	topic.Partitions = int32(len(extent.End))
	for i, end := range t.state.Ends {
		lost = lost || i >= len(extent.End) || extent.End[i] < end
	}
	if !lost {
		gaps, err := s.Kafka.Truncations(ctx, topic.Name, extent.ID, t.state.Marks)
		if err != nil {
			return false, err
		}
		lost = len(gaps) > 0
	}
	t.state.Ends = extent.End
	if lost {
		t.state.Marks = nil
	}
	s.cuts.receipts.Expect(s.Kafka.Name(topic.Name), t.state.Marks)
	return lost, s.Kafka.Ensure(ctx, topic)
}

// durable returns the table's part of a cut at a commit position.
func (t *captured) durable(commit uint64) change.Table {
	state := t.state
	state.Ends, state.Marks = slices.Clone(state.Ends), kafka.Marks{}
	maps.Copy(state.Marks, t.state.Marks)
	if len(t.moves.waiting) > 0 {
		state.Snapshot = rewound(state.Snapshot) // a crash would forget the rows to read again
	}
	if t.saw != nil && commit < t.sawBefore {
		state.Snapshot.Scanned = false // a crash would forget what the snapshot saw
	}
	return state
}

// unread reports whether a snapshot has more of the table to read, and is not waiting to be tried again.
func (t *captured) unread() bool {
	return t.state.Snapshot.InProgress && t.retryAt.IsZero() && (!t.state.Snapshot.Scanned || len(t.moves.waiting) > 0)
}

// conflict says why the warehouse table could not take rows of a new description, or returns "".
func (t *captured) conflict(now Table) string {
	if !slices.EqualFunc(t.Key, now.Key, strings.EqualFold) {
		return fmt.Sprintf("it had %s and now has %s", describeKey(t.Key), describeKey(now.Key))
	}
	return t.conflictWithChange(now.Schema)
}

func describeKey(key []string) string {
	if len(key) == 0 {
		return "no key"
	}
	return "the key (" + strings.Join(key, ", ") + ")"
}

// conflictWithChange says why the warehouse table could not take rows of a schema, or returns "".
func (t *captured) conflictWithChange(schema table.Schema) string {
	for _, name := range t.Key {
		if schema.Index(name) < 0 {
			return fmt.Sprintf("a change lacks the key's column %s", name)
		}
	}
	for _, c := range schema {
		if i := t.Schema.Index(c.Name); i >= 0 && !t.Schema[i].Type.Equal(c.Type) {
			return fmt.Sprintf("column %s was captured as %s and now comes as %s", c.Name, t.Schema[i].Type, c.Type)
		}
	}
	return ""
}

// revived returns a column of the schema that was dropped earlier, whose old values the warehouse still has.
func (t *captured) revived(schema table.Schema) (string, bool) {
	i := slices.IndexFunc(t.state.Dropped, func(name string) bool { return schema.Index(name) >= 0 })
	if i < 0 {
		return "", false
	}
	return t.state.Dropped[i], true
}

// redefine gives the table a new description.
func (s *session) redefine(ctx context.Context, t *captured, now Table) error {
	if t.encoder == nil || !t.Schema.Equal(now.Schema) || !slices.Equal(t.Key, now.Key) {
		encoder, err := change.NewEncoder(ctx, s.Registry, t.origin, now.Schema, now.Key)
		if err != nil {
			return err
		}
		for _, c := range t.Schema {
			if now.Schema.Index(c.Name) < 0 {
				t.state.Dropped = append(t.state.Dropped, c.Name)
			}
		}
		t.encoder, t.shape, t.state.SchemaID, t.state.Key = encoder, nil, encoder.SchemaID(), now.Key
	}
	t.Table, t.unplanned = now, nil
	t.state.Storage, t.state.Companions, t.state.Origins = now.Storage, now.Companions, now.Origins
	t.state.Inputs = now.InputsAsCaptured()
	if t.keyless() {
		t.state.Key = rowKey
	}
	return nil
}
