package trace

import (
	"slices"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// In an outer join, and under EXISTS or IN, it matters whether a row has any partner. Where partners are found by equal
// keys, that changes only for the keys of changed rows. Counting those keys' present rows tells how, with no state.

// lookup is how the rows that an operator keeps find their partners.
type lookup struct {
	kept sql.Scan
	// source is where the partners come from, and partners adds the conditions on them alone.
	source, partners sql.Scan
	// own and theirs are equal on a row and its partner, and conditions must hold for the row.
	own, theirs, conditions []sql.Expr
}

// newLookup reports false unless the conditions tie the two scans by equalities alone.
func newLookup(kept, source sql.Scan, on []sql.Expr) (lookup, bool) {
	l, p := lookup{kept: kept, source: source}, pair(&sql.Join{Left: kept, Right: source}, nil)
	var local []sql.Expr
	for _, condition := range on {
		equal, isEquality := p.equality(condition)
		switch {
		case p.cols[right].covers(condition):
			local = append(local, condition)
		case readsTable(condition):
			return l, false
		case p.cols[left].covers(condition):
			l.conditions = append(l.conditions, condition)
		case isEquality && plain(equal[left].ResultType()):
			l.own, l.theirs = append(l.own, equal[left]), append(l.theirs, equal[right])
		default:
			return l, false
		}
	}
	l.partners = filter(source, local...)
	return l, len(l.own) > 0
}

// on matches the kept rows with rows that have the partners' keys as their first columns.
func (l lookup) on(keys []sql.Column) sql.Expr {
	conditions := slices.Clone(l.conditions)
	for i, own := range l.own {
		conditions = append(conditions, sql.Predicate(sql.OpEqual, own, keys[i].Read()))
	}
	return and(conditions)
}

// tally has a row for each key of a changed partner. Had and has are 1 if the key had or has any partner, and else 0.
type tally struct {
	scan     sql.Scan
	keys     []sql.Expr
	had, has sql.Expr
}

func (d differ) tally(l lookup, changed []weighted) tally {
	n := len(l.theirs)
	changes := d.spread(changed, append(slices.Clone(l.theirs), number(0))...)
	present := d.project(d.narrow(l.partners, strictly(l.theirs), changes), append(slices.Clone(l.theirs), number(1), number(0))...)
	both := union(changes, present)
	sums := group(both.Scan, reads(both.Cols[:n]), aggregate("sum", both.Cols[n].Read()), aggregate("sum", both.Cols[n+1].Read()))
	now, gained := sums.Cols[n].Read(), sums.Cols[n+1].Read()
	exceeds := func(a, b sql.Expr) sql.Expr { return choose(sql.Predicate(sql.OpGreater, a, b), number(1), number(0)) }
	return tally{scan: sums.Scan, keys: reads(sums.Cols[:n]), had: exceeds(now, gained), has: exceeds(now, number(0))}
}

// weighing gives the keys, then some values, and then a weight, for the keys where that is not zero.
func (d differ) weighing(t tally, weight sql.Expr, values ...sql.Expr) sql.Relation {
	nonzero := filter(t.scan, sql.Predicate(sql.OpNotEqual, weight, number(0)))
	return d.project(nonzero, slices.Concat(t.keys, values, []sql.Expr{weight})...)
}

func minus(a, b sql.Expr) sql.Expr { return call(table.KindInt64, sql.OpSubtract, a, b) }

// semiJoin is a condition of EXISTS, NOT EXISTS or IN.
type semiJoin struct {
	lookup
	condition sql.Expr
	negated   bool
}

func asSemiJoin(input sql.Scan, condition sql.Expr) (semiJoin, bool) {
	semi, test := semiJoin{condition: condition}, condition
	if args, ok := argsOf(condition, sql.OpNot); ok {
		semi.negated, test = true, args[0]
	}
	sub, ok := test.(*sql.Subquery)
	if !ok || !readsTable(sub.Scan) {
		return semi, false
	}
	source := sub.Scan
	var on []sql.Expr
	switch {
	case sub.Kind == sql.InSubquery && !semi.negated: // under NOT, a NULL on either side would matter too
		on = []sql.Expr{sql.Predicate(sql.OpEqual, sub.In, sub.Column.Read())}
	case sub.Kind == sql.ExistsSubquery:
		if f, filtered := source.(*sql.Filter); filtered {
			source, on = f.Input, sql.Conjuncts(f.Where)
		}
	}
	if varies(source) {
		return semi, false
	}
	semi.lookup, ok = newLookup(input, source, on)
	// A subquery among the partners' own conditions would be hidden from those who look at the source.
	return semi, ok && !slices.ContainsFunc(on, func(e sql.Expr) bool { return readsTable(e) })
}

// changedSemiJoin returns one of a filter's conditions whose partners have changed, over the rows that pass the others.
func (d differ) changedSemiJoin(f *sql.Filter) (semiJoin, bool) {
	conditions := sql.Conjuncts(f.Where)
	i := slices.IndexFunc(conditions, func(e sql.Expr) bool { return d.changes.affect(e) })
	if i < 0 {
		return semiJoin{}, false
	}
	condition := conditions[i]
	return asSemiJoin(filter(f.Input, slices.Delete(conditions, i, i+1)...), condition)
}

// semiDelta tests the changed rows against the present partners, and adds the former rows for which the answer changes.
func (d differ) semiDelta(semi semiJoin) (parts []weighted) {
	if changed := d.delta(semi.kept); len(changed) > 0 {
		rows := d.merge(changed, semi.kept.Columns())
		parts = append(parts, weighted{filter(rows.scan, semi.condition), rows.factors})
	}
	changed := d.delta(semi.partners)
	if len(changed) == 0 {
		return parts
	}
	t := d.tally(semi.lookup, changed)
	flip := minus(t.has, t.had)
	if semi.negated {
		flip = minus(t.had, t.has)
	}
	flips := d.weighing(t, flip)
	flipped := weighted{flips.Scan, reads(flips.Cols[len(semi.own):])}
	return append(parts, joinWeighted(sql.InnerJoin, d.former(semi.kept), flipped, semi.on(flips.Cols)))
}

func asOuterJoin(j *sql.Join) (lookup, bool) {
	switch j.Kind {
	case sql.LeftJoin:
		return newLookup(j.Left, j.Right, sql.Conjuncts(j.On))
	case sql.RightJoin:
		return newLookup(j.Right, j.Left, sql.Conjuncts(j.On))
	}
	return lookup{}, false
}

// outerDelta joins the changed rows to their former partners, and the present rows to the changes in their partners.
// The NULLs that stand for no partner are a partner like any other, which comes when the last goes.
func (d differ) outerDelta(l lookup) (parts []weighted) {
	if changed := d.delta(l.kept); len(changed) > 0 {
		parts = append(parts, d.outerFormer(l, d.merge(changed, l.kept.Columns())))
	}
	changed := d.delta(l.partners)
	if len(changed) == 0 {
		return parts
	}
	t := d.tally(l, changed)
	partners, on := d.padded(l, changed, t, minus(t.had, t.has))
	return append(parts, joinWeighted(sql.InnerJoin, weighted{scan: l.kept}, partners, on))
}

// outerFormer joins rows to the partners as they were.
func (d differ) outerFormer(l lookup, rows weighted) weighted {
	changed := d.delta(l.partners)
	if len(changed) == 0 {
		on := slices.Clone(l.conditions)
		for i, own := range l.own {
			on = append(on, sql.Predicate(sql.OpEqual, own, l.theirs[i]))
		}
		return joinWeighted(sql.LeftJoin, rows, weighted{scan: l.partners}, and(on))
	}
	// A row with a changed key finds that change, so the join would not pad it.
	t := d.tally(l, d.partnersOf(l, rows, changed))
	partners, on := d.padded(l, append(sql.Each(changed, weighted.negated), weighted{scan: l.partners}), t, minus(number(1), t.had))
	partners.factors = []sql.Expr{orElse(partners.weight(), number(1))}
	return joinWeighted(sql.LeftJoin, rows, partners, on)
}

// partnersOf keeps the changed partners that have the key of one of the rows, if those are only a feed's.
func (d differ) partnersOf(l lookup, rows weighted, changed []weighted) []weighted {
	if !every(tableScans(rows.scan), func(s *sql.TableScan) bool { return s.Name.Dataset == warehouse.FeedDataset }) {
		return changed
	}
	wanted := d.pick(rows.scan, l.own...)
	return sql.Each(changed, func(part weighted) weighted {
		return weighted{d.semiJoin(part.scan, strictly(l.theirs), wanted), part.factors}
	})
}

// padded returns some partners together with a row of NULLs for each key of the tally, and the condition that joins them.
func (d differ) padded(l lookup, partners []weighted, t tally, weight sql.Expr) (weighted, sql.Expr) {
	cols, n := l.partners.Columns(), len(l.theirs)
	nulls := sql.Each(cols, func(c sql.Column) sql.Expr { return null(c.Type) })
	all := union(d.spread(partners, slices.Concat(l.theirs, reads(cols))...), d.weighing(t, weight, nulls...))
	return weighted{rename(sql.Relation{Scan: all.Scan, Cols: all.Cols[n:]}, cols), reads(all.Cols[n+len(cols):])}, l.on(all.Cols)
}
