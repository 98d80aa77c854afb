package analyze

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	gsql "github.com/goccy/go-googlesql"

	"example.com/sluice/internal/sql"
)

var joinKinds = map[gsql.ResolvedJoinScanEnums_JoinType]sql.JoinKind{
	gsql.ResolvedJoinScanEnums_JoinTypeInner: sql.InnerJoin, gsql.ResolvedJoinScanEnums_JoinTypeLeft: sql.LeftJoin,
	gsql.ResolvedJoinScanEnums_JoinTypeRight: sql.RightJoin, gsql.ResolvedJoinScanEnums_JoinTypeFull: sql.FullJoin,
}

var setKinds = map[gsql.ResolvedSetOperationScanEnums_SetOperationType]sql.SetKind{
	gsql.ResolvedSetOperationScanEnums_SetOperationTypeUnionAll:          sql.UnionAll,
	gsql.ResolvedSetOperationScanEnums_SetOperationTypeUnionDistinct:     sql.UnionDistinct,
	gsql.ResolvedSetOperationScanEnums_SetOperationTypeIntersectAll:      sql.IntersectAll,
	gsql.ResolvedSetOperationScanEnums_SetOperationTypeIntersectDistinct: sql.IntersectDistinct,
	gsql.ResolvedSetOperationScanEnums_SetOperationTypeExceptAll:         sql.ExceptAll,
	gsql.ResolvedSetOperationScanEnums_SetOperationTypeExceptDistinct:    sql.ExceptDistinct,
}

func (c *copier) scan(node gsql.ResolvedScanNode) sql.Scan {
	switch n := node.(type) {
	case nil, *gsql.ResolvedSingleRowScan:
		return &sql.SingleRow{}
	case *gsql.ResolvedTableScan:
		return c.tableScan(n)
	case *gsql.ResolvedProjectScan:
		return project(c.scan(must(n.InputScan())), sql.Each(must(n.ExprList()), c.computed))
	case *gsql.ResolvedFilterScan:
		return &sql.Filter{Input: c.scan(must(n.InputScan())), Where: c.expr(must(n.FilterExpr()))}
	case *gsql.ResolvedJoinScan:
		return &sql.Join{Kind: joinKinds[must(n.JoinType())], Left: c.scan(must(n.LeftScan())), Right: c.scan(must(n.RightScan())), On: c.expr(must(n.JoinExpr()))}
	case *gsql.ResolvedArrayScan:
		return c.unnest(n)
	case *gsql.ResolvedAggregateScan:
		return c.aggregate(n)
	case *gsql.ResolvedAnalyticScan:
		return c.analytic(n)
	case *gsql.ResolvedSetOperationScan:
		inputs := sql.Each(must(n.InputItemList()), c.relation)
		return collateSet(&sql.SetOp{Kind: setKinds[must(n.OpType())], Inputs: inputs, Cols: c.columnList(n.ColumnList())})
	case *gsql.ResolvedOrderByScan:
		return &sql.Sort{Input: c.scan(must(n.InputScan())), Keys: sql.Each(must(n.OrderByItemList()), c.sortKey)}
	case *gsql.ResolvedLimitOffsetScan:
		return &sql.Limit{Input: c.scan(must(n.InputScan())), Count: c.expr(must(n.Limit())), Offset: c.expr(must(n.Offset()))}
	case *gsql.ResolvedWithScan:
		return &sql.With{CTEs: sql.Each(must(n.WithEntryList()), c.cte), Body: c.scan(must(n.Query()))}
	case *gsql.ResolvedWithRefScan:
		return &sql.WithRef{Name: must(n.WithQueryName()), Cols: c.columnList(n.ColumnList())}
	case *gsql.ResolvedRecursiveScan:
		return &sql.Recursive{
			Base: c.relation(must(n.NonRecursiveTerm())), Step: c.relation(must(n.RecursiveTerm())), Cols: c.columnList(n.ColumnList()),
			Distinct: must(n.OpType()) == gsql.ResolvedRecursiveScanEnums_RecursiveSetOperationTypeUnionDistinct,
		}
	case *gsql.ResolvedRecursiveRefScan:
		return &sql.RecursiveRef{Cols: c.columnList(n.ColumnList())}
	case *gsql.ResolvedPivotScan:
		if anyCollated(c.columnsOf(must(n.InputScan()))) || isCollated(must(n.ForExpr())) {
			return c.opaqueScan(n, "PIVOT with a collation")
		}
		return c.pivot(n)
	case *gsql.ResolvedUnpivotScan:
		return c.unpivot(n)
	default:
		return c.opaqueScan(node, constructName(node))
	}
}

func project(input sql.Scan, computed []sql.Computed) sql.Scan {
	if len(computed) == 0 {
		return input
	}
	return &sql.Project{Input: input, Computed: computed}
}

