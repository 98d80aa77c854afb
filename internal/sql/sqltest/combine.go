package sqltest

import (
	"fmt"
	"slices"
	"strings"
)

// link returns a condition between the rows of l and r. The columns are those that it equates, if that is all it does.
func (d *draft) link(l, r *relation) (condition, left, right string) {
	left, right = d.column(l, "a", "b"), d.column(r, "a", "a", "b")
	if d.chance(15) {
		left, right = d.column(l, "s"), d.column(r, "s")
	}
	condition = fmt.Sprintf("l.%s = r.%s", left, right)
	switch d.rand.IntN(24) {
	case 20, 21:
		ours, theirs := d.compound(l, r)
		return fmt.Sprintf(oneOf(d.Generator, "%s = %s", "%s = %s", "%s IS NOT DISTINCT FROM %s"), ours, theirs), "", ""
	case 22:
		ours, theirs := d.compound(l, r)
		condition += fmt.Sprintf(oneOf(d.Generator, " AND %s != %s", " AND %s IS DISTINCT FROM %s", " AND (%s = %s) IS NULL"), ours, theirs)
	case 0, 1:
		return d.expr("l.", left) + " = r." + right, "", ""
	case 2:
		return d.expr("r.", right) + " = " + d.expr("l.", left), "", ""
	case 3:
		return fmt.Sprintf("l.%s %s r.%s", left, oneOf(d.Generator, "<", "IS NOT DISTINCT FROM"), right), "", ""
	case 4, 5, 6:
		condition += " AND " + d.predicate(oneOf(d.Generator, "l.", "r."))
	case 7, 8:
		condition += " AND " + oneOf(d.Generator, "l.s = r.s", "l.v <= r.v", "l.t < r.t", "l.b = r.b")
	}
	return condition, left, right
}

// compound returns a value of each side for which = is not sameness: a STRUCT that may hold a NULL, or a NaN.
func (d *draft) compound(l, r *relation) (ours, theirs string) {
	const orNaN = "IF(%[1]s = 2, CAST('nan' AS FLOAT64), %[1]s)"
	form := oneOf(d.Generator,
		"(%[1]s, %[2]s)", "(%[1]s, %[2]s)", "STRUCT(%[1]s AS k, %[2]s AS x)", "(%[1]s, (%[2]s, 1))",
		"IF(%[1]s = 0, NULL, (%[1]s, %[2]s))", "("+orNaN+", %[2]s)", orNaN)
	second := oneOf(d.Generator, "b", "s")
	spell := func(qualifier string, of *relation) string {
		return fmt.Sprintf(form, qualifier+d.column(of, "a"), qualifier+d.column(of, second))
	}
	return spell("l.", l), spell("r.", r)
}

func (d *draft) join(l, r relation) relation {
	on, left, right := d.link(&l, &r)
	if d.chance(4) {
		ours, theirs := d.compound(&l, &r)
		on, left, right = fmt.Sprintf("%s IN UNNEST([%s])", ours, theirs), "", ""
	}
	kind := oneOf(d.Generator, "INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL")
	if kind == "FULL" && strings.Contains(on, "IS NOT DISTINCT") { // BigQuery refuses that
		kind = "LEFT"
	}
	joined := relation{hard: l.hard || r.hard}
	lookup := (kind == "INNER" || kind == "LEFT") && slices.Equal(r.key, []string{right})
	if lookup {
		joined.key = l.key
	}
	exprs := map[string]string{}
	for _, column := range columns {
		computed := l.isComputed(column) || r.isComputed(column)
		switch choice := d.rand.IntN(10); {
		case slices.Contains(joined.key, column), choice < 4 && column != "v":
			exprs[column], computed = "l."+column, l.isComputed(column)
		case column == "v":
			exprs[column] = "IFNULL(l.v, 1) + IFNULL(r.v, 2)"
		case choice < 7:
			exprs[column], computed = "r."+column, r.isComputed(column)
		case column == left:
			exprs[column], computed = fmt.Sprintf("COALESCE(l.%s, r.%s)", left, right), l.isComputed(left) || r.isComputed(right)
		default:
			exprs[column] = fmt.Sprintf("COALESCE(r.%[1]s, l.%[1]s)", column)
		}
		if computed {
			joined.computed = append(joined.computed, column)
		}
	}
	where := "TRUE"
	if d.chance(20) {
		where = oneOf(d.Generator, d.predicate("l."), d.predicate("r."), "r.a IS NULL")
	}
	switch {
	case kind == "INNER" && d.chance(30):
		return joined.as("SELECT %s FROM %s l, %s r WHERE %s AND %s", selecting(exprs), l.from, r.from, on, where)
	case left != "" && left == right && d.chance(40):
		exprs[left] = left
		return joined.as("SELECT %s FROM %s l %s JOIN %s r USING (%s) WHERE %s", selecting(exprs), l.from, kind, r.from, left, where)
	}
	return joined.as("SELECT %s FROM %s l %s JOIN %s r ON %s WHERE %s", selecting(exprs), l.from, kind, r.from, on, where)
}

// subquery filters or extends the rows of l by a subquery over r.
func (d *draft) subquery(l, r relation) relation {
	var test string
	switch d.rand.IntN(4) {
	case 3:
		ours, theirs := d.compound(&l, &r)
		test = fmt.Sprintf("%s %s (SELECT %s FROM %s r)", ours, oneOf(d.Generator, "IN", "NOT IN", "NOT IN"), theirs, r.from)
	case 0:
		test = fmt.Sprintf("l.%s %s (SELECT %s FROM %s WHERE %s)",
			d.column(&l, "a", "b"), oneOf(d.Generator, "IN", "IN", "NOT IN"), d.column(&r, "a", "b"), r.from, d.predicate(""))
	case 1:
		on, _, _ := d.link(&l, &r)
		test = fmt.Sprintf("%s (SELECT 1 FROM %s r WHERE %s)", oneOf(d.Generator, "EXISTS", "NOT EXISTS"), r.from, on)
	default:
		on, _, _ := d.link(&l, &r)
		test = fmt.Sprintf("l.v >= (SELECT %s FROM %s r WHERE %s)", oneOf(d.Generator, "COUNT(*)", "MIN(r.v)"), r.from, on)
	}
	l.hard = l.hard || r.hard
	if d.chance(30) {
		value := "CASE " + test + " WHEN TRUE THEN l.v WHEN FALSE THEN 0 ELSE 1 END"
		return l.rewritten("v", true).as("SELECT %s FROM %s l", selecting(map[string]string{"v": value}), l.from)
	}
	return l.as("SELECT * FROM %s l WHERE %s%s", l.from, test, oneOf(d.Generator, "", "", " AND "+d.predicate("l."), " OR l.v = 3"))
}

func (d *draft) combine(l, r relation) relation {
	combined := relation{computed: slices.Concat(l.computed, r.computed), hard: l.hard || r.hard}
	if d.chance(60) {
		tag := oneOf(d.Generator, "s", "'y' AS s")
		return combined.as("SELECT %s FROM %s UNION ALL SELECT a, b, %s, t, v FROM %s", allColumns, l.from, tag, r.from)
	}
	// Rows have to be alike for these operators to do anything.
	const few = "a, MOD(b, 2) AS b, 'x' AS s, TIMESTAMP_TRUNC(t, DAY) AS t, 1 AS v"
	combined.key = []string{"a", "b", "t"}
	return combined.as("SELECT %s FROM %s %s DISTINCT SELECT %[1]s FROM %[4]s", few, l.from, oneOf(d.Generator, "UNION", "INTERSECT", "EXCEPT"), r.from)
}
