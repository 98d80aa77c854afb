package render

import (
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// GoogleSQL computes only the branch of a conditional that a row takes. DuckDB computes every aggregate and
// subquery first, so those in a branch are rewritten to fail only the rows that reach them.

// conditionals compute their first argument, and the others only as that decides.
var conditionals = []string{"if", sql.OpCase, sql.OpCaseValue, "coalesce", "ifnull", "iferror"}

// totalFunctions never fail, as neither do sharedOperators.
var totalFunctions = []string{
	sql.OpAnd, sql.OpOr, sql.OpIn, sql.OpInArray, sql.OpMakeArray, sql.OpCase, sql.OpCaseValue, "if", "nullif", "greatest", "least",
	"$safe_array_at_offset", "$safe_array_at_ordinal", "array_length", "ieee_divide", "is_nan", "is_inf", "rand", "generate_uuid",
	sql.OpCollationKey, "concat", "length", "lower", "upper", "starts_with", "ends_with", "unix_date", "unix_seconds", "unix_millis", "unix_micros",
}

// mayFail reports whether an expression can fail, apart from the queries within it.
func (w *writer) mayFail(e sql.Expr) (found bool) {
	sql.Walk(e, func(n sql.Node) bool {
		if _, isScan := n.(sql.Scan); isScan || found {
			return false
		}
		if !fallible(n) {
			return true
		}
		found = !w.fixed(n.(sql.Expr))
		return false
	})
	return found
}

// fixed reports whether e is a constant that does not fail, or one of the clock, which is taken not to.
func (w *writer) fixed(e sql.Expr) bool {
	_, ok := w.evaluate(e)
	return ok || foldable(e) && sql.Contains(e, func(n sql.Node) bool {
		c, ok := n.(*sql.Call)
		return ok && sql.IsClock(c.Name)
	})
}

// fallible reports whether a call or a cast can itself fail.
func fallible(n sql.Node) bool {
	switch e := n.(type) {
	case *sql.Call:
		return !e.Safe && !strings.HasPrefix(e.Name, "safe_") && sharedOperators[e.Name] == "" && !slices.Contains(totalFunctions, e.Name)
	case *sql.Cast:
		from, to := e.Expr.ResultType().Kind, e.Type.Kind
		widens := (from == table.KindInt64 || from == table.KindNumeric) && to >= table.KindFloat64
		return !e.Safe && (!widens || e.Format != nil)
	}
	return false
}

func isSubquery(n sql.Node) bool {
	_, ok := n.(*sql.Subquery)
	return ok
}

// atMostOneRow reports whether a scan's form alone shows that.
func atMostOneRow(scan sql.Scan) bool {
	switch s := scan.(type) {
	case *sql.SingleRow:
		return true
	case *sql.Aggregate:
		return len(s.Keys) == 0 && len(s.Sets) <= 1
	case *sql.Limit:
		count, ok := s.Count.(*sql.Const)
		return ok && count.Value.Int64() <= 1
	case *sql.Project:
		return atMostOneRow(s.Input)
	case *sql.Filter:
		return atMostOneRow(s.Input)
	}
	return false
}

// addColumn makes e a column of input, and returns what reads it.
func addColumn(input *sql.Scan, e sql.Expr) sql.Expr {
	if _, is := e.(*sql.ColumnRef); is {
		return e
	}
	c := sql.NewColumn("", e.ResultType())
	*input = &sql.Project{Input: *input, Computed: []sql.Computed{{Column: c, Expr: e}}}
	return c.Read()
}

func conditional(test, then, otherwise sql.Expr) sql.Expr {
	return &sql.Call{Name: "if", Args: []sql.Expr{test, then, otherwise}, Type: then.ResultType()}
}

// when gives e where guard holds, and else NULL. A nil guard always holds.
func when(guard, e sql.Expr) sql.Expr {
	if guard == nil {
		return e
	}
	return conditional(guard, e, &sql.Const{Type: e.ResultType()})
}
