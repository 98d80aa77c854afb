package render

import (
	"errors"
	"fmt"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// google spells a tree as GoogleSQL, for a query that has no text.
type google struct{ *writer }

func (google) ident(name string) string { return sql.Ident(name) }

func (g google) bound(q *sql.Query) (string, error) {
	if !g.hoisting {
		return GoogleSQL(q, g.resolve)
	}
	inner := newWriter(q, g.resolve)
	inner.dialect, inner.hoisting, inner.serial = google{inner}, true, g.serial
	text := inner.body(q.Root, unchanged)
	g.serial, g.ctes, g.recursive = inner.serial, append(g.ctes, inner.ctes...), g.recursive || inner.recursive
	return inner.result(text)
}

func (g google) values(s *sql.ValuesScan) string {
	if len(s.Cols) == 0 {
		return "SELECT " + g.fresh() + " FROM UNNEST(GENERATE_ARRAY(1, " + itoa(len(s.Rows)) + ")) AS " + g.prefix + itoa(g.serial)
	}
	row := table.StructOf(sql.Each(s.Cols, func(c sql.Column) table.Column { return table.Column{Name: g.name(c), Type: c.Type} })...)
	return "SELECT " + list(s.Cols, g.name) + " FROM UNNEST(" + sql.TypeName(table.ArrayOf(row)) + "[" + list(s.Rows, func(values table.Row) string {
		fields := make([]string, len(values))
		for i, v := range values {
			fields[i] = sql.Literal(s.Cols[i].Type, v)
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	}) + "])"
}

// unnest names its columns, because * would spread an element that is a struct.
func (g google) unnest(s *sql.Unnest) rows {
	from := "UNNEST(" + g.expr(s.Array) + ") AS " + g.name(s.Element)
	if s.Offset != nil {
		from += " WITH OFFSET AS " + g.name(*s.Offset)
	}
	if _, alone := s.Input.(*sql.SingleRow); !alone || s.Outer || s.On != nil {
		kind, on := pick(s.Outer, "LEFT JOIN", "CROSS JOIN"), ""
		if s.On != nil {
			kind, on = pick(s.Outer, "LEFT JOIN", "JOIN"), " ON "+g.expr(s.On)
		}
		from = g.scan(s.Input).joining(kind, rows{from: from}, on).from
	}
	return subquery(rows{from: from}.selecting(list(s.Columns(), g.name)))
}

func (g google) filter(s *sql.Filter) rows { return g.scan(s.Input).where(g.expr(s.Where)) }

func (google) recursion(_, base, step string) string { return base + " UNION ALL " + step }

func (g google) sortKey(k sql.SortKey) string {
	return sorted(g.expr(k.Expr), k.Descending, k.NullsLast)
}

func (g google) expr(expr sql.Expr) string {
	switch e := expr.(type) {
	case *sql.Const:
		return sql.Literal(e.Type, e.Value)
	case *sql.Param:
		return g.expr(g.param(e))
	case *sql.ColumnRef:
		return g.name(e.Column)
	case *sql.Keyword:
		if day, ok := strings.CutPrefix(e.Name, "WEEK_"); ok {
			return "WEEK(" + day + ")"
		}
		return pick(strings.HasPrefix(e.Name, "ROUND_"), "'"+e.Name+"'", e.Name)
	case *sql.Call:
		return g.call(e)
	case *sql.Cast:
		text := pick(e.Safe, "SAFE_CAST(", "CAST(") + g.expr(e.Expr) + " AS " + sql.TypeName(e.Type)
		if e.Format != nil {
			text += " FORMAT " + g.expr(e.Format)
		}
		if e.Zone != nil {
			text += " AT TIME ZONE " + g.expr(e.Zone)
		}
		return text + ")"
	case *sql.MakeStruct:
		return sql.TypeName(e.Type) + "(" + list(e.Fields, g.expr) + ")"
	case *sql.Field:
		fields := e.Expr.ResultType().Fields
		if name := fields[e.Index].Name; name != "" && fields.Index(name) == e.Index && fields[e.Index+1:].Index(name) < 0 {
			return "(" + g.expr(e.Expr) + ")." + sql.Ident(name)
		}
		return "(" + g.expr(e.Expr) + ")[OFFSET(" + itoa(e.Index) + ")]"
	case *sql.Subquery:
		return g.subquery(e)
	default:
		return g.fail(fmt.Errorf("%s cannot be part of a query that Sluice rewrites: %w", expr.(*sql.OpaqueExpr).What, errors.ErrUnsupported))
	}
}

func (g google) subquery(e *sql.Subquery) string {
	in := g.scan(e.Scan)
	switch e.Kind {
	case sql.ExistsSubquery:
		return "EXISTS(" + in.selecting("1") + ")"
	case sql.ArraySubquery:
		return "ARRAY(" + in.selecting(g.name(e.Column)) + clause(" ORDER BY ", in.order) + ")"
	case sql.InSubquery:
		return "(" + g.expr(e.In) + " IN (" + in.selecting(g.name(e.Column)) + "))"
	default:
		return "(" + in.selecting(g.name(e.Column)) + ")"
	}
}

func (g google) aggregate(c sql.AggregateCall, _ *sql.Aggregate, _ *rows) string {
	return g.aggregateOver(c, "")
}

// aggregateOver spells a call with its OVER clause, which may be empty.
func (g google) aggregateOver(c sql.AggregateCall, over string) string {
	if function, ok := sql.CutCollated(c.Name); ok {
		c.Name, c.Args = function, withCollatedOperand(c.Args)
		return g.uncollated(c.Column.Type, g.aggregateOver(c, over))
	}
	if c.Name == sql.OpCountStar {
		return "COUNT(*)" + over
	}
	args := sql.Each(c.Args, g.expr)
	if strings.HasPrefix(c.Name, "bit_") && len(args) > 1 {
		args[1] = "mode => '" + args[1] + "'"
	}
	text := functionName(c.Name, c.Safe) + "(" + pick(c.Distinct, "DISTINCT ", "") + strings.Join(args, ", ") + nullClauses[c.Nulls]
	if c.Having != nil {
		text += pick(c.HavingMin, " HAVING MIN ", " HAVING MAX ") + g.expr(c.Having)
	}
	text += clause(" ORDER BY ", sql.Each(c.OrderBy, g.sortKey))
	if c.Limit != nil {
		text += " LIMIT " + g.count(c.Limit, "LIMIT")
	}
	return text + ")" + over
}

func (g google) analytic(c sql.AnalyticCall, _ *rows) string {
	if c.Distinct { // which takes no frame, though the analyzer adds one
		c.Window.Frame = nil
	}
	partition, order := sql.Each(c.Window.PartitionBy, g.expr), sql.Each(c.Window.OrderBy, g.sortKey)
	return g.aggregateOver(c.AggregateCall, overClause(partition, order, c.Window.Frame, g.offset))
}

// offset spells that of a frame. Only an INT64 keeps its value as bare digits.
func (g google) offset(e sql.Expr) string {
	if e.ResultType().Kind != table.KindInt64 {
		return g.expr(e)
	}
	return g.count(e, "the offset of a window frame")
}

func functionName(name string, safe bool) string {
	return pick(safe, "SAFE.", "") + strings.ToUpper(name)
}