func (c *copier) tableScan(n *gsql.ResolvedTableScan) sql.Scan {
	at := c.span(n).Start
	i, ok := slices.BinarySearchFunc(c.syntax.mentions, at, func(m mention, at int) int { return cmp.Compare(m.span.Start, at) })
	if !ok {
		check(fmt.Errorf("no table is named at byte %d", at))
	}
	m := c.syntax.mentions[i]
	scan := &sql.TableScan{Ref: c.ref(m), Name: m.name, Schema: c.schemas[m.name], Cols: c.columnList(n.ColumnList())}
	if must(n.ForSystemTimeExpr()) != nil {
		c.expr(must(n.ForSystemTimeExpr())) // for its parameters and clock
		return &sql.OpaqueScan{What: sql.SystemTime, Inputs: []sql.Scan{scan}, Cols: scan.Cols}
	}
	return scan
}

func (c *copier) unnest(n *gsql.ResolvedArrayScan) sql.Scan {
	scan := &sql.Unnest{
		Input: c.scan(must(n.InputScan())), Array: c.expr(must(n.ArrayExprList())[0]), Element: c.columnList(n.ElementColumnList())[0],
		On: c.expr(must(n.JoinExpr())), Outer: must(n.IsOuter()),
	}
	if holder := must(n.ArrayOffsetColumn()); holder != nil {
		scan.Offset = new(c.column(must(holder.Column())))
	}
	return scan
}

func (c *copier) computed(n *gsql.ResolvedComputedColumn) sql.Computed {
	computed := sql.Computed{Column: c.column(must(n.Column())), Expr: c.expr(must(n.Expr()))}
	if !computed.Column.Collated && isCollated(must(n.Expr())) { // the analyzer loses it there
		computed.Expr = refused("a collation in a variable of a WITH expression", computed.Expr)
	}
	return computed
}

func (c *copier) relation(n *gsql.ResolvedSetOperationItem) sql.Relation {
	return sql.Relation{Scan: c.scan(must(n.Scan())), Cols: c.columnList(n.OutputColumnList())}
}

func (c *copier) cte(n *gsql.ResolvedWithEntry) sql.CTE {
	query := must(n.WithSubquery())
	return sql.CTE{Name: must(n.WithQueryName()), Relation: sql.Relation{Scan: c.scan(query), Cols: c.columnsOf(query)}}
}

func (c *copier) columnsOf(n gsql.ResolvedScanNode) []sql.Column {
	return c.columnList(n.(interface {
		ColumnList() ([]*gsql.ResolvedColumn, error)
	}).ColumnList())
}

func (c *copier) sortKey(n *gsql.ResolvedOrderByItem) sql.SortKey {
	key := sql.SortKey{Expr: c.orderedBy(n), Descending: must(n.IsDescending())}
	order := must(n.NullOrder())
	key.NullsLast = order == gsql.ResolvedOrderByItemEnums_NullOrderModeNullsLast ||
		key.Descending && order != gsql.ResolvedOrderByItemEnums_NullOrderModeNullsFirst
	return key
}

var constructNames = map[string]string{
	"SampleScan": sql.TableSample, "MatchRecognizeScan": "MATCH_RECOGNIZE", "TVFScan": "a table function", "AssertScan": "ASSERT",
	"DifferentialPrivacyAggregateScan": "WITH DIFFERENTIAL_PRIVACY", "AggregationThresholdAggregateScan": "WITH AGGREGATION_THRESHOLD",
}

func constructName(node gsql.ResolvedNode) string {
	kind := strings.TrimPrefix(must(node.NodeKindString()), "Resolved")
	return cmp.Or(constructNames[kind], kind)
}

func (c *copier) opaqueScan(node gsql.ResolvedScanNode, what string) sql.Scan {
	scans, exprs := c.parts(node)
	if len(exprs) > 0 {
		computed := sql.Each(exprs, func(e sql.Expr) sql.Computed { return sql.Computed{Column: sql.NewColumn("", e.ResultType()), Expr: e} })
		scans = append(scans, project(&sql.SingleRow{}, computed))
	}
	return &sql.OpaqueScan{What: what, Inputs: scans, Cols: c.columnsOf(node)}
}

// parts copies the nearest scans and expressions below a node that the tree cannot hold.
func (c *copier) parts(node gsql.ResolvedNode) (scans []sql.Scan, exprs []sql.Expr) {
	for _, child := range must(node.GetChildNodes()) {
		switch child := child.(type) {
		case gsql.ResolvedScanNode:
			scans = append(scans, c.scan(child))
		case gsql.ResolvedExprNode:
			exprs = append(exprs, c.expr(child))
		default:
			moreScans, moreExprs := c.parts(child)
			scans, exprs = append(scans, moreScans...), append(exprs, moreExprs...)
		}
	}
	return scans, exprs
}
