package warehouse

import (
	"context"
	"errors"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

var (
	// ErrTooLarge means that a commit writes more tables, or needs more SQL, than the back end takes
	// in one transaction. Nothing was applied, and smaller commits can succeed.
	ErrTooLarge = errors.New("the commit is too large for one transaction")
	// ErrOverBudget means that a commit would have billed more than its MaxBytes.
	ErrOverBudget = errors.New("the commit would bill more bytes than its cap")
)

// Metered is a back end that bills by the bytes that queries read. None of these calls is billed.
type Metered interface {
	// Estimate returns an upper bound on the bytes that a query would read. Its tables must exist.
	Estimate(ctx context.Context, q *sql.Query) (int64, error)
	// Describe returns the columns of a query's result as the back end itself sees them.
	// It uses only the query's text, references and layout, and the tables need not exist yet.
	Describe(ctx context.Context, q *sql.Query) (table.Schema, error)
	// Inspect describes a table or view that Sluice does not own.
	Inspect(ctx context.Context, name table.Name) (Foreign, error)
	// ShowView creates or replaces a view for the warehouse's other users. A table or view of that name that ShowView did not
	// make is ErrForeign. DropView leaves such a one alone.
	ShowView(ctx context.Context, t Table, q *sql.Query) error
	DropView(ctx context.Context, name table.Name) error
	// Audit looks for settings under which the given tables, or Sluice's own, would be read wrongly, expire or lie open.
	// A name with no table stands for its dataset.
	Audit(ctx context.Context, tables []table.Name) ([]Finding, error)
}

// Finding is the outcome of one of an audit's checks. It has a Remedy if that failed.
type Finding struct{ Check, Detail, Remedy string }

// Foreign describes a table that Sluice does not own.
type Foreign struct {
	// Schema holds the columns whose types Sluice has, and Unreadable names the others.
	Schema     table.Schema
	Unreadable []string
	// Changed is when the table's rows or definition last changed. It is zero where that cannot be
	// told: for a view, for data kept outside the warehouse, and while rows are being streamed in.
	Changed time.Time
}
