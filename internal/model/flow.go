package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// flow records how each column in a query's tree is computed. Its hashes leave out aliases and
// column IDs, so they are equal for two queries that compute a thing in the same way.
type flow struct {
	columns map[sql.ColumnID]*derivation
	// rows is the query's result, apart from its columns' values.
	rows shape
	// bounded holds the time columns that are compared with a window's bounds.
	bounded []sql.ColumnID
	// compared also holds columns of other types, and those compared only with the end.
	compared []sql.ColumnID
	// widened reports that a window's bound is truncated, so that the query reads beyond its window.
	widened bool

	ctes      map[string]cte
	recursion [][]sql.Column // the columns of the Recursive scans being walked
	scans     map[table.Name]int
}

// derivation describes an expression, without following the columns that it reads.
type derivation struct {
	hash  string
	reads []sql.ColumnID
	// copied says that its value is always that of one of those, or NULL.
	copied bool
	facts
}

type facts struct {
	inputs []ColumnName
	// window: it uses a window's bound. total: it sums up the rows of a window.
	window, total bool
	// grain is the longest period to which it truncates a time.
	grain time.Duration
}

// shape describes which rows a scan gives.
type shape struct {
	hash string
	// reads holds the columns that decide it.
	reads []sql.ColumnID
	// windowed reports that the rows are cut off at a window's start.
	windowed bool
}

type cte struct {
	shape
	columns []sql.Column
}

func traceFlow(q *sql.Query) *flow {
	f := &flow{columns: map[sql.ColumnID]*derivation{}, ctes: map[string]cte{}, scans: map[table.Name]int{}}
	f.rows = f.scan(q.Root)
	return f
}

// trace sums up the facts of some columns and of all that they are computed from.
func (f *flow) trace(ids ...sql.ColumnID) facts {
	var sum facts
	seen := map[sql.ColumnID]bool{}
	for todo := slices.Clone(ids); len(todo) > 0; {
		id := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if d := f.columns[id]; d != nil && !seen[id] {
			seen[id] = true
			todo = append(todo, d.reads...)
			sum = facts{append(sum.inputs, d.inputs...), sum.window || d.window, sum.total || d.total, max(sum.grain, d.grain)}
		}
	}
	slices.SortFunc(sum.inputs, func(a, b ColumnName) int { return cmp.Or(a.Table.Compare(b.Table), cmp.Compare(a.Column, b.Column)) })
	sum.inputs = slices.Compact(sum.inputs)
	return sum
}

func (f *flow) scan(scan sql.Scan) shape {
	switch s := scan.(type) {
	case *sql.TableScan:
		f.scans[s.Name]++
		rows := shape{hash: fmt.Sprint(s.Name, f.scans[s.Name])}
		for i, c := range s.Cols {
			name := s.Schema[i].Name
			f.columns[c.ID] = &derivation{hash: rows.hash + "." + strings.ToLower(name), facts: facts{inputs: []ColumnName{{s.Name, name}}}}
		}
		return rows
	case *sql.Project:
		rows := f.scan(s.Input)
		for _, c := range s.Computed {
			f.columns[c.Column.ID] = f.derive(c.Expr)
		}
		return rows
	case *sql.Filter:
		return f.restrict("filter", f.scan(s.Input), s.Where)
	case *sql.Join:
		return f.restrict(fmt.Sprint("join", s.Kind), combine(f.scan(s.Left), f.scan(s.Right)), s.On)
	case *sql.Unnest:
		rows := f.restrict("unnest", f.scan(s.Input), s.Array)
		f.columns[s.Element.ID] = f.derive(s.Array).labelled("element")
		if s.Offset != nil {
			f.columns[s.Offset.ID] = f.derive(s.Array).labelled("offset")
		}
		return f.restrict(fmt.Sprint("on", s.Outer), rows, s.On)
	case *sql.Aggregate:
		return f.aggregate(s)
	case *sql.Analytic:
		rows := f.scan(s.Input)
		for _, call := range s.Calls {
			f.columns[call.Column.ID] = f.call(call.AggregateCall, call.Window, false)
		}
		return rows
	case *sql.SetOp:
		return f.setOp(s.Kind, s.Cols, s.Inputs...)
	case *sql.Sort:
		label, keys := sortKeys(s.Keys)
		return f.restrict("sort"+label, f.scan(s.Input), keys...)
	case *sql.Limit:
		return f.restrict("limit", f.scan(s.Input), s.Count, s.Offset)
	case *sql.With:
		for _, c := range s.CTEs {
			f.ctes[c.Name] = cte{f.scan(c.Scan), c.Cols}
		}
		return f.scan(s.Body)
	case *sql.WithRef:
		for i, c := range f.ctes[s.Name].columns {
			f.columns[s.Cols[i].ID] = f.derive(c.Read())
		}
		return f.ctes[s.Name].shape
	case *sql.Recursive:
		f.recursion = append(f.recursion, s.Cols)
		defer func() { f.recursion = f.recursion[:len(f.recursion)-1] }()
		if s.Distinct {
			return f.setOp(sql.UnionDistinct, s.Cols, s.Base, s.Step)
		}
		return f.setOp(sql.UnionAll, s.Cols, s.Base, s.Step)
	case *sql.RecursiveRef:
		for i, c := range f.recursion[len(f.recursion)-1] {
			f.columns[s.Cols[i].ID] = &derivation{hash: fmt.Sprint("recursive", i), reads: []sql.ColumnID{c.ID}}
		}
		return shape{hash: "recursive"}
	case *sql.OpaqueScan:
		return f.opaque(s)
	default:
		return shape{hash: "constant"}
	}
}

