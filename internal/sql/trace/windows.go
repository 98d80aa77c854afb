package trace

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// The parameters of a windowed query.
const (
	WindowStart = "window_start"
	WindowEnd   = "window_end"
)

// Window is a pair of values for the parameters WindowStart and WindowEnd.
type Window struct{ Start, End time.Time }

// Values returns Start and End as TIMESTAMPs. A Start before the first TIMESTAMP gives that.
func (w Window) Values() table.Row {
	return table.Row{table.Timestamp(max(w.Start.UnixMicro(), table.MinMicros)), table.Timestamp(w.End.UnixMicro())}
}

// WindowPlan says which windows of a query can read a row of its inputs.
type WindowPlan struct {
	// Inputs has an entry for each table that the query reads, sorted by name.
	Inputs []WindowInput

	query *sql.Query
	refs  []reference
	// root is the tree that refs lie in, or nil if changes cannot be followed through it.
	root sql.Scan
}

// WindowInput says how windows read one table.
type WindowInput struct {
	Table table.Name
	// Bounded reports that some reference to the table has a time bound. Only such references count as reading a row.
	Bounded bool
	// Unbounded reports that some reference has none. See Partners.
	Unbounded bool
	// How gives the bounds, or says that there are none.
	How string
}

// Windows finds the time bounds of each table reference in a windowed query, which must have nothing bound.
func Windows(q *sql.Query) *WindowPlan {
	p := &WindowPlan{query: q}
	if root, ok := normalize(q.Root); ok {
		p.refs = referencesIn(root, nil)
		if !sql.Contains(root, isOpaque) {
			p.root = root
		}
	} else {
		p.refs = sql.Each(tableScans(q.Root), func(s *sql.TableScan) reference { return reference{s, []bound{{}}} })
	}
	for _, name := range q.Tables() {
		refs := keep(p.refs, func(r reference) bool { return tableOf(q, r.scan) == name })
		var ways []string
		for _, b := range slices.Concat(sql.Each(refs, func(r reference) []bound { return r.bounds })...) {
			if way := b.describe(); !slices.Contains(ways, way) {
				ways = append(ways, way)
			}
		}
		input := WindowInput{Table: name, Bounded: len(ways) > 0, How: "a window reads " + strings.Join(ways, ", and ")}
		input.Unbounded = !input.Bounded || slices.ContainsFunc(refs, func(r reference) bool { return len(r.bounds) == 0 })
		switch {
		case !input.Bounded:
			input.How = "it has no time bound"
		case input.Unbounded:
			input.How += "; the query also reads it with no time bound"
		}
		p.Inputs = append(p.Inputs, input)
	}
	return p
}

func isOpaque(n sql.Node) bool {
	switch n.(type) {
	case *sql.Recursive, *sql.OpaqueScan, *sql.OpaqueExpr:
		return true
	}
	return sql.IsCollationKey(n)
}

func (p *WindowPlan) bounds() []bound {
	return slices.Concat(sql.Each(p.refs, func(r reference) []bound { return r.bounds })...)
}

// HasOffsets reports whether the times of some rows say which windows read them.
func (p *WindowPlan) HasOffsets() bool {
	return slices.ContainsFunc(p.bounds(), func(b bound) bool { return len(b.limits) > 0 })
}

// ReadsAhead reports whether a window may read rows of any later time.
func (p *WindowPlan) ReadsAhead() bool {
	return slices.ContainsFunc(p.bounds(), func(b bound) bool { return b.first(true) == nil })
}

// Slack is how far the side of a span may lie from the nearest window that reads its row, for time zones and rounding.
func (p *WindowPlan) Slack() time.Duration {
	var most int64
	for _, b := range p.bounds() {
		for _, l := range b.limits {
			most = max(most, l.by-l.usual, l.usual-l.by)
		}
	}
	// Usual lies between the extremes, and by is one of them.
	return 2 * time.Duration(min(most, 366*day)/second) * time.Second
}

func (b bound) describe() string {
	from, to := b.first(false), b.first(true)
	switch {
	case from != nil && to != nil && same(from.time, to.time):
		return fmt.Sprintf("rows with %s from %s to %s", describe(from.time), from.edge(), to.edge())
	case from != nil && to != nil:
		return fmt.Sprintf("rows with %s from %s and %s up to %s", describe(from.time), from.edge(), describe(to.time), to.edge())
	case from != nil:
		return fmt.Sprintf("all rows with %s from %s on", describe(from.time), from.edge())
	case to != nil:
		return fmt.Sprintf("all rows with %s up to %s", describe(to.time), to.edge())
	case len(b.tests) > 0:
		return "rows by a test of " + describe(sql.Each(b.tests, comparison.condition)...) + " that gives no offset in time"
	}
	return "rows of any time, as far as can be traced, so each change reopens every window"
}

// edge spells the limit for people.
func (l limit) edge() string {
	text := "@" + l.param.(*sql.Param).Name
	if max(l.by-l.usual, l.usual-l.by) >= second {
		text = "about " + text
	}
	sign, length := " + ", l.usual
	if length < 0 {
		sign, length = " - ", -length
	}
	var spelt string
	length += second / 2
	for _, unit := range []struct {
		name   string
		length int64
	}{{"d", day}, {"h", 3600 * second}, {"m", 60 * second}, {"s", second}} {
		if length >= unit.length {
			spelt, length = spelt+fmt.Sprint(length/unit.length)+unit.name, length%unit.length
		}
	}
	if spelt == "" {
		return text
	}
	return text + sign + spelt
}
