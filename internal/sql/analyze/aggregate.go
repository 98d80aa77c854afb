package analyze

import (
	"slices"

	gsql "github.com/goccy/go-googlesql"

	"example.com/sluice/internal/sql"
)

var nullHandlings = map[gsql.ResolvedNonScalarFunctionCallBaseEnums_NullHandlingModifier]sql.NullHandling{
	gsql.ResolvedNonScalarFunctionCallBaseEnums_NullHandlingModifierIgnoreNulls:  sql.IgnoreNulls,
	gsql.ResolvedNonScalarFunctionCallBaseEnums_NullHandlingModifierRespectNulls: sql.RespectNulls,
}

var boundKinds = map[gsql.ResolvedWindowFrameExprEnums_BoundaryType]sql.BoundKind{
	gsql.ResolvedWindowFrameExprEnums_BoundaryTypeUnboundedPreceding: sql.UnboundedPreceding,
	gsql.ResolvedWindowFrameExprEnums_BoundaryTypeOffsetPreceding:    sql.Preceding,
	gsql.ResolvedWindowFrameExprEnums_BoundaryTypeCurrentRow:         sql.CurrentRow,
	gsql.ResolvedWindowFrameExprEnums_BoundaryTypeOffsetFollowing:    sql.Following,
	gsql.ResolvedWindowFrameExprEnums_BoundaryTypeUnboundedFollowing: sql.UnboundedFollowing,
}

func (c *copier) aggregate(n *gsql.ResolvedAggregateScan) sql.Scan {
	var calls []sql.AggregateCall
	for _, computed := range must(n.AggregateList()) {
		call, ok := c.aggregateCall(must(computed.Expr()), c.column(must(computed.Column())))
		if !ok {
			return c.opaqueScan(n, "an aggregate function with WHERE or GROUP BY inside it")
		}
		calls = append(calls, call)
	}
	scan := &sql.Aggregate{Input: c.scan(must(n.InputScan())), Keys: sql.Each(must(n.GroupByList()), c.computed), Calls: calls}
	key := func(ref *gsql.ResolvedColumnRef) int {
		id := c.column(must(ref.Column())).ID
		return slices.IndexFunc(scan.Keys, func(k sql.Computed) bool { return k.Column.ID == id })
	}
	for _, set := range must(n.GroupingSetList()) {
		scan.Sets = append(scan.Sets, groupingSets(set, key)...)
	}
	scan.Groupings = sql.Each(must(n.GroupingCallList()), func(g *gsql.ResolvedGroupingCall) sql.Grouping {
		return sql.Grouping{Column: c.column(must(g.OutputColumn())), Key: key(must(g.GroupByColumn()))}
	})
	return collateGroups(scan)
}

// groupingSets expands ROLLUP, CUBE and their products. The analyzer has limited how many sets that gives.
func groupingSets(node gsql.ResolvedGroupingSetBaseNode, key func(*gsql.ResolvedColumnRef) int) [][]int {
	keys := func(item *gsql.ResolvedGroupingSetMultiColumn) []int { return sql.Each(must(item.ColumnList()), key) }
	sets := [][]int{{}}
	switch n := node.(type) {
	case *gsql.ResolvedGroupingSet:
		sets = crossed(sets, [][]int{sql.Each(must(n.GroupByColumnList()), key)})
	case *gsql.ResolvedRollup:
		for _, item := range must(n.RollupColumnList()) {
			sets = append(crossed(sets[:1], [][]int{keys(item)}), sets...)
		}
	case *gsql.ResolvedCube:
		for _, item := range must(n.CubeColumnList()) {
			sets = crossed(sets, [][]int{keys(item), nil})
		}
	case *gsql.ResolvedGroupingSetList:
		sets = nil
		for _, item := range must(n.ElemList()) {
			sets = append(sets, groupingSets(item, key)...)
		}
	case *gsql.ResolvedGroupingSetProduct:
		for _, item := range must(n.InputList()) {
			sets = crossed(sets, groupingSets(item, key))
		}
	}
	return sets
}

