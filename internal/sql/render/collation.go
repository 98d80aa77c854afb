package render

import (
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// compareKeys turns each collated comparison into a plain one of keys, which DuckDB can join by.
// It leaves the other collated functions to package builtin.
func compareKeys(root sql.Scan) sql.Scan {
	if !sql.Contains(root, isCollatedCall) {
		return root
	}
	whole := sql.Rewrite(&sql.Subquery{Kind: sql.ExistsSubquery, Scan: root}, func(e sql.Expr) sql.Expr {
		if isCollatedCall(e) {
			useKeys(e.(*sql.Call))
		}
		return e
	})
	return whole.(*sql.Subquery).Scan
}

func isCollatedCall(n sql.Node) bool {
	c, ok := n.(*sql.Call)
	if ok {
		_, ok = sql.CutCollated(c.Name)
	}
	return ok
}

// useKeys changes c, which must be a copy.
func useKeys(c *sql.Call) {
	switch function, _ := sql.CutCollated(c.Name); {
	case function == sql.OpCaseValue:
		c.Name = function
		for i, arg := range c.Args[:len(c.Args)-1] {
			if i == 0 || !isResult(c, i) {
				c.Args[i] = sql.CollationKey(arg)
			}
		}
	case function == sql.OpIn, sharedOperators[function] != "":
		c.Name, c.Args = function, sql.Each(c.Args, sql.CollationKey)
	case listOperators[function] != "":
		patterns := &sql.Call{Name: sql.OpMakeArray, Args: c.Args[1:], Type: table.ArrayOf(stringType)}
		c.Name, c.Args = c.Name+"_array", []sql.Expr{c.Args[0], patterns}
	}
}

// collatedExtreme spells MIN or MAX. Code points decide between spellings that tie: a space sorts before any digit of a key.
func (f fold) collatedExtreme(function string) string {
	key := f.expr(sql.CollationKey(f.Args[0]))
	f.Distinct = false
	return f.of("arg_"+function, f.args[0], "("+key+" || ' ' || "+f.args[0]+")")
}

// withCollatedOperand returns the arguments with a collation on the first, which GoogleSQL then applies to the others.
func withCollatedOperand(args []sql.Expr) []sql.Expr {
	return slices.Concat([]sql.Expr{sql.CollationKey(args[0])}, args[1:])
}

// uncollated stops a result's collation from reaching what reads it.
func (g google) uncollated(t table.Type, value string) string {
	if t.Kind == table.KindString {
		return "COLLATE(" + value + ", '')"
	}
	return value
}

func (g google) collatedCall(function string, c *sql.Call) string {
	text := g.call(&sql.Call{Name: function, Args: withCollatedOperand(c.Args), Type: c.Type, Safe: c.Safe})
	if function != "split" {
		return g.uncollated(c.Type, text)
	}
	parts, part, offset := g.fresh(), g.fresh(), g.fresh()
	return fill("(SELECT IF($2 IS NULL, NULL, ARRAY(SELECT $5 FROM UNNEST($2) AS $3 WITH OFFSET AS $4 ORDER BY $4)) FROM (SELECT $1 AS $2))",
		text, parts, part, offset, g.uncollated(stringType, part))
}

// ordersByCollation reports whether a query is better written from its tree because it groups or sorts under a collation.
// Each group then has the same spelling on both warehouses, and no COLLATE clause is left, only the function.
func ordersByCollation(q *sql.Query) bool {
	if q.Root == nil || !strings.Contains(strings.ToUpper(q.Text), "COLLATE") {
		return false
	}
	return sql.Contains(q.Root, sql.IsCollationKey) && !sql.Contains(q.Root, func(n sql.Node) bool {
		switch n.(type) {
		case *sql.OpaqueExpr, *sql.OpaqueScan:
			return true
		}
		return false
	})
}
