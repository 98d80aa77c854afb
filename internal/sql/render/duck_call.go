package render

import (
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/builtin"
	"example.com/sluice/internal/table"
)

var (
	int64Type   = table.Of(table.KindInt64)
	float64Type = table.Of(table.KindFloat64)
	stringType  = table.Of(table.KindString)
)

// call spells a function in DuckDB's own terms where those are faithful, and else as a callback,
// which alone can be SAFE.
func (d duck) call(c *sql.Call) string {
	if sql.IsClock(c.Name) {
		return d.clock(c)
	}
	c = asTimestampAdd(c)
	beside := d.lambdas
	d.lambdas = 0
	defer func() { d.lambdas = max(d.lambdas, beside) }()
	if floatOperator(c) != "" && !foldable(c) {
		return d.floatArithmetic(c)
	}
	if errorHandlers[c.Name] != "" && !d.trying {
		d.trying = true
		defer func() { d.trying = false }()
	}
	args := sql.Each(c.Args, d.expr)
	for _, spell := range []func(*sql.Call, []string) (string, bool){d.comparison, d.container, d.control} {
		if text, ok := spell(c, args); ok {
			return text
		}
	}
	s, template := signature(c), d.native(c)
	if _, ok := builtin.Lookup(s); ok && (c.Safe || foldable(c)) {
		template = ""
	}
	return d.apply(template, s, args)
}

func signature(c *sql.Call) builtin.Signature {
	return builtin.Signature{Name: c.Name, Args: sql.Each(c.Args, argumentType), Result: c.Type, Safe: c.Safe}
}

// foldable reports whether DuckDB computes e once, as it plans. A template's CASE would then fail
// even in a branch that no row takes, and a callback costs nothing.
func foldable(e sql.Node) bool {
	switch e.(type) {
	case *sql.ColumnRef, *sql.Subquery:
		return false
	}
	return !slices.ContainsFunc(sql.Children(e), func(child sql.Node) bool { return !foldable(child) })
}

func argumentType(e sql.Expr) table.Type {
	if _, ok := e.(*sql.Keyword); ok {
		return stringType
	}
	return e.ResultType()
}

// apply fills a template, in which $? is the callback. An empty template is the callback alone.
func (d duck) apply(template string, s builtin.Signature, args []string) string {
	repeats := strings.Count(template, "$") > len(args)
	switch {
	case template == "", repeats && !repeatable(args...):
		return d.callback(s, args...)
	case strings.Contains(template, "$?"):
		return fill(template, append(slices.Clip(args), d.callback(s, args...))...)
	}
	return fill(template, args...)
}

// unless returns a template that leaves the hard cases to the callback.
func unless(hard, template string) string {
	return "CASE WHEN " + hard + " THEN $? ELSE " + template + " END"
}

// callback spells a call of package builtin.
func (d duck) callback(s builtin.Signature, args ...string) string {
	if _, ok := builtin.Lookup(s); !ok || callbackName(s.Result) == "" {
		return d.refuse(strings.ToUpper(strings.TrimPrefix(s.Name, "$")))
	}
	return callOf(s, args...)
}

// callOf passes the arguments in a struct. DuckDB takes it that a callback cannot fail, and given a bare column would run it
// on the whole dictionary of a block or a join, with the values of rows that are deleted or left out.
func callOf(s builtin.Signature, args ...string) string {
	return callbackName(s.Result) + "(row(" + duckString(s.Encode()) + clause(", ", args) + "))"
}

// raise spells a failure of any type. DuckDB's own error() is volatile, which would hold back its optimizer.
func raise(t table.Type, message string) string { return raiseUnless(false, t, message) }

// raiseUnless is raise, or if safe, a NULL for which the message is still computed.
func raiseUnless(safe bool, t table.Type, message string) string {
	s := builtin.Signature{Name: builtin.Raise, Args: []table.Type{stringType}, Result: int64Type, Safe: safe}
	return fill("[$1][$2]", DuckDBLiteral(t, table.Null), callOf(s, message))
}

func (d duck) clock(c *sql.Call) string {
	now := "make_timestamp(epoch_us(now()))"
	if !d.query.Tick.IsZero() {
		now = d.expr(instant(d.query.Tick))
	}
	if c.Type.Kind == table.KindTimestamp {
		return now
	}
	if len(c.Args) == 0 {
		return "CAST(" + now + " AS " + DuckDBType(c.Type) + ")"
	}
	s := builtin.Signature{Name: strings.TrimPrefix(c.Name, "current_"), Args: []table.Type{table.Of(table.KindTimestamp), stringType}, Result: c.Type, Safe: c.Safe}
	return d.callback(s, now, d.expr(c.Args[0]))
}

// control spells the functions that decide what is computed, and what becomes of errors.
func (d duck) control(c *sql.Call, args []string) (string, bool) {
	switch c.Name {
	case "error":
		if callbackName(c.Type) != "" { // DuckDB can see that raise gives only NULL, and need not compute it to test for that
			s := builtin.Signature{Name: builtin.Raise, Args: []table.Type{stringType}, Result: c.Type, Safe: c.Safe}
			return d.callback(s, args[0]), true
		}
		return raiseUnless(c.Safe, c.Type, args[0]), true
	case "iferror", "iserror", "nulliferror":
		if holdsSubquery(args[0]) {
			return d.refuse(strings.ToUpper(c.Name) + " of a subquery"), true
		}
		if volatile(c.Args[0]) {
			return d.refuse(strings.ToUpper(c.Name) + " of RAND or GENERATE_UUID"), true
		}
		// The list tells an error from NULL. The lambda stops DuckDB from computing a repeated part outside TRY.
		args[0] = fill("list_transform([0], lambda $1: TRY([$2]))[1]", d.fresh(), args[0])
		return fill(errorHandlers[c.Name], args...), true
	case sumCheck:
		return checkedSum(c.Type, args[0]), true
	case "$like_any", "$like_all", "$not_like_any", "$not_like_all":
		s := builtin.Signature{Name: c.Name + "_array", Args: []table.Type{argumentType(c.Args[0]), table.ArrayOf(argumentType(c.Args[0]))}, Result: c.Type}
		return d.callback(s, args[0], "["+strings.Join(args[1:], ", ")+"]"), true
	}
	return sharedCall(c.Name, args)
}

var errorHandlers = map[string]string{"iferror": "(COALESCE($1, [$2]))[1]", "iserror": "($1 IS NULL)", "nulliferror": "$1[1]"}
