package trace

import (
	"slices"

	"example.com/sluice/internal/sql"
)

// matching leaves out the rows that an OR in a join's condition rules out, whatever their partners are.
// If none is left, the other side need not be read.
func (w weighted) matching(on sql.Expr) weighted {
	var tests []sql.Expr
	own := columnsOf(w.scan)
	for _, condition := range sql.Conjuncts(on) {
		if test := impliedByOr(condition, own); test != nil {
			tests = append(tests, test)
		}
	}
	return weighted{filter(w.scan, tests...), w.factors}
}

// impliedByOr returns a test of some columns alone that passes wherever a disjunction does, or nil if there is none.
func impliedByOr(condition sql.Expr, own columnSet) sql.Expr {
	choices, ok := argsOf(condition, sql.OpOr)
	if !ok {
		return nil
	}
	tests := sql.Each(choices, func(choice sql.Expr) sql.Expr {
		return and(keep(sql.Conjuncts(choice), func(e sql.Expr) bool { return isBareTest(e) && own.covers(e) }))
	})
	if slices.Contains(tests, nil) {
		return nil
	}
	return or(tests)
}

// isBareTest reports a comparison of columns and constants, which fails on no row.
func isBareTest(e sql.Expr) bool {
	c, ok := e.(*sql.Call)
	if !ok || !isComparison(c.Name) && !slices.Contains([]string{sql.OpBetween, sql.OpIn, sql.OpIsNull}, c.Name) {
		return false
	}
	return every(c.Args, func(arg sql.Expr) bool {
		switch arg.(type) {
		case *sql.ColumnRef, *sql.Const:
			return true
		}
		return false
	})
}
