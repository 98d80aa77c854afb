package analyze

import (
	"strings"

	gsql "github.com/goccy/go-googlesql"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

var subqueryKinds = map[gsql.ResolvedSubqueryExprEnums_SubqueryType]sql.SubqueryKind{
	gsql.ResolvedSubqueryExprEnums_SubqueryTypeScalar: sql.ScalarSubquery, gsql.ResolvedSubqueryExprEnums_SubqueryTypeArray: sql.ArraySubquery,
	gsql.ResolvedSubqueryExprEnums_SubqueryTypeExists: sql.ExistsSubquery, gsql.ResolvedSubqueryExprEnums_SubqueryTypeIn: sql.InSubquery,
}

// expr gives nil for nil.
func (c *copier) expr(node gsql.ResolvedExprNode) sql.Expr {
	switch n := node.(type) {
	case nil:
		return nil
	case *gsql.ResolvedColumnRef:
		return c.column(must(n.Column())).Read()
	case *gsql.ResolvedGetStructField:
		return &sql.Field{Expr: c.expr(must(n.Expr())), Index: int(must(n.FieldIdx()))}
	}
	resolved := must(node.Type())
	t := copyType(resolved)
	if !contains(t, foreign) {
		return c.typedExpr(node, t)
	}
	if n, ok := node.(*gsql.ResolvedLiteral); ok && must(resolved.IsEnum()) {
		return &sql.Keyword{Name: must(must(n.Value()).DebugString(false))}
	}
	return c.opaqueExpr(node, "the type "+typeName(resolved), t)
}

func (c *copier) typedExpr(node gsql.ResolvedExprNode, t table.Type) sql.Expr {
	switch n := node.(type) {
	case *gsql.ResolvedLiteral:
		return &sql.Const{Type: t, Value: copyValue(must(n.Value()), t)}
	case *gsql.ResolvedParameter:
		name := strings.ToLower(must(n.Name()))
		c.params[name] = t
		return &sql.Param{Name: name, Type: t}
	case *gsql.ResolvedFunctionCall:
		return c.call(n, t)
	case *gsql.ResolvedCast:
		return &sql.Cast{
			Expr: c.expr(must(n.Expr())), Type: t, Safe: must(n.ReturnNullOnError()),
			Format: c.expr(must(n.Format())), Zone: c.expr(must(n.TimeZone())),
		}
	case *gsql.ResolvedMakeStruct:
		return &sql.MakeStruct{Type: t, Fields: sql.Each(must(n.FieldList()), c.expr)}
	case *gsql.ResolvedGetJsonField:
		name := &sql.Const{Type: table.Of(table.KindString), Value: table.String(must(n.FieldName()))}
		return &sql.Call{Name: "$subscript", Args: []sql.Expr{c.expr(must(n.Expr())), name}, Type: t}
	case *gsql.ResolvedSubqueryExpr:
		if kind, ok := subqueryKinds[must(n.SubqueryType())]; ok {
			query := must(n.Subquery())
			subquery := &sql.Subquery{Kind: kind, Scan: c.scan(query), In: c.expr(must(n.InExpr()))}
			if kind != sql.ExistsSubquery {
				subquery.Column = c.columnsOf(query)[0]
			}
			if kind == sql.InSubquery && (subquery.Column.Collated || isCollated(must(n.InExpr()))) {
				collateIn(subquery)
			}
			return subquery
		}
	}
	return c.opaqueExpr(node, constructName(node), t)
}

func (c *copier) opaqueExpr(node gsql.ResolvedNode, what string, t table.Type) sql.Expr {
	scans, args := c.parts(node)
	for _, scan := range scans {
		args = append(args, &sql.Subquery{Kind: sql.ExistsSubquery, Scan: scan})
	}
	return &sql.OpaqueExpr{What: what, Args: args, Type: t}
}

func (c *copier) callParts(n *gsql.ResolvedFunctionCallBase) (name string, args []sql.Expr, safe bool) {
	name = strings.ToLower(must(must(n.Function()).FullName(false)))
	return name, sql.Each(must(n.ArgumentList()), c.expr), must(n.ErrorMode()) == gsql.ResolvedFunctionCallBaseEnums_ErrorModeSafeErrorMode
}

func (c *copier) call(n *gsql.ResolvedFunctionCall, t table.Type) sql.Expr {
	call := &sql.Call{Type: t}
	call.Name, call.Args, call.Safe = c.callParts(n.ResolvedFunctionCallBase)
	if len(call.Args) == 0 && must(n.GenericArgumentListSize()) > 0 {
		return c.opaqueExpr(n, strings.ToUpper(call.Name)+" with a lambda", t)
	}
	if sql.IsClock(call.Name) {
		c.clocks = append(c.clocks, sql.ClockUse{Span: c.syntax.clockSpan(c.span(n), len(call.Args) > 0), Kind: t.Kind, HasZone: len(call.Args) > 0})
	}
	return collateCall(n, call)
}
