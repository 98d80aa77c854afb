package warehouse

import (
	"fmt"

	"example.com/sluice/internal/table"
)

// LongRowBytes is the length from which rows weigh on the embedded warehouse. It works on 2,048 rows at a time,
// with several copies of them that its memory limit does not count.
const LongRowBytes = 16 << 10

// LongRowsError refuses a commit after which that would take more memory than the process has. Nothing was applied.
type LongRowsError struct {
	Table table.Name
	// Bytes is the length of the rows that it would work on at a time, and Limit the most that it can.
	Bytes, Limit int64
}

func (e *LongRowsError) Error() string {
	rows := "the rows"
	if e.Table.Dataset != WorkDataset {
		rows += " of " + e.Table.String()
	}
	return fmt.Sprintf("%s are too long for this process's memory: the embedded warehouse would hold %d MB or more of them at a time, "+
		"and has room for %d MB, a twentieth of memory in sluice.yaml and at most a third of memory_limit; "+
		"raise that and start `sluice up` again, which loses nothing", rows, e.Bytes/1e6+1, e.Limit/1e6)
}
