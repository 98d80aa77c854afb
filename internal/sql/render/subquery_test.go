package render_test

import (
	"errors"
	"strings"
	"testing"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/warehouse/duckdb/engine"
)

// correlated are queries for one INT64 x, in which @ stands for a column of an outer query.
var correlated = []string{
	"SELECT id AS x FROM shop.orders WHERE user_id = @ ORDER BY id LIMIT 1",
	"SELECT id AS x FROM shop.orders ORDER BY id * @ DESC LIMIT 2 OFFSET 1",
	"SELECT DISTINCT user_id + @ AS x FROM shop.orders",
	"SELECT SUM(id + @) AS x FROM shop.orders GROUP BY ROLLUP (user_id)",
	"SELECT COUNT(*) AS x FROM shop.orders WHERE user_id = @ GROUP BY CUBE (id, user_id)",
	"SELECT COUNT(*) AS x FROM shop.orders WHERE user_id = @ HAVING COUNT(*) < @",
	"SELECT MAX(@) + COUNTIF(id > @) AS x FROM shop.orders",
	"SELECT SUM(id HAVING MAX user_id * @) AS x FROM shop.orders",
	"SELECT ARRAY_AGG(DISTINCT id + @ ORDER BY id + @)[OFFSET(@)] AS x FROM shop.orders",
	"SELECT APPROX_TOP_COUNT(user_id + @, 1)[OFFSET(0)].count AS x FROM shop.orders",
	"SELECT APPROX_QUANTILES(id + @, 2)[OFFSET(1)] AS x FROM shop.orders",
	"SELECT SUM(id) OVER (PARTITION BY user_id = @ ORDER BY id) AS x FROM shop.orders",
	"SELECT LAG(id, 1, @) OVER (ORDER BY id) AS x FROM shop.orders",
	"SELECT PERCENTILE_DISC(id + @, 0.5) OVER () AS x FROM shop.orders",
	"SELECT @ AS x UNION DISTINCT SELECT user_id FROM shop.orders",
	"SELECT user_id AS x FROM shop.orders EXCEPT DISTINCT SELECT @",
	"SELECT user_id AS x FROM shop.orders INTERSECT ALL SELECT @",
	"WITH ids AS (SELECT id FROM shop.orders) SELECT id + @ AS x FROM ids",
	"SELECT x FROM UNNEST(GENERATE_ARRAY(1, @)) AS x WITH OFFSET AS n WHERE n IN UNNEST([@ - 1, (SELECT 0)])",
	"SELECT x FROM shop.users LEFT JOIN UNNEST([id, @]) AS x ON x > 1",
	"SELECT x FROM shop.users LEFT JOIN UNNEST([id, 1]) AS x ON x > @",
	"SELECT x FROM shop.users JOIN UNNEST([id, 1]) AS x ON NULLIF((SELECT x), @) > 0",
	"SELECT b.id AS x FROM shop.orders AS o LEFT JOIN (SELECT id FROM shop.users WHERE id <> @) AS b ON b.id = o.user_id",
	"SELECT b.id AS x FROM (SELECT * FROM shop.orders WHERE user_id = @) AS o RIGHT JOIN shop.users AS b ON b.id = o.user_id",
	"SELECT b.id AS x FROM shop.orders AS o LEFT JOIN shop.users AS b ON b.id = o.user_id + @",
	"SELECT x FROM UNNEST([@, 2]) AS x FULL JOIN (SELECT user_id AS x FROM shop.orders) USING (x)",
	"SELECT b.id AS x FROM shop.orders AS o JOIN shop.users AS b ON b.id IN (SELECT o.user_id + @)",
	"SELECT CASE id WHEN (SELECT @) THEN 1 ELSE NULLIF((SELECT id), @) END AS x FROM shop.users",
	"SELECT CASE (SELECT id) WHEN @ THEN 1 ELSE NULLIF((SELECT id), @) END AS x FROM shop.users",
	"SELECT IFERROR(DIV(id, @ - 1), -1) AS x FROM shop.users",
	"SELECT IF(id > @, (SELECT o.id FROM shop.orders AS o WHERE o.user_id = b.id), 0) AS x FROM shop.users AS b",
	"SELECT id AS x FROM shop.users WHERE (id, @) IN (SELECT (user_id, 1) FROM shop.orders) OR @ * 1.5 NOT IN (SELECT id * 1.5)",
	"SELECT x FROM (SELECT user_id, @ AS n FROM shop.orders) PIVOT (SUM(n) FOR user_id IN (1 AS x))",
	"SELECT x FROM (SELECT id, @ AS n FROM shop.users) UNPIVOT (x FOR k IN (id, n))",
	"SELECT COUNT(*) AS x FROM shop.users GROUP BY COLLATE(IF(id = @, 'ADA', name), 'und:ci')",
}

// TestSubqueriesGiveWhatEachOuterValueDoes puts each subquery in each place, and compares it with a constant for the column.
func TestSubqueriesGiveWhatEachOuterValueDoes(t *testing.T) {
	h := newHarness(t)
	const outer = " FROM UNNEST([1, 2, 3]) AS v"
	for _, query := range correlated {
		digest := func(value string) string {
			return "(SELECT FORMAT('%t', ARRAY_AGG(IFNULL(x, -9) ORDER BY x)) FROM (" + strings.ReplaceAll(query, "@", value) + "))"
		}
		constants := sql.Each([]string{"1", "2", "3"}, func(v string) string { return "SELECT " + v + ", " + digest("(0 + "+v+")") })
		want := strings.Join(h.spelled(strings.Join(constants, " UNION ALL ")), " ")
		for _, text := range []string{
			"SELECT v, " + digest("v") + outer,
			"SELECT v, (SELECT MAX(IF(w > 0, " + digest("v") + ", NULL)) FROM UNNEST([v, 0]) AS w)" + outer,
			"SELECT v, (SELECT " + digest("w") + " FROM UNNEST([v]) AS w)" + outer,
			"SELECT v, d" + outer + " LEFT JOIN (SELECT w, " + digest("w") + " AS d FROM UNNEST([1, 2, 3]) AS w) ON w = v AND d = " + digest("DIV(v + w, 2)"),
		} {
			if got := strings.Join(h.spelled(text), " "); got != want {
				t.Errorf("%s:\n got %s\nwant %s", text, got, want)
			}
		}
	}
}

func TestEngineErrorsAreReworded(t *testing.T) {
	h := newHarness(t)
	for statement, want := range map[string]string{
		`SELECT "email" FROM shop.users`:           "has no column email",
		"SELECT * FROM shop.absent":                "has no table absent",
		"SELECT CAST(name AS INT) FROM shop.users": "not of the type that its table declares",
		"SELECT c12 FROM shop.users":               "a fault in Sluice",
		"SELEC 1":                                  "a fault in Sluice",
		"SELECT sluice_int64(row('$raise|INT64|STRING', 'Binder Error: mine'))": "Binder Error: mine",
	} {
		_, err := h.conn.Exec(t.Context(), statement)
		failure, ok := errors.AsType[*engine.Error](err)
		if !ok || !strings.Contains(failure.Message, want) || failure.Message == failure.Detail {
			t.Errorf("%s: got %v, want %q", statement, err, want)
		}
	}
}
