package sqltest

import (
	"fmt"
	"strings"
)

// linear nests up to depth operators that signed rows pass.
func (d *draft) linear(depth int) relation {
	if depth == 0 {
		return d.leaf()
	}
	l := d.linear(depth - 1)
	if d.chance(25) {
		return oneOf(d.Generator, d.filter, d.project, d.unnest)(l)
	}
	r := d.linear(d.rand.IntN(depth))
	on := oneOf(d.Generator, "l.a = r.a", "l.b = r.a", "l.a = r.b AND r.v > 2", "l.s = r.s AND l.b = r.b", "MOD(l.a, 3) = r.b AND l.v < 7")
	inner := ""
	if d.chance(25) {
		inner = fmt.Sprintf(" AND (%s AND %s OR %s AND %s)", d.predicate("l."), d.predicate("r."), d.predicate("r."), d.predicate("l."))
	}
	return relation{}.as(oneOf(d.Generator,
		"SELECT l.a, r.b, l.s, r.t, l.v + r.v AS v FROM %s l JOIN %s r ON %s"+inner,
		"SELECT r.a, l.b, r.s, l.t, l.v FROM %s l, %s r WHERE %s AND l.t <= r.t",
		"SELECT l.a, r.b, l.s, l.t, IFNULL(r.v, 1) AS v FROM %s l LEFT JOIN %s r ON %s",
		"SELECT l.a, r.b, r.s, l.t, r.v FROM %[2]s r RIGHT JOIN %[1]s l ON %[3]s",
		"SELECT * FROM %s l WHERE EXISTS (SELECT 1 FROM %s r WHERE %s)",
		"SELECT * FROM %s l WHERE NOT EXISTS (SELECT 1 FROM %s r WHERE %s)",
		"SELECT * FROM %s l WHERE l.a IN (SELECT r.b FROM %s r)%.0s",
		"SELECT * FROM %s UNION ALL SELECT * FROM %s%.0s"), l.from, r.from, on)
}

// additive returns an INT64 made of aggregates that can take changes in. Its floats have exact sums in any order.
func (d *draft) additive() string {
	one := func() string {
		return oneOf(d.Generator,
			"SUM(x.v)", "COUNT(*)", "COUNT(x.b)", "COUNTIF(x.v > 4)", "MIN(x.v)", "MAX(x.v)", "COUNT(DISTINCT x.b)", "COUNT(DISTINCT x.s)",
			"COUNT(DISTINCT IF(x.v > 4, x.b, NULL))", "COUNT(DISTINCT CASE WHEN x.v < 3 THEN x.b END) * 10 + COUNT(DISTINCT x.b)",
			"SUM(DISTINCT x.v)", "CAST(10 * AVG(x.v) AS INT64)", "CAST(SUM(x.v / 4) * 4 AS INT64)", "CAST(64 * AVG(x.v / 2) AS INT64)",
			"CAST(SUM(IF(x.v = 3, POW(2, 100), 0)) / POW(2, 100) AS INT64)", "CAST(100 * AVG(x.v * NUMERIC '0.35') AS INT64)",
			"CAST(SUM(CAST(x.v AS BIGNUMERIC)) AS INT64)", "CAST(LOGICAL_AND(x.v > 1) AS INT64)", "CAST(LOGICAL_OR(x.v > 7) AS INT64)")
	}
	if d.chance(6) {
		return "COUNT(DISTINCT x.a) + 3 * COUNT(DISTINCT x.b) + 9 * COUNT(DISTINCT x.s) + 27 * COUNT(DISTINCT x.t) + 81 * COUNT(DISTINCT IF(x.b > 1, x.v, NULL))"
	}
	if d.chance(30) {
		return "IFNULL(" + one() + ", -1) + 20 * " + one()
	}
	return one()
}

func (d *draft) sums(r relation) relation {
	by := oneOf(d.Generator, []string{"a"}, []string{"b"}, []string{"s"}, []string{"b", "s"})
	exprs := map[string]string{"a": "COUNT(x.a)", "b": "SUM(x.b)", "s": "'x'", "t": "CAST(NULL AS TIMESTAMP)", "v": d.additive()}
	if d.chance(50) {
		exprs["s"], exprs["t"] = "MIN(x.s)", "MAX(x.t)"
	}
	for _, column := range by {
		exprs[column] = "x." + column
	}
	having := oneOf(d.Generator, "", "", " HAVING COUNT(*) > 1", " HAVING SUM(x.v) < 12")
	return relation{key: by}.as("SELECT %s FROM %s x GROUP BY x.%s%s", selecting(exprs), r.from, strings.Join(by, ", x."), having)
}

// total is an aggregate with no GROUP BY.
func (d *draft) total(r relation) relation {
	exprs := map[string]string{"a": "COUNT(*)", "b": d.additive(), "s": "MAX(x.s)", "t": "MIN(x.t)", "v": d.additive()}
	having := ""
	if d.windowed {
		having = " HAVING COUNT(*) > 0"
	}
	return relation{key: []string{"a"}}.as("SELECT %s FROM %s x%s", selecting(exprs), r.from, having)
}

func (d *draft) first(r relation) relation {
	order := oneOf(d.Generator, inOrder, " ORDER BY v DESC, a, b, s, t", " ORDER BY MOD(a, 3) DESC NULLS FIRST, t, v, a, b, s")
	return r.as("SELECT * FROM %s%s LIMIT %s", r.from, order, oneOf(d.Generator, "1", "3", "6", "2 OFFSET 2"))
}

func (d *draft) aboveAverage(r relation) relation {
	r.hard = true
	return r.as("SELECT * FROM %s WHERE v >= (SELECT %s FROM %s x)", r.from, oneOf(d.Generator, "AVG(x.v)", "MAX(x.v)", "SUM(x.v) / 8"), d.leaf().from)
}
