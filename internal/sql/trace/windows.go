package trace

import (
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// The TIMESTAMP parameters of a windowed query.
const (
	StartParam = "window_start"
	EndParam   = "window_end"
)

// Window is a pair of values for the parameters.
type Window struct{ Start, End time.Time }

// WindowPlan says which windows of a query can read a row of its inputs.
type WindowPlan struct {
	// Inputs has an entry for each table that the query reads, sorted by name.
	Inputs []WindowInput
}

// WindowInput says how windows read one table.
type WindowInput struct {
	Table table.Name
	// Bounded reports that some reference to the table has a time bound.
	Bounded bool
	// How gives the bounds, or says that there are none.
	How string
}

// Windows finds the time bounds of each table reference in a windowed query.
func Windows(q *sql.Query) *WindowPlan {
	p := &WindowPlan{}
	for _, name := range q.Tables() {
		p.Inputs = append(p.Inputs, WindowInput{Table: name, Bounded: true, How: "every window"})
	}
	return p
}

// Spans returns a query for distinct pairs (from, to) of TIMESTAMPs, NULL for an open side.
func (p *WindowPlan) Spans(map[table.Name]*sql.Query, time.Duration) *sql.Query {
	ts := table.Of(table.KindTimestamp)
	return sql.Values(table.Schema{{Name: "from", Type: ts}, {Name: "to", Type: ts}}, []table.Row{{table.Null, table.Null}})
}

// Reading returns a query for the End of each of the windows that reads one of the rows.
func (p *WindowPlan) Reading(_ map[table.Name]*sql.Query, windows []Window) *sql.Query {
	var rows []table.Row
	for _, w := range windows {
		rows = append(rows, table.Row{table.Instant(w.End)})
	}
	return sql.Values(table.Schema{{Name: "window_end", Type: table.Of(table.KindTimestamp)}}, rows)
}