// restrict returns the shape of rows after an operation that the expressions steer.
func (f *flow) restrict(label string, rows shape, exprs ...sql.Expr) shape {
	d := f.derive(exprs...)
	return shape{digest(label, rows.hash, d.hash), append(d.reads, rows.reads...), rows.windowed || slices.ContainsFunc(exprs, usesWindowStart)}
}

func combine(a, b shape) shape {
	reads := slices.Concat(a.reads, b.reads)
	slices.Sort(reads) // a CTE that is read twice would otherwise double the list
	return shape{digest(a.hash, b.hash), slices.Compact(reads), a.windowed || b.windowed}
}

func (f *flow) aggregate(s *sql.Aggregate) shape {
	rows := f.scan(s.Input)
	keys := make([]sql.Expr, len(s.Keys))
	for i, key := range s.Keys {
		f.columns[key.Column.ID], keys[i] = f.derive(key.Expr), key.Column.Read()
	}
	for _, call := range s.Calls {
		f.columns[call.Column.ID] = f.call(call, sql.Window{}, rows.windowed && !keepsLatest(call))
	}
	for _, g := range s.Groupings {
		f.columns[g.Column.ID] = &derivation{hash: fmt.Sprint("grouping", g.Key)}
	}
	return f.restrict(fmt.Sprint("group", s.Sets), rows, keys...)
}

func (f *flow) setOp(kind sql.SetKind, columns []sql.Column, inputs ...sql.Relation) shape {
	rows := shape{hash: fmt.Sprint("set", kind)}
	branches := make([][]sql.Expr, len(columns))
	for n, input := range inputs {
		rows = combine(rows, f.scan(input.Scan))
		all := make([]sql.Expr, len(input.Cols))
		for i, c := range input.Cols {
			all[i] = c.Read()
			if n == 0 || kind != sql.ExceptAll && kind != sql.ExceptDistinct {
				branches[i] = append(branches[i], c.Read())
			}
		}
		if kind != sql.UnionAll {
			rows = f.restrict("compare", rows, all...)
		}
	}
	for i, c := range columns {
		f.columns[c.ID] = f.derive(branches[i]...)
	}
	return rows
}

// opaque takes each new column of a construct that it cannot see into to be computed from all of its inputs.
func (f *flow) opaque(s *sql.OpaqueScan) shape {
	rows := shape{hash: s.What}
	var all []sql.Expr
	for _, input := range s.Inputs {
		rows = combine(rows, f.scan(input))
		for _, c := range input.Columns() {
			all = append(all, c.Read())
		}
	}
	d := f.derive(all...).labelled(s.What)
	for _, c := range s.Cols {
		if f.columns[c.ID] == nil {
			f.columns[c.ID] = d
		}
	}
	return rows
}

func digest(parts ...string) string {
	var text []byte
	for _, part := range parts {
		text = fmt.Appendf(text, "%d:%s", len(part), part)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}
