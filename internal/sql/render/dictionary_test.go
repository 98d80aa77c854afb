package render_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
)

// DuckDB holds a block's repeated strings, and the smaller side of a join on integers, as a dictionary of values.
// It runs a function that it takes for infallible on all of those, whether or not a row has them.

func TestAValueOfARowLeftOutFailsNothing(t *testing.T) {
	h := newHarness(t)
	_, err := h.conn.Exec(t.Context(), `DELETE FROM shop.orders; INSERT INTO shop.orders (user_id) SELECT 1 + range % 2 * 2 FROM range(5000);
		UPDATE shop.users SET name = if(id = 2, 'n/a', '1')`)
	h.must(err)
	const from = " FROM shop.orders JOIN shop.users AS u ON u.id = user_id"
	for _, value := range []string{
		"CAST(name AS INT64)", "CAST(TRIM(name) AS NUMERIC)", "INT64(PARSE_JSON(name))", "EXTRACT(DAY FROM PARSE_DATE('%d', name))",
		"IF(name = '1', 1, ERROR(name))", "ARRAY_LENGTH(IF(name = '1', [1], ERROR(name)))",
		"[0, 1][OFFSET(LENGTH(name))]", "ARRAY_LENGTH(GENERATE_ARRAY(1, 1, 3 - LENGTH(name)))",
	} {
		h.expect(value, h.query("SELECT SUM("+value+")"+from, nil), "5000")
	}
}

// ignoresRowsLeftOut runs a query of one expression with one argument from a dictionary and the others constant.
// The dictionary has all the argument's values, and the rows only those that are valid.
func (h harness) ignoresRowsLeftOut(expression string, q *sql.Query, inputs, valid []table.Row) {
	project := q.Root.(*sql.Project)
	cols := project.Input.Columns()
	for varied, col := range cols {
		type group struct {
			row          table.Row
			values, kept []string
		}
		groups := map[string]*group{}
		for _, row := range inputs {
			others := fmt.Sprint(slices.Delete(slices.Clone(row), varied, varied+1))
			if groups[others] == nil {
				groups[others] = &group{row: row}
			}
			g := groups[others]
			if slices.ContainsFunc(valid, func(v table.Row) bool { return &v[0] == &row[0] }) {
				g.kept = append(g.kept, fmt.Sprint(len(g.values)))
			}
			g.values = append(g.values, fmt.Sprintf("(%d, %s)", len(g.values), render.DuckDBLiteral(col.Type, row[varied])))
		}
		for _, g := range groups {
			if len(g.kept) == 0 {
				continue
			}
			_, err := h.conn.Exec(h.Context(), fmt.Sprintf(`
				CREATE OR REPLACE TABLE dictionary AS FROM (VALUES %s) AS v(id, value);
				CREATE OR REPLACE TABLE kept AS SELECT unnest([-1, 99, %s]) AS id FROM range(50)`, strings.Join(g.values, ", "), strings.Join(g.kept, ", ")))
			h.must(err)
			e := sql.Rewrite(project.Computed[0].Expr, func(e sql.Expr) sql.Expr {
				ref, ok := e.(*sql.ColumnRef)
				if !ok || ref.Column.ID == col.ID {
					return e
				}
				return &sql.Const{Type: ref.Column.Type, Value: g.row[slices.IndexFunc(cols, func(c sql.Column) bool { return c.ID == ref.Column.ID })]}
			})
			result := sql.Computed{Column: project.Computed[0].Column, Expr: e}
			text, err := render.DuckDB(q.Derive(&sql.Project{Input: project.Input, Computed: []sql.Computed{result}}, q.Outputs...), func(table.Name) (string, error) {
				return "(SELECT value AS a, value AS b, value AS c FROM kept JOIN dictionary USING (id))", nil
			})
			h.must(err)
			if _, err := h.conn.Exec(h.Context(), text); err != nil {
				h.Errorf("%s, with %s varied in %v, fails on a row that is left out: %v", expression, col.Name, g.row, err)
			}
		}
	}
}
