package render

import (
	"slices"

	"example.com/sluice/internal/sql"
)

// adaptSubqueries rewrites what DuckDB would get wrong in the way that it runs a subquery, which is once for
// each distinct set of the outer columns that it reads.
func (w *writer) adaptSubqueries(root sql.Scan) sql.Scan {
	if !sql.Contains(root, isSubquery) {
		return root
	}
	return w.importOuterColumns(tagVolatile(root))
}

// withInput rewrites the expressions that a scan computes for each row of its one input, and lets edit add
// columns to that. It returns any other scan as it is.
func withInput(scan sql.Scan, edit func(input *sql.Scan, e sql.Expr) sql.Expr) sql.Scan {
	switch s := scan.(type) {
	case *sql.Unnest:
		edited := *s
		edited.Array = edit(&edited.Input, s.Array)
		return &edited
	case *sql.Project, *sql.Filter, *sql.Aggregate, *sql.Analytic, *sql.Sort:
		input := sql.Children(s)[0].(sql.Scan)
		edited := sql.Mapper{Expr: func(e sql.Expr) sql.Expr { return edit(&input, e) }}.OverScan(s)
		return sql.Mapper{Scan: func(sql.Scan) sql.Scan { return input }}.OverScan(edited)
	}
	return scan
}

// rewriteScans copies a scan from the bottom up, subqueries included, and passes each copied scan through edit.
func rewriteScans(root sql.Scan, edit func(sql.Scan) sql.Scan) sql.Scan {
	var m sql.Mapper
	m.Expr = func(e sql.Expr) sql.Expr { return m.OverExpr(e) } //nolint:gocritic // a method value would copy m before it is filled in
	m.Scan = func(s sql.Scan) sql.Scan { return edit(m.OverScan(s)) }
	return m.Scan(root)
}

// tagVolatile makes RAND and GENERATE_UUID in a subquery read a column that is unique to the outer row, so that
// no two rows share their values.
func tagVolatile(root sql.Scan) sql.Scan {
	var tag func(input *sql.Scan, e sql.Expr) sql.Expr
	tag = func(input *sql.Scan, e sql.Expr) sql.Expr {
		sub, ok := e.(*sql.Subquery)
		if ok && sub.In != nil && !comparesPlainly(sub.Column.Type) && volatile(sub.In) { // searches would move it inside
			sub = &sql.Subquery{Kind: sub.Kind, Scan: sub.Scan, Column: sub.Column, In: addColumn(input, sub.In)}
			e = sub
		}
		if !ok || !runsForEachRow(sub.Scan) {
			return sql.Mapper{Expr: func(e sql.Expr) sql.Expr { return tag(input, e) }}.OverExpr(e)
		}
		unique := addColumn(input, &sql.Call{Name: "generate_uuid", Type: stringType})
		always := sql.Predicate(sql.OpNot, sql.Predicate(sql.OpIsNull, unique))
		return sql.Rewrite(sub, func(e sql.Expr) sql.Expr {
			if isVolatile(e) {
				return when(always, e)
			}
			return e
		})
	}
	return rewriteScans(root, func(s sql.Scan) sql.Scan { return withInput(s, tag) })
}

// runsForEachRow reports whether a subquery is volatile and can be tagged. One of tables alone runs once.
func runsForEachRow(s sql.Scan) bool {
	return sql.Contains(s, isVolatile) && !hashable(s) && !sql.Contains(s, func(n sql.Node) bool {
		_, with := n.(*sql.With)
		scan, ok := n.(sql.Scan)
		return with || ok && !correlatable(scan)
	})
}

// importOuterColumns copies each outer column that is read near a lambda, where DuckDB cannot find it, to an inner one.
func (w *writer) importOuterColumns(root sql.Scan) sql.Scan {
	return rewriteScans(root, func(scan sql.Scan) sql.Scan {
		s, ok := scan.(*sql.Filter)
		if !ok {
			return withInput(scan, w.imported)
		}
		// The other conditions come first, since they may be what joins the subquery to the outer rows.
		var plain, importing []sql.Expr
		for _, e := range sql.Conjuncts(s.Where) {
			if len(w.lostColumns(s.Input, e)) == 0 {
				plain = append(plain, e)
			} else {
				importing = append(importing, e)
			}
		}
		if len(importing) == 0 {
			return s
		}
		input := s.Input
		if len(plain) > 0 {
			input = &sql.Filter{Input: input, Where: sql.Predicate(sql.OpAnd, plain...)}
		}
		return withInput(&sql.Filter{Input: input, Where: sql.Predicate(sql.OpAnd, importing...)}, w.imported)
	})
}

func (w *writer) imported(input *sql.Scan, e sql.Expr) sql.Expr {
	for _, outer := range w.lostColumns(*input, e) {
		inner := sql.NewColumn(outer.Name, outer.Type)
		*input = &sql.Project{Input: *input, Computed: []sql.Computed{{Column: inner, Expr: outer.Read()}}}
		e = sql.Rewrite(e, func(e sql.Expr) sql.Expr {
			if ref, ok := e.(*sql.ColumnRef); ok && ref.Column.ID == outer.ID {
				return inner.Read()
			}
			return e
		})
	}
	return e
}

// lostColumns lists the columns that e reads from outside input, if it is spelt with a lambda.
func (w *writer) lostColumns(input sql.Scan, e sql.Expr) []sql.Column {
	own := w.operandsOver(input).own
	outer := slices.DeleteFunc(sql.FreeColumns(e), func(c sql.Column) bool { return own[c.ID] })
	if len(outer) == 0 {
		return nil
	}
	trial := newWriter(w.query, w.resolve)
	trial.dialect = duck{trial}
	if !holdsLambda(trial.expr(e)) {
		return nil
	}
	return outer
}
