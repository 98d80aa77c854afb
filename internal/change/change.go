// Package change is the contract between capture and the loader: the records that carry a source's
// changes, in Debezium's envelope, and the cuts that say which of those records make up whole transactions.
//
// A reader that follows the rules on [Cut] sees, at every cut, each finished table exactly as the source
// held it at one transaction boundary, however often capture has crashed.
package change

import (
	"time"

	"example.com/sluice/internal/table"
)

// Op is what a change does. The letters are Debezium's.
type Op string

// The operations. Read, Create and Update all mean "the row with this key is now this".
const (
	Read     Op = "r" // a row of a snapshot
	Create   Op = "c"
	Update   Op = "u"
	Delete   Op = "d"
	Truncate Op = "t" // removes every row put at a lower position, in whichever partition
	// Tombstone is the empty record that follows a Delete for the sake of compaction. It does nothing.
	Tombstone Op = ""
)

// RowColumn is the key that [Decoder] gives to a table that has none: a last, hidden column that holds the position
// at which the row came. It is not in the records. Such a table has no Update and no Delete.
const RowColumn = table.HiddenPrefix + "row"

// Change is one change to one table.
type Change struct {
	Op       Op
	Epoch    int64
	Position Position

	// Schema describes Row and Before. Decoded changes with one SchemaID share it.
	Schema   table.Schema
	SchemaID int

	// Key holds the key's columns in the key's order. A Truncate has none.
	Key table.Row
	// Row is the row after a Read, Create or Update.
	Row table.Row
	// Before is the row before an Update or Delete, as far as the source logged it: often nil, or only the key.
	Before table.Row

	// Unchanged lists, in rising order, the columns of Row that the source left out because they kept
	// their values. They are NULL in Row. The values are those of the row that had OldKey, if that is
	// set, and else Key, just before this change, or before the Delete that began the key change.
	// During a snapshot there may be no such row yet: use NULL, and a later Read mends it.
	Unchanged []int
	// OldKey is set on the Create that ends a key change. The Delete of OldKey has the position just before.
	OldKey table.Row
	// InSnapshot says that the rows of the snapshot in progress have this change already, so it must not be applied
	// to them. It is set only in a table with no key, where a change that is applied twice doubles a row.
	InSnapshot bool

	// Committed is when the source committed the change, by the source's clock, or when a Read was read.
	Committed time.Time
	// Transaction is the source's name for the transaction, if it has one.
	Transaction string
}

// Image returns the row that the change is about: Row, or Before for a Delete.
func (c *Change) Image() table.Row {
	if c.Op == Delete {
		return c.Before
	}
	return c.Row
}
