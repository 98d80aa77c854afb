package bigquery

import "golang.org/x/time/rate"

// MaxTablesPerCommit is how many tables one commit may write. A transaction can change 100,
// and besides each table and its feed a commit changes its writer's table and the metadata log.
const MaxTablesPerCommit = 45

const (
	// maxJobs run at once. A project may have 1,000 scripts running, and a user 300 requests open.
	maxJobs = 100
	// maxAppendBytes is what one append request aims for, and maxRowBytes what a single row may take of its 20 MB.
	maxAppendBytes = 2 << 20
	maxRowBytes    = 19_000_000
	// streamsPerAppend share a large append. One carries 1 to 10 MB a second, and a project may have 5,000 connected.
	streamsPerAppend = 4
	// The longest descriptions, in characters.
	maxTableDescription  = 16_384
	maxColumnDescription = 1_024
)

// newStatementPace keeps to 25 statements on a table in any 10 seconds.
func newStatementPace() *rate.Limiter { return rate.NewLimiter(1, 15) }

// newCreationPace keeps to 10 new tables in any second.
func newCreationPace() *rate.Limiter { return rate.NewLimiter(5, 5) }

// newStreamPace keeps to 40 new streams in any second, past which creating one takes BigQuery half a minute.
func newStreamPace() *rate.Limiter { return rate.NewLimiter(20, 20) }