// crossed returns the union of each set on the left with each on the right.
func crossed(left, right [][]int) [][]int {
	var sets [][]int
	for _, l := range left {
		for _, r := range right {
			set := slices.Concat(l, r)
			slices.Sort(set)
			sets = append(sets, slices.Compact(set))
		}
	}
	return sets
}

func (c *copier) nonScalarCall(n *gsql.ResolvedNonScalarFunctionCallBase, column sql.Column) sql.AggregateCall {
	name, args, safe := c.callParts(n.ResolvedFunctionCallBase)
	call := sql.AggregateCall{
		Column: column, Name: name, Args: args, Safe: safe,
		Distinct: must(n.Distinct()), Nulls: nullHandlings[must(n.NullHandlingModifier())],
	}
	for i, arg := range must(n.ArgumentList()) {
		if isCollated(arg) {
			collateAggregate(&call, i)
		}
	}
	return call
}

// aggregateCall reports false for a call that the tree cannot hold.
func (c *copier) aggregateCall(node gsql.ResolvedExprNode, column sql.Column) (sql.AggregateCall, bool) {
	n, ok := node.(*gsql.ResolvedAggregateFunctionCall)
	if !ok || must(n.WhereExpr()) != nil || must(n.GroupByListSize()) > 0 {
		return sql.AggregateCall{}, false
	}
	call := c.nonScalarCall(n.ResolvedNonScalarFunctionCallBase, column)
	call.OrderBy, call.Limit = sql.Each(must(n.OrderByItemList()), c.sortKey), c.expr(must(n.Limit()))
	if having := must(n.HavingModifier()); having != nil {
		call.Having = c.expr(must(having.HavingExpr()))
		if isCollated(must(having.HavingExpr())) {
			call.Having = refused("HAVING MAX or MIN with a collation", call.Having)
		}
		call.HavingMin = must(having.Kind()) == gsql.ResolvedAggregateHavingModifierEnums_HavingModifierKindMin
	}
	if call.Name == "max_by" || call.Name == "min_by" {
		call.Name, call.Args, call.Having, call.HavingMin = "any_value", call.Args[:1], call.Args[1], call.Name == "min_by"
	}
	return call, true
}

func (c *copier) analytic(n *gsql.ResolvedAnalyticScan) sql.Scan {
	var calls []sql.AnalyticCall
	for _, group := range must(n.FunctionGroupList()) {
		var window sql.Window
		if partition := must(group.PartitionBy()); partition != nil {
			window.PartitionBy = sql.Each(must(partition.PartitionByList()), c.compared)
		}
		if order := must(group.OrderBy()); order != nil {
			window.OrderBy = sql.Each(must(order.OrderByItemList()), c.sortKey)
		}
		for _, computed := range must(group.AnalyticFunctionList()) {
			call, ok := must(computed.Expr()).(*gsql.ResolvedAnalyticFunctionCall)
			if !ok || must(call.WhereExpr()) != nil {
				return c.opaqueScan(n, "a window function with WHERE inside it")
			}
			window.Frame = c.frame(must(call.WindowFrame()))
			column := c.column(must(computed.Column()))
			calls = append(calls, sql.AnalyticCall{AggregateCall: c.nonScalarCall(call.ResolvedNonScalarFunctionCallBase, column), Window: window})
		}
	}
	return &sql.Analytic{Input: c.scan(must(n.InputScan())), Calls: calls}
}

func (c *copier) frame(n *gsql.ResolvedWindowFrame) *sql.Frame {
	if n == nil {
		return nil
	}
	bound := func(b *gsql.ResolvedWindowFrameExpr) sql.Bound {
		return sql.Bound{Kind: boundKinds[must(b.BoundaryType())], Offset: c.expr(must(b.Expression()))}
	}
	return &sql.Frame{Rows: must(n.FrameUnit()) == gsql.ResolvedWindowFrameEnums_FrameUnitRows, Start: bound(must(n.StartExpr())), End: bound(must(n.EndExpr()))}
}
