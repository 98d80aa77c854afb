package trace

import (
	"slices"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// finder builds a query for the values that expressions have on the rows which changes add to a scan or take from it.
// It needs no table as it was: an old row is either still there or among the changes.
type finder struct {
	*narrower
	origins origins
	changes map[table.Name]*sql.Query
	// refusal says why the changes cannot be traced. Once it is set, what the finder builds is of no use.
	refusal string
	// ways says, for each scan of a changed table, how its rows lead to the values.
	ways []string
	// roundabout says that one of them reads other rows.
	roundabout bool
}

// quest is what a finder looks for in one scan.
type quest struct {
	// terms are the values, in order, and any conditions.
	terms []term
	// via names the nearest step above that has to read present rows, if there is one.
	via string
}

func (q quest) wanted() []sql.Expr { return exprsOf(keep(q.terms, term.isValue)) }

// answeredBy reports whether routed terms include all the values.
func (q quest) answeredBy(routed []term) bool {
	return len(keep(routed, term.isValue)) == len(q.wanted())
}

// instead returns a quest for other values, under the conditions among terms.
func instead(exprs []sql.Expr, terms []term, via string) quest {
	return quest{append(values(exprs...), keep(terms, term.isCondition)...), via}
}

func (f *finder) refuse(why string) sql.Relation {
	if f.refusal == "" {
		f.refusal = why
	}
	return sql.Relation{}
}

func (f *finder) affects(n sql.Node) bool {
	return slices.ContainsFunc(tableScans(n), func(s *sql.TableScan) bool { return f.changes[tableOf(f.from, s)] != nil })
}

// changed returns at least the quest's values on every row that the scan has gained or lost.
// The relation has no scan if no change reaches s.
func (f *finder) changed(s sql.Scan, q quest) sql.Relation {
	if f.refusal != "" || f.overgrown || !f.affects(s) {
		return sql.Relation{}
	}
	switch s := s.(type) {
	case *sql.TableScan:
		return f.changedRows(s, q)
	case *sql.Join:
		return f.changedPairs(s, q)
	case *sql.SetOp:
		var parts []sql.Relation
		for i, terms := range route(s, q.terms) {
			parts = append(parts, f.changed(s.Inputs[i].Scan, quest{terms, q.via}))
		}
		return union(parts...)
	case *sql.Limit:
		return f.refuse("under LIMIT, a row can displace any other")
	case *sql.Filter:
		q.terms = slices.Concat(q.terms, conditions(sql.Conjuncts(s.Where)))
	}

	routed := route(s, q.terms)[0]
	if q.answeredBy(routed) {
		return f.changedInput(s, quest{routed, q.via})
	}
	switch s := s.(type) {
	case *sql.Unnest:
		return f.changedElements(s, q, routed)
	case *sql.Analytic:
		return f.changedPartitions(s, q, routed)
	case *sql.Aggregate:
		return f.changedExtremes(s, q, routed)
	}
	return f.refuse(tooLarge)
}

func (f *finder) changedRows(s *sql.TableScan, q quest) sql.Relation {
	way := "changed rows give their keys"
	if q.via != "" {
		way, f.roundabout = "changed rows find their keys through "+q.via, true
	}
	if columns := describe(q.wanted()...); columns != "" {
		way += ", by " + columns
	}
	if !slices.Contains(f.ways, way) {
		f.ways = append(f.ways, way)
	}
	name := tableOf(f.from, s)
	rows := f.embed(name, s.Schema, s.Cols, f.changes[name])
	return f.pick(filter(rows, sql.Each(exprsOf(keep(q.terms, term.isCondition)), safe)...), q.wanted()...)
}

// changedInput is changed for the only input of s, in which it counts a row as changed also if a subquery of s may now give it another value.
func (f *finder) changedInput(s sql.Scan, q quest) sql.Relation {
	input := inputs(s)[0]
	parts := []sql.Relation{f.changed(input, q)}
	for _, site := range sitesOf(s) {
		if !f.affects(site.rows) {
			continue
		}
		p := pair(site.join(input, site.on...), nil)
		if !slices.ContainsFunc(f.usable(p), p.links) {
			return f.refuse("a subquery reads it with no condition that ties its rows to the outer ones, or with one inside its FROM")
		}
		pairings := []*pairing{p}
		for _, on := range site.unknown() {
			pairings = append(pairings, pair(site.join(input, on...), nil))
		}
		for _, p := range pairings {
			values, rows := f.changedSide(p, right, q, "a subquery")
			parts = append(parts, values, f.throughPartners(p, right, q, rows, nil))
		}
	}
	return union(parts...)
}

// asColumns makes the rows that find gives for some columns readable as those columns. It is nil if there are none.
func asColumns(cols []sql.Column, find func([]sql.Expr) sql.Relation) sql.Scan {
	rows := find(orPlaceholder(cols))
	if rows.Scan == nil {
		return nil
	}
	if !slices.ContainsFunc(cols, func(c sql.Column) bool { return !matchable(c.Type) }) {
		rows = distinct(rows)
	}
	return rename(rows, cols)
}

// orPlaceholder reads the columns, or a constant if there are none, since a query must select something.
func orPlaceholder(cols []sql.Column) []sql.Expr {
	if len(cols) == 0 {
		return []sql.Expr{constant(table.Bool(true))}
	}
	return reads(cols)
}

// changedElements unnests the arrays of the changed rows.
func (f *finder) changedElements(s *sql.Unnest, q quest, routed []term) sql.Relation {
	cols := keep(columnsIn(slices.Concat(q.wanted(), sql.Conjuncts(s.On), []sql.Expr{s.Array})...), columnsOf(s.Input).has)
	rows := asColumns(cols, func(exprs []sql.Expr) sql.Relation { return f.changedInput(s, instead(exprs, routed, q.via)) })
	if rows == nil {
		return sql.Relation{}
	}
	return f.pick(withInputs(sql.Mapper{Expr: safe}.OverScan(s), rows), q.wanted()...)
}

// changedPartitions gives the changed rows, and all others in their partitions.
func (f *finder) changedPartitions(s *sql.Analytic, q quest, routed []term) sql.Relation {
	keys := keep(partitionOf(s), func(e sql.Expr) bool { return f.origins.findable(e) && matchable(e.ResultType()) })
	if len(keys) == 0 {
		return f.refuse(functionName(s.Calls[0].Name) + " has no PARTITION BY that changed rows give, so a row can affect any other")
	}
	const via = "the partitions of a window function"
	partitions := f.changedInput(s, instead(keys, routed, via))
	if partitions.Scan == nil {
		return partitions
	}
	neighbours := f.pick(f.narrow(s.Input, values(keys...), partitions), q.wanted()...)
	return union(f.changedInput(s, instead(q.wanted(), routed, q.via)), neighbours)
}

// changedExtremes finds the old and the new MIN or MAX of the changed groups. Each is either the value
// of a changed row, or the extreme among the values that no changed row has.
func (f *finder) changedExtremes(s *sql.Aggregate, q quest, routed []term) sql.Relation {
	c, ok := soleExtreme(s, q.wanted())
	switch {
	case len(commonKeys(s)) == 0:
		return f.refuse("an aggregate covers all of its rows")
	case !ok:
		return f.refuse("the keys depend on several aggregates of it")
	}
	keys := keyExprs(s.Keys)
	exprs, n := append(slices.Clone(keys), c.Args[0]), len(keys)
	changed := f.changedInput(s, instead(exprs, routed, "the "+functionName(c.Name)+" of their groups"))
	if changed.Scan == nil {
		return changed
	}
	marked := union(
		f.pick(changed.Scan, append(reads(changed.Cols), constant(table.Int64(1)))...),
		f.pick(f.narrow(s.Input, values(keys...), changed), append(exprs, constant(table.Int64(0)))...))
	seen := group(marked.Scan, reads(marked.Cols[:n+1]), aggregate("max", marked.Cols[n+1].Read()))
	unchanged := filter(seen.Scan, sql.Predicate(sql.OpEqual, seen.Cols[n+1].Read(), constant(table.Int64(0))))
	candidates := union(changed, group(unchanged, reads(seen.Cols[:n]), aggregate(c.Name, seen.Cols[n].Read())))
	return f.pick(rename(candidates, append(s.Columns()[:n], c.Column)), q.wanted()...)
}
