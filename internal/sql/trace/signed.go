package trace

import (
	"slices"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// Change is how a table has changed since a result was last right.
type Change struct {
	// After is the version that it had then.
	After int64
	// Grew promises that it has lost no row since.
	Grew bool
}

// Changes describes the tables that a run reads.
type Changes struct {
	// Tables has an entry for each that may have changed.
	Tables map[table.Name]Change
	// Rows holds their sizes, where those are known. It bears only on speed.
	Rows map[table.Name]int64
	// Hopeful allows a cheaper query that fails if the changes turn out to need more.
	Hopeful bool
}

func (c Changes) affect(n sql.Node) bool {
	return slices.ContainsFunc(tableScans(n), func(s *sql.TableScan) bool {
		_, changed := c.Tables[s.Name]
		return changed
	})
}

// largest returns the size of the largest table that a scan reads.
func (c Changes) largest(s sql.Scan) (rows int64) {
	for _, scan := range tableScans(s) {
		rows = max(rows, c.Rows[scan.Name])
	}
	return rows
}

// onlyAdd reports whether s loses no row, and every row of its delta, whatever its weight, is one that it has now.
func (c Changes) onlyAdd(s sql.Scan) bool {
	return !sql.Contains(s, func(n sql.Node) bool {
		switch n := n.(type) {
		case *sql.TableScan:
			change, changed := c.Tables[n.Name]
			return changed && !change.Grew
		case *sql.Join:
			return n.Kind == sql.LeftJoin && c.affect(n.Right) || n.Kind == sql.RightJoin && c.affect(n.Left)
		case *sql.Subquery:
			return c.affect(n)
		}
		return false
	})
}

// passesSigns reports whether the change in a scan follows from the signed rows of what it reads.
func passesSigns(scan sql.Scan) bool {
	switch s := scan.(type) {
	case *sql.Filter:
		return every(sql.Conjuncts(s.Where), func(condition sql.Expr) bool {
			_, ok := asSemiJoin(s.Input, condition)
			return ok || !readsTable(condition)
		})
	case *sql.Join:
		if _, ok := asOuterJoin(s); !ok && s.Kind != sql.InnerJoin {
			return false
		}
	case *sql.SetOp:
		return s.Kind == sql.UnionAll
	case *sql.TableScan, *sql.Project, *sql.Unnest, *sql.Sort:
	default:
		return !readsTable(scan)
	}
	return !slices.ContainsFunc(ownExprs(scan), func(e sql.Expr) bool { return readsTable(e) })
}

// linear reports whether passesSigns holds for a scan and all below it.
func linear(s sql.Scan) bool {
	return !readsTable(s) || passesSigns(s) && every(signedInputs(s), linear)
}

// signedInputs lists the inputs of a scan that passesSigns, with those of its subqueries.
func signedInputs(s sql.Scan) []sql.Scan {
	scans := inputs(s)
	if f, ok := s.(*sql.Filter); ok {
		for _, condition := range sql.Conjuncts(f.Where) {
			if semi, ok := asSemiJoin(f.Input, condition); ok {
				scans = append(scans, semi.source)
			}
		}
	}
	return scans
}

// differ builds the signed rows that changes add to a linear scan. It reads the tables as they are now, and has one as
// it was by taking its changes away again.
type differ struct {
	*narrower
	changes Changes
}

// delta returns parts that add up to the scan's present rows less its former ones. Each has the scan's columns.
func (d differ) delta(scan sql.Scan) (parts []weighted) {
	if d.overgrown || !d.changes.affect(scan) {
		return nil
	}
	switch s := scan.(type) {
	case *sql.TableScan:
		return []weighted{d.feed(s)}
	case *sql.Sort:
		return d.delta(s.Input)
	case *sql.SetOp:
		for _, input := range s.Inputs {
			for _, part := range d.delta(input.Scan) {
				parts = append(parts, asUnion(s, input, part))
			}
		}
		return parts
	case *sql.Join:
		if outer, ok := asOuterJoin(s); ok {
			return d.outerDelta(outer)
		}
		return d.innerDelta(s)
	case *sql.Filter:
		if semi, ok := d.changedSemiJoin(s); ok {
			return d.semiDelta(semi)
		}
	}
	return sql.Each(d.delta(inputs(scan)[0]), func(part weighted) weighted { return part.under(scan) })
}

// former returns the scan's rows as they were before the changes.
func (d differ) former(scan sql.Scan) weighted {
	if d.overgrown || !d.changes.affect(scan) {
		return weighted{scan: scan}
	}
	switch s := scan.(type) {
	case *sql.TableScan:
		return d.undone(s)
	case *sql.SetOp:
		return d.merge(sql.Each(s.Inputs, func(input sql.Relation) weighted { return asUnion(s, input, d.former(input.Scan)) }), s.Cols)
	case *sql.Join:
		if outer, ok := asOuterJoin(s); ok {
			return d.outerFormer(outer, d.former(outer.kept))
		}
		return joinWeighted(sql.InnerJoin, d.former(s.Left), d.former(s.Right), s.On)
	case *sql.Filter:
		if _, ok := d.changedSemiJoin(s); ok {
			return d.undone(s)
		}
	}
	return d.former(inputs(scan)[0]).under(scan)
}

// undone is former for any scan, at the price of reading its tables again for each of their changes.
func (d differ) undone(s sql.Scan) weighted {
	return d.merge(append([]weighted{{scan: s}}, sql.Each(d.delta(s), weighted.negated)...), s.Columns())
}

// feed leaves out the changes that cancel in the scan's columns, so a row that came and went is never computed.
func (d differ) feed(s *sql.TableScan) weighted {
	change := d.changes.Tables[s.Name]
	rows := feedRows(s.Name, s.Schema, change.After)
	if change.Grew {
		return weighted{rename(rows, s.Cols), reads(rows.Cols[len(s.Cols):])}
	}
	return net(rows, s.Cols)
}

func asUnion(s *sql.SetOp, input sql.Relation, rows weighted) weighted {
	return weighted{rename(sql.Relation{Scan: rows.scan, Cols: input.Cols}, s.Cols), rows.factors}
}

// innerDelta joins one side's changes to the other as it is, and the other's to the first as it was.
// The smaller side is the one that is taken back.
func (d differ) innerDelta(j *sql.Join) (parts []weighted) {
	large, small := j.Left, j.Right
	if d.changes.largest(small) > d.changes.largest(large) {
		large, small = small, large
	}
	for _, part := range d.delta(small) {
		parts = append(parts, joinWeighted(sql.InnerJoin, weighted{scan: large}, part.matching(j.On), j.On))
	}
	if changed := d.delta(large); len(changed) > 0 {
		former := d.former(small)
		for _, part := range changed {
			parts = append(parts, joinWeighted(sql.InnerJoin, former, part.matching(j.On), j.On))
		}
	}
	return parts
}
