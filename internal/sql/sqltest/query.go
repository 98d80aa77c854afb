package sqltest

import (
	"fmt"
	"slices"
	"strings"
)

// draft is a query being written.
type draft struct {
	*Generator
	// leaf gives a relation that reads a table.
	leaf func() relation
	ctes []string
	// named holds the relations in ctes, for further use.
	named []relation
	// windowed says that no rows may come of none, since a window that has had no input is skipped.
	windowed bool
}

// relation nests up to depth operators.
func (d *draft) relation(depth int) relation {
	switch {
	case len(d.named) > 0 && d.chance(20):
		return oneOf(d.Generator, d.named...)
	case depth == 0 || d.chance(10):
		return d.leaf()
	}
	r := d.relation(depth - 1)
	if d.chance(45) {
		r = oneOf(d.Generator, d.join, d.join, d.join, d.subquery, d.subquery, d.combine)(r, d.relation(d.rand.IntN(depth)))
	} else if d.chance(95) {
		r = oneOf(d.Generator, d.filter, d.project, d.group, d.group, d.analytic, d.qualify, d.distinct, d.unnest)(r)
	} else {
		r = d.acrossAllRows(r)
	}
	if d.chance(25) {
		name := fmt.Sprint("c", len(d.ctes))
		d.ctes, r.from = append(d.ctes, name+" AS (SELECT * FROM "+r.from+")"), name
		d.named = append(d.named, r)
	}
	return r
}

// text returns the whole query, given its last SELECT.
func (d *draft) text(last string) string {
	if len(d.ctes) == 0 {
		return last
	}
	return "WITH " + strings.Join(d.ctes, ",\n") + "\n" + last
}

func (d *draft) filter(r relation) relation {
	return r.as("SELECT * FROM %s WHERE %s", r.from, d.predicate(""))
}

func (d *draft) project(r relation) relation {
	column := oneOf(d.Generator, columns...)
	return r.rewritten(column, false).as("SELECT %s FROM %s", selecting(map[string]string{column: d.expr("", column)}), r.from)
}

func (d *draft) distinct(r relation) relation {
	r.key, r.hard = columns, r.hard || !slices.ContainsFunc(columns, func(c string) bool { return !r.isComputed(c) })
	return r.as("SELECT DISTINCT %s FROM %s", selecting(map[string]string{"v": "MOD(v, 2)", "t": "TIMESTAMP_TRUNC(t, DAY)"}), r.from)
}

func (d *draft) unnest(r relation) relation {
	r = r.rewritten("b", r.isComputed("a"))
	r.key = nil
	return r.as("SELECT a, e AS b, s, t, v + o AS v FROM %s x %s", r.from, oneOf(d.Generator,
		"CROSS JOIN UNNEST([a, b]) e WITH OFFSET o", "LEFT JOIN UNNEST(GENERATE_ARRAY(1, MOD(b, 3))) e WITH OFFSET o",
		"LEFT JOIN UNNEST([b, 2]) e WITH OFFSET o ON e > a"))
}

func (d *draft) group(r relation) relation {
	keys := d.someColumns(&r)
	exprs := map[string]string{"v": oneOf(d.Generator,
		"SUM(x.v)", "COUNT(*)", "COUNT(DISTINCT x.b)", "COUNTIF(x.v > 4)", "MAX(x.v)", "CAST(10 * AVG(x.v) AS INT64)",
		"LENGTH(STRING_AGG(x.s, ',' ORDER BY x.s))", "ARRAY_AGG(IFNULL(x.v, 0) ORDER BY x.t, x.v LIMIT 1)[OFFSET(0)]")}
	var by []string
	computed := []string{"v"}
	for i, column := range columns[:4] {
		switch exprs[column] = "x." + column; {
		case !slices.Contains(keys, column):
			exprs[column], computed = oneOf(d.Generator, "MIN", "MAX")+"(x."+column+")", append(computed, column)
			continue
		case d.chance(25):
			exprs[column] = d.expr("x.", column)
		}
		if by = append(by, fmt.Sprint(i+1)); r.isComputed(column) {
			computed = append(computed, column)
		}
	}
	r.key, r.computed = keys, computed
	having := oneOf(d.Generator, "", "", "", " HAVING COUNT(*) > 1", " HAVING SUM(x.v) < 12")
	return r.as("SELECT %s FROM %s x GROUP BY %s%s", selecting(exprs), r.from, strings.Join(by, ", "), having)
}

func (d *draft) partition(r *relation) string {
	keys := d.someColumns(r)
	if d.chance(20) {
		keys[0] = d.expr("", keys[0])
	}
	return "PARTITION BY " + strings.Join(keys, ", ")
}

// inOrder ties only equal rows, so that it does not matter which of them comes first.
const inOrder = " ORDER BY t, v, a, b, s"

func (d *draft) analytic(r relation) relation {
	over := func() string {
		return fmt.Sprintf(oneOf(d.Generator, "SUM(v) OVER (%s)", "COUNT(*) OVER (%s ORDER BY t)", "RANK() OVER (%s ORDER BY v)",
			"MAX(v) OVER (%s ORDER BY b RANGE BETWEEN 1 PRECEDING AND CURRENT ROW)"), d.partition(&r))
	}
	value := over()
	switch {
	case d.chance(25):
		value += " + " + over()
	case d.chance(30):
		value = "LAG(v) OVER (" + d.partition(&r) + inOrder + ")"
	}
	return r.rewritten("v", true).as("SELECT %s FROM %s", selecting(map[string]string{"v": value}), r.from)
}

func (d *draft) qualify(r relation) relation {
	keys := d.someColumns(&r)
	if r.key == nil || d.chance(50) {
		r.key = keys
	}
	return r.as("SELECT * FROM %s QUALIFY ROW_NUMBER() OVER (PARTITION BY %s%s DESC) = 1", r.from, strings.Join(keys, ", "), inOrder)
}

// acrossAllRows applies an operator in which any row can affect any other.
func (d *draft) acrossAllRows(r relation) relation {
	r = r.rewritten("v", true)
	r.hard = true
	if d.chance(40) {
		r = oneOf(d.Generator, d.total, d.first, d.aboveAverage)(r)
		r.computed, r.hard = columns, true
		return r
	}
	form := oneOf(d.Generator,
		"SELECT * FROM %s"+inOrder+" LIMIT 4",
		"SELECT a, b, s, t, SUM(v) OVER () AS v FROM %s",
		"SELECT a, b, s, t, v + (SELECT COUNT(*) FROM %[1]s) AS v FROM %[1]s",
		"SELECT a, b, MIN(s) AS s, MAX(t) AS t, SUM(v) AS v FROM %s GROUP BY ROLLUP (a, b)",
		"SELECT a, b, MIN(s) AS s, MAX(t) AS t, SUM(v) AS v FROM %s GROUP BY GROUPING SETS ((a), (a, b))")
	if strings.Contains(form, "GROUP BY") {
		r.key = nil
	}
	return r.as(form, r.from)
}
