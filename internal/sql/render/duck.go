package render

import (
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/builtin"
	"example.com/sluice/internal/table"
)

// duck spells a tree for DuckDB. Every expression has exactly the type that DuckDBType gives.
type duck struct{ *writer }

func (duck) ident(name string) string { return DuckDBIdent(name) }

func (d duck) bound(q *sql.Query) (string, error) { return duckStatement(q, d.resolve, unchanged) }

func (d duck) refuse(what string) string { return d.fail(builtin.Unsupported(what)) }

func (d duck) values(s *sql.ValuesScan) string {
	names := sql.Each(s.Cols, d.name)
	if len(s.Rows) == 0 || len(s.Cols) == 0 {
		nulls := sql.Each(s.Cols, func(c sql.Column) string { return DuckDBLiteral(c.Type, table.Null) })
		return "SELECT " + d.aliased(nulls, names) + " FROM range(" + itoa(len(s.Rows)) + ")"
	}
	return "SELECT * FROM (VALUES " + list(s.Rows, func(row table.Row) string {
		values := make([]string, len(row))
		for i, v := range row {
			values[i] = DuckDBLiteral(s.Cols[i].Type, v)
		}
		return "(" + strings.Join(values, ", ") + ")"
	}) + ") AS v(" + strings.Join(names, ", ") + ")"
}

// unnest uses DuckDB's unnest in a select list where it can, which is much faster than a lateral join.
func (d duck) unnest(s *sql.Unnest) rows {
	in := d.scan(s.Input)
	array, offset := d.define(&in, d.expr(s.Array)), d.fresh()
	if s.Offset != nil {
		offset = d.name(*s.Offset)
	}
	elements := array
	if s.Outer && s.On == nil {
		elements = fill("CASE WHEN len($1) > 0 THEN $1 ELSE [NULL] END", array)
	}
	items := fill("unnest($1) AS $2, unnest(range(len($3))) AS $4", elements, d.name(s.Element), array, offset)
	if s.Outer && s.On != nil {
		return in.joining("LEFT JOIN LATERAL", subquery("SELECT "+items).where(d.expr(s.On)), " ON TRUE")
	}
	if atMostOneRow(s.Input) || in.order != nil {
		in.order = append(slices.Clip(in.order), offset)
	}
	in.from = "(" + in.selecting("* EXCLUDE ("+array+"), "+items) + ")"
	if s.On != nil {
		return in.where(d.expr(s.On))
	}
	return in
}

func (d duck) filter(s *sql.Filter) rows {
	in := d.scan(s.Input)
	var conditions []string
	for _, e := range sql.Conjuncts(s.Where) {
		if sub, ok := e.(*sql.Subquery); ok && isSearch(sub) {
			found, _ := d.searches(sub) // a filter need not tell NULL from FALSE
			conditions = append(conditions, found)
		} else {
			conditions = append(conditions, d.expr(e))
		}
	}
	return in.where(strings.Join(conditions, " AND "))
}

// maxIterations is BigQuery's limit on a recursive WITH query.
const maxIterations = 500

// recursion counts the iterations in a column of its own, so that a query that would never end fails.
func (d duck) recursion(name, base, step string) string {
	tooDeep := raise(int64Type, duckString("a recursive WITH query has reached the limit of "+itoa(maxIterations)+" iterations"))
	return fill("SELECT *, 0::BIGINT AS depth FROM ($1) UNION ALL "+
		"SELECT * REPLACE (CASE WHEN depth > $4 THEN $5 ELSE depth END AS depth) FROM ($2), (SELECT max(depth) + 1 AS depth FROM $3)",
		base, step, name, itoa(maxIterations), tooDeep)
}

func (d duck) expr(expr sql.Expr) string {
	if d.negativeZero(expr) {
		return unmergedZero
	}
	switch e := expr.(type) {
	case *sql.Const:
		return DuckDBLiteral(e.Type, e.Value)
	case *sql.Param:
		return d.expr(d.param(e))
	case *sql.ColumnRef:
		return d.name(e.Column)
	case *sql.Keyword:
		return DuckDBLiteral(stringType, keywordValue(e))
	case *sql.Call:
		return d.call(e)
	case *sql.Cast:
		return d.cast(e)
	case *sql.MakeStruct:
		return duckStruct(sql.Each(e.Fields, d.expr))
	case *sql.Field:
		return field(d.expr(e.Expr), e.Index)
	case *sql.Subquery:
		return d.subquery(e)
	default:
		return d.refuse(expr.(*sql.OpaqueExpr).What)
	}
}

func field(value string, i int) string { return "(" + value + ")." + fieldName(i) }

// isSearch reports an IN that DuckDB's own would get wrong, and that is spelt as a correlated subquery.
func isSearch(e *sql.Subquery) bool {
	return e.Kind == sql.InSubquery && !comparesPlainly(e.Column.Type)
}

func (d duck) subquery(e *sql.Subquery) string {
	if isSearch(e) {
		found, unknown := d.searches(e)
		return fill("CASE WHEN $1 THEN TRUE WHEN $2 THEN NULL ELSE FALSE END", found, unknown)
	}
	in := d.scan(e.Scan)
	switch e.Kind {
	case sql.ExistsSubquery:
		return "EXISTS(" + in.selecting("1") + ")"
	case sql.ArraySubquery:
		return "COALESCE((" + in.selecting("list("+d.name(e.Column)+clause(" ORDER BY ", in.order)+")") + "), " + duckArray(e.ResultType(), nil) + ")"
	case sql.InSubquery:
		return "(" + d.expr(e.In) + " IN (" + in.selecting(d.name(e.Column)) + "))"
	default:
		return "(" + in.selecting(d.name(e.Column)) + ")"
	}
}

// searches spells IN as two tests: whether a row equals the value, and whether one may do so but for NULLs.
func (d duck) searches(e *sql.Subquery) (found, unknown string) {
	in, equal := d.scan(e.Scan), d.equal(e.Column.Type, d.expr(e.In), d.name(e.Column))
	return "EXISTS(" + in.where(equal).selecting("1") + ")", "EXISTS(" + in.where(equal+" IS NULL").selecting("1") + ")"
}

// storable gives a value as BigQuery would return or store it.
func storable(t table.Type, value string) string {
	switch {
	case !holdsArray(t):
		return value
	case t.Kind == table.KindStruct:
		return mapFields(t, t, value, func(i int, v string) string { return storable(t.Fields[i].Type, v) })
	}
	elements := value
	if holdsArray(*t.Elem) {
		element := "e" + itoa(len(value)) // it may hide the variable of a lambda around it, which its body never reads
		elements = fill("list_transform($1, lambda $2: $3)", value, element, storable(*t.Elem, element))
	}
	return fill("CASE WHEN list_count($1) < len($1) THEN $2 ELSE COALESCE($3, []) END",
		value, raise(t, "'an array in a result cannot have a NULL element'"), elements)
}

func holdsArray(t table.Type) bool {
	return t.Kind == table.KindArray || slices.ContainsFunc(t.Fields, func(f table.Column) bool { return holdsArray(f.Type) })
}

// mapFields spells a struct of type to, made of the fields of one of type from.
func mapFields(from, to table.Type, value string, convert func(i int, field string) string) string {
	fields := make([]string, len(from.Fields))
	for i := range fields {
		fields[i] = convert(i, field(value, i))
	}
	return fill("CASE WHEN $1 IS NULL THEN $2 ELSE $3 END", value, DuckDBLiteral(to, table.Null), duckStruct(fields))
}
