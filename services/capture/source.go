package capture

import (
	"context"
	"errors"
	"time"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
)

// Opener connects to a source. Capture closes what it opens.
type Opener func(ctx context.Context) (Source, error)

// Source is a connection to a database with a log of committed transactions. Stream runs in a goroutine
// of its own, and Release is called from another; all other calls come one at a time.
type Source interface {
	// Describe lists every table as it is now, captured or not, and changes nothing.
	Describe(ctx context.Context) (Catalog, error)

	// Attach makes the source keep its log for the named reader, and waits for any earlier process to let go
	// of it. With a resume token it returns that token's boundary, or ErrGap if any of the log after it is gone.
	// With none it starts from the present, in place of whatever it kept under that name.
	Attach(ctx context.Context, reader Reader, resume string) (Boundary, error)

	// Watch makes the log hold, from now on, the changes of these tables, which Describe has just found fit.
	// It reports whether it altered anything, in which case they must be described again.
	Watch(ctx context.Context, tables []TableName) (altered bool, err error)

	// Rewritten says why rows of a table may have changed, unseen by the log, between an earlier
	// description and the latest. It returns "" if none did, and [Replaced] if it is another table.
	// Of was, only Schema and Storage are set.
	Rewritten(ctx context.Context, was, now Table) (reason string, err error)

	// Head returns a commit position above that of every transaction committed before the call.
	// Stream reaches a boundary at or past it even if nothing more is written.
	Head(ctx context.Context) (uint64, error)

	// Stream sends the transactions that follow Attach's boundary, whole and in commit order, each followed by
	// a boundary of its own. It may send more boundaries between them. It returns only with an error,
	// and holds no more than a few changes in memory however long the channel is full.
	Stream(ctx context.Context, events chan<- Event) error

	// ReadChunk reads rows as of one moment, holding no lock afterwards. That moment must see every transaction
	// that Stream has sent, in this process or an earlier one, and every one whose changes to the table it will
	// never send. If it cannot yet, or the table is no longer as described, the error is ErrNotYet.
	//
	// A table with no key is the exception: all its chunks are of the first one's moment, so a lock may be held
	// between them, and its cursors are good only for the next call.
	ReadChunk(ctx context.Context, request ChunkRequest) (Chunk, error)

	// Release lets the source discard its log up to a boundary. It does not wait, and may have no effect.
	Release(through Boundary)

	// Close ends the connection, once every other call has returned. The source goes on keeping its log.
	Close()
}

var (
	// ErrGap means that the source no longer has changes that capture has yet to read.
	ErrGap = errors.New("there is a gap in the source's log")
	// ErrNotYet means that a chunk should be asked for again later.
	ErrNotYet = errors.New("the table cannot be read yet")
)

// Reader names one installation's capture of one source.
type Reader struct {
	// Label is for people: the topic prefix and the source's name.
	Label string
	// Installation is unique, and made of lower-case letters and digits.
	Installation string
}

// Catalog is what a source holds.
type Catalog struct {
	// Connector is Debezium's name for the kind of source.
	Connector string
	Database  string
	Tables    []Table
	// Views have no changes to capture.
	Views []TableName
	// Slot names what makes the database keep its log for an attached reader until it is removed, if anything does.
	Slot string
	// Warnings are about the source as a whole.
	Warnings []string
}

// TableName is a table's name in its source.
type TableName struct {
	Namespace, Table string
}

func (n TableName) String() string { return n.Namespace + "." + n.Table }

// Table describes a table of a source.
type Table struct {
	Name TableName
	// Schema has no required columns, and no STRUCT. Its rows may have [Inexact] values.
	Schema table.Schema
	// Key is empty if the log cannot tell the table's rows apart. Then the log has only inserts and truncates,
	// and Revision changes soon after any row is updated or deleted.
	Key      []string
	Revision string
	// Storage is kept in the cuts for [Source.Rewritten].
	Storage string
	// Unfit, unless empty, says why the table cannot be captured and how to mend that.
	Unfit string
	// Inputs gives, for each generated column, those that it reads.
	Inputs map[string][]string
	// Warnings say what capturing the table leaves out.
	Warnings []string

	// Capture sets the rest. As is the table's name in the source's dataset, Companions names the columns that hold
	// [Inexact] values' texts, and Origins gives the source's names of the columns that have stand-ins.
	As         string
	Companions []string
	Origins    map[string]string
	topic      string
}

// Boundary is a place in the source's log between transactions.
type Boundary struct {
	// Commit is above the commit position of every transaction before the boundary, and of none after it.
	Commit uint64
	// Resume is the source's own token for the place.
	Resume string
	// Forked, from Attach, says that the log is whole up to here but may have lost what came after, as in a failover.
	// Chunks that were read ahead of the stream may have seen that.
	Forked bool
}

// Event is a change or, if Shape is nil, a boundary.
type Event struct {
	Boundary Boundary

	Shape       *Shape
	Transaction *Transaction
	// Op is Create, Update, Delete or Truncate. An Update whose Before has another key moves the row.
	Op change.Op
	// Row, Before and Unchanged are as in [change.Change]. No column of the key is unchanged.
	Row, Before table.Row
	Unchanged   []int
	// Cursor is the row's, for an Update that has both a Before and unchanged columns.
	Cursor string
	// Fault, if set, says why the change has no exact form. It holds the table unless a snapshot stands in for it.
	Fault error
	// Superseded says that the change is not to the table whose rows are captured under the name; see [Replaced].
	Superseded bool
	// inexact says that Row has a value in a companion.
	inexact bool
	// keyCompanions counts the companions that the key needs.
	keyCompanions int
}

// Send is how a [Source.Stream] passes on an event. It fails only once ctx has ended.
func Send(ctx context.Context, events chan<- Event, event Event) error {
	select {
	case events <- event: // much quicker than a choice between two channels
		return nil
	default:
	}
	select {
	case events <- event:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Shape gives the columns that a table had when a change was made. Events share one Shape until the table's
// definition may have changed, which makes capture describe the tables again.
type Shape struct {
	Name   TableName
	Schema table.Schema
	// Inputs is as in a Table, as of the change. It is needed only where columns are hidden.
	Inputs map[string][]string
}

// Transaction is shared by the events of one transaction.
type Transaction struct {
	ID        string
	Commit    uint64
	Committed time.Time
}

// ChunkRequest asks for rows of a table.
type ChunkRequest struct {
	Table Table
	// After is the cursor of the row after which to begin, in an order of keys that never changes. Empty is the start.
	After string
	// A chunk ends with the row that reaches either limit.
	MaxRows, MaxBytes int
	// Only, if set, asks instead for the rows at these cursors, so far as they exist, whatever the limits.
	Only []string
}

// Chunk is rows of a table, in the requested table's schema.
type Chunk struct {
	Rows []table.Row
	// Cursor is the last row's. Last says that no row follows it.
	Cursor string
	Last   bool
	// Saw, for a table with no key, reports whether the chunk's moment sees a transaction.
	Saw func(*Transaction) bool
	// inexact counts the rows that have a value in a companion.
	inexact int64
}
