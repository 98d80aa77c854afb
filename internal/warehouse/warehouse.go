// Package warehouse is the contract between Sluice's services and the database that holds its
// tables. Every write, by a loader or a model, is one operation: replace a scope of a table with
// a query's rows, and append the difference to the table's change feed.
//
// Package warehousetest holds the suite that every back end must pass.
package warehouse

import (
	"context"
	"errors"
	"iter"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// Warehouse is a back end. Its methods are safe for concurrent use, and every one may be repeated
// after an error: whatever returned nil is durable, and whatever failed happened wholly or not at all.
type Warehouse interface {
	// Ensure creates the table, empty and at version 0, together with its feed. If the table exists,
	// Ensure appends the columns that it lacks, lets columns become nullable, and updates descriptions;
	// columns that t no longer names stay, as nullable. Any other difference in columns or key is
	// ErrIncompatible. A table of that name that Sluice did not create is ErrForeign.
	Ensure(ctx context.Context, t Table) error

	// Drop removes a table that Ensure created, and its feed. A missing table is no error.
	Drop(ctx context.Context, name table.Name) error

	// Claim makes the caller the named writer's only owner: once it returns, nothing that was
	// built on an earlier Claim can take effect. It returns the writer as the last commit left it,
	// but with a new epoch.
	Claim(ctx context.Context, writer string) (Writer, error)

	// Stage opens a place for rows that no one sees until a commit's query reads them.
	// The rows are bound for target, which a back end may use to share storage between stages.
	Stage(ctx context.Context, target table.Name, schema table.Schema) (Stage, error)

	// Commit applies c atomically, and everything in it reads one snapshot plus c's own earlier
	// writes. Sending the writer's latest commit again changes nothing and returns the same result.
	// It fails with ErrFenced if the writer has been claimed since, with ErrStale if c.Seq is not
	// next or an expectation does not hold, with a *CheckError if the rows break a rule, and with a
	// *QueryError if a write's query fails.
	Commit(ctx context.Context, c Commit) (Result, error)

	// Swap makes the table named from take the place of the one named to, which need not exist and may
	// have other columns. Readers see the old rows or the new, never neither. The new version is above
	// both tables' versions, and a feed starts afresh there, even if from had none. If from is gone the swap has happened,
	// and Swap returns nil; one that a crash cut short is finished by the writer's next Claim.
	Swap(ctx context.Context, lease Lease, from, to table.Name) error

	// TrimFeed forgets a table's changes up to and including a version, and raises its FeedStart to match.
	TrimFeed(ctx context.Context, name table.Name, through int64) error

	// Log appends rows to one of the MetaTables, outside any commit. A repeat may append them twice.
	Log(ctx context.Context, entry LogEntry) error

	// TrimLog forgets the rows of the RunTables whose run started before a time. It holds up no commit
	// or Log. After an error, one table may be trimmed and the other not. On a Metered back end each
	// call is billed, so it is for once an hour or less.
	TrimLog(ctx context.Context, before time.Time) error

	// DropLetters deletes a few dead letters, which it knows by their topics, places and times.
	DropLetters(ctx context.Context, letters []DeadLetter) error

	// Catalog returns the state of every table and writer as of one moment, no earlier than the call.
	// With after set to an earlier catalog's Revision, it first waits until something has changed;
	// waiting runs no query.
	Catalog(ctx context.Context, after int64) (*Catalog, error)

	// Read streams the rows of a query over one snapshot. An error ends the sequence.
	Read(ctx context.Context, q *sql.Query) iter.Seq2[table.Row, error]

	// Close releases the back end once every other call has returned.
	Close() error
}

// Stage holds rows on their way into a commit. It is for one goroutine, and is not durable:
// after a crash or a failed Append, stage the rows again.
type Stage interface {
	// Name is the table by which a query reads the rows appended so far.
	Name() table.Name
	// Append adds rows of the stage's schema, and keeps no reference to them.
	// A value that the back end cannot hold exactly is a *ValueError.
	Append(ctx context.Context, rows []table.Row) error
	// Discard frees the stage. Call it once the commit's outcome is known.
	Discard(ctx context.Context) error
}

// ReadAll collects the rows of a query whose result is known to be small.
func ReadAll(ctx context.Context, w Warehouse, q *sql.Query) ([]table.Row, error) {
	var rows []table.Row
	for row, err := range w.Read(ctx, q) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// ReadWith is Read for a query in which a table stands for some rows. They pass through a stage that is bound for
// target, since a back end may keep the text of a query where others can read it.
func ReadWith(ctx context.Context, w Warehouse, q *sql.Query, standIn, target table.Name, schema table.Schema, rows []table.Row) ([]table.Row, error) {
	stage, err := w.Stage(ctx, target, schema)
	if err != nil {
		return nil, err
	}
	var found []table.Row
	if err = stage.Append(ctx, rows); err == nil {
		found, err = ReadAll(ctx, w, q.Bind(standIn, sql.Select(stage.Name(), schema)))
	}
	return found, errors.Join(err, stage.Discard(ctx))
}
