package render

import "example.com/sluice/internal/sql"

// unplannable names the first part of a query that DuckDB has no plan for. It is empty if there is none.
func unplannable(root sql.Scan) (what string) {
	sql.Walk(root, func(n sql.Node) bool {
		switch s := n.(type) {
		case *sql.Recursive:
			if readsRecursion(s.Base.Scan) {
				what = "a recursive query that reads the rows of a recursive query around it"
			} else if len(sql.FreeColumns(s)) > 0 {
				what = "a recursive query that reads a column of an outer query"
			}
		}
		return what == ""
	})
	return what
}

// readsRecursion reports whether a scan reads the rows of a recursive query that is not within it.
func readsRecursion(s sql.Scan) (found bool) {
	sql.Walk(s, func(n sql.Node) bool {
		_, reads := n.(*sql.RecursiveRef)
		_, own := n.(*sql.Recursive)
		found = found || reads
		return !own
	})
	return found
}
