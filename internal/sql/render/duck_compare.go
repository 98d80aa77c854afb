package render

import (
	"math"
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// comparesPlainly reports whether DuckDB's = is GoogleSQL's. It takes NaN for the greatest number,
// and NULL in a struct for a value like any other, and errs on intervals whose parts differ in sign.
func comparesPlainly(t table.Type) bool {
	return t.Kind != table.KindFloat64 && t.Kind != table.KindInterval && (t.Kind != table.KindStruct || sql.IsRange(t))
}

func (d duck) equal(t table.Type, a, b string) string {
	if comparesPlainly(t) {
		return "(" + a + " = " + b + ")"
	}
	if t.Kind == table.KindInterval {
		return "(" + intervalLength(a) + " = " + intervalLength(b) + ")"
	}
	return d.share([]string{a, b}, func(v []string) string {
		if t.Kind == table.KindFloat64 {
			return fill("($1 = $2 AND (NOT isnan($1) OR $2 IS NULL))", v...)
		}
		if len(t.Fields) == 0 {
			return fill("($1 = $2)", v...)
		}
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = d.equal(f.Type, field(v[0], i), field(v[1], i))
		}
		return "(" + strings.Join(fields, " AND ") + ")"
	})
}

// comparison spells the comparisons for which DuckDB's own operators will not do.
func (d duck) comparison(c *sql.Call, args []string) (string, bool) {
	if len(args) < 2 {
		return "", false
	}
	t := c.Args[0].ResultType()
	switch c.Name {
	case "nullif":
		return d.share(args, func(v []string) string { return branches("", []string{d.equal(t, v[0], v[1]), "NULL", v[0]}) }), true
	case sql.OpCaseValue:
		return d.caseOf(c.Args[0], args), true
	case sql.OpInArray:
		return d.inArray(c, args), true
	case sql.OpLess, sql.OpLessOrEqual, sql.OpGreater, sql.OpGreaterOrEqual, sql.OpBetween:
		return d.ordering(c, args)
	case sql.OpDistinct, sql.OpNotDistinct:
		return sharedCall(c.Name, sql.Each(args, func(arg string) string { return d.lengths(t, arg) }))
	case sql.OpIn:
		if volatile(c.Args[0]) { // which DuckDB would compute anew for each item
			return d.inList(t, args), true
		}
	}
	if comparesPlainly(t) || t.Kind == table.KindFloat64 && d.numbers(c.Args[1:]...) {
		return "", false
	}
	switch c.Name {
	case sql.OpEqual:
		return d.equal(t, args[0], args[1]), true
	case sql.OpNotEqual:
		return "(NOT " + d.equal(t, args[0], args[1]) + ")", true
	case sql.OpIn:
		return d.inList(t, args), true
	}
	return "", false
}

func (d duck) inList(t table.Type, args []string) string {
	return d.share(args, func(v []string) string {
		return "(" + strings.Join(sql.Each(v[1:], func(item string) string { return d.equal(t, v[0], item) }), " OR ") + ")"
	})
}

// numbers reports whether all the expressions are constants other than NaN.
func (d duck) numbers(floats ...sql.Expr) bool {
	return !slices.ContainsFunc(floats, func(e sql.Expr) bool {
		v, ok := d.constant(e)
		return !ok || math.IsNaN(v.Float64())
	})
}

func (d duck) ordering(c *sql.Call, args []string) (string, bool) {
	t := c.Args[0].ResultType()
	if sql.IsRange(t) {
		args = sql.Each(args, func(r string) string { return d.rangeKey(t, r) })
		return sharedCall(c.Name, args)
	}
	if t.Kind == table.KindInterval {
		return sharedCall(c.Name, sql.Each(args, intervalLength))
	}
	if t.Kind != table.KindFloat64 {
		return "", false
	}
	// DuckDB errs only when the greater side is NaN.
	template, greater := "($1 < $2 AND (NOT isnan($2) OR $1 IS NULL))", c.Args[1]
	switch c.Name {
	case sql.OpLessOrEqual:
		template = "($1 <= $2 AND (NOT isnan($2) OR $1 IS NULL))"
	case sql.OpGreater:
		template, greater = "($1 > $2 AND (NOT isnan($1) OR $2 IS NULL))", c.Args[0]
	case sql.OpGreaterOrEqual:
		template, greater = "($1 >= $2 AND (NOT isnan($1) OR $2 IS NULL))", c.Args[0]
	case sql.OpBetween:
		template, greater = "($1 >= $2 AND (NOT isnan($1) OR $2 IS NULL) AND $1 <= $3 AND (NOT isnan($3) OR $1 IS NULL))", c.Args[0]
	}
	if c.Name != sql.OpBetween && d.numbers(greater) {
		return "", false
	}
	return d.share(args, func(v []string) string { return fill(template, v...) }), true
}

// caseOf spells CASE with a value, which DuckDB would compute anew for each WHEN.
func (d duck) caseOf(subject sql.Expr, args []string) string {
	t := subject.ResultType()
	spell := func(value []string) string {
		arms := slices.Clone(args[1:])
		for i := 0; i+1 < len(arms); i += 2 {
			arms[i] = d.equal(t, value[0], arms[i])
		}
		return branches("", arms)
	}
	switch {
	case !slices.ContainsFunc(args[1:], holdsSubquery): // which no lambda may hold
		return d.share(args[:1], spell)
	case repeatable(args[0]), !volatile(subject) && slices.ContainsFunc(args[1:], holdsLambda): // which could not read a column from a subquery
		return spell(args[:1])
	}
	return fill("(SELECT $1 FROM (SELECT $2 AS subject))", spell([]string{"subject"}), args[0])
}

func (d duck) inArray(c *sql.Call, args []string) string {
	t := c.Args[0].ResultType()
	if array, ok := d.constant(c.Args[1]); ok && len(array.Items()) > 0 && comparesPlainly(t) && !volatile(c.Args[0]) {
		return "(" + args[0] + " IN (" + list(array.Items(), func(v table.Value) string { return DuckDBLiteral(t, v) }) + "))"
	}
	return d.share(args, func(v []string) string {
		element := d.fresh()
		matches := fill("list_transform($1, lambda $2: $3)", v[1], element, d.equal(t, v[0], element))
		return fill("CASE WHEN list_contains($1, TRUE) THEN TRUE WHEN list_count($1) < len($2) THEN NULL ELSE FALSE END", matches, v[1])
	})
}
