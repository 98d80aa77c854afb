package trace_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/sqltest"
	"example.com/sluice/internal/sql/trace"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
)

const userSpend = `SELECT u.id AS user_id, u.s, SUM(o.v) AS total FROM src.users u JOIN src.orders o ON o.a = u.id WHERE u.v > 0 GROUP BY u.id, u.s`

// outline gives a plan's columns, and a line for each input.
func outline(p *trace.KeyPlan) string {
	lines := []string{fmt.Sprint(p.Columns)}
	for _, input := range p.Inputs {
		verdict := "untraced"
		if input.Traced {
			verdict = map[bool]string{true: "part", false: "whole"}[input.Restricted]
		}
		lines = append(lines, fmt.Sprintf("%s %s: %s", input.Table.Table, verdict, input.How))
	}
	return strings.Join(lines, "\n")
}

func TestKeys(t *testing.T) {
	for _, c := range []struct{ name, key, query, want string }{
		{"spend by user", "user_id", userSpend, `[user_id]
			orders part: changed rows give their keys, by a
			users part: changed rows give their keys, by id`},
		{"a dimension on another column", "id", `SELECT o.id, u.s FROM src.orders o LEFT JOIN src.users u ON u.id = o.a`, `[id]
			orders part: changed rows give their keys, by id
			users part: changed rows find their keys through a join, by id`},
		{"a key from a dimension", "s", `SELECT u.s, SUM(o.v) AS v FROM src.orders o, src.users u WHERE u.id = o.a GROUP BY 1`, `[s]
			orders part: changed rows find their keys through a join, by a
			users part: changed rows give their keys, by s`},
		{"a range in WHERE", "id", `SELECT u.id, COUNT(*) AS n FROM src.users u, src.orders o WHERE o.v < u.v GROUP BY 1`, `[id]
			orders whole: changed rows find their keys through a join, by v
			users part: changed rows give their keys, by id`},
		{"a key from an optional dimension", "s", `SELECT u.s, SUM(o.v) AS v FROM src.orders o LEFT JOIN src.users u ON u.id = o.a GROUP BY 1`, `[s]
			orders whole: changed rows find their keys through a join, by a
			users whole: changed rows find their keys through a join, by id and s`},
		{"full joins", "a", `SELECT a, COUNT(*) AS n FROM src.users FULL JOIN src.orders USING (a) FULL JOIN src.events USING (a) GROUP BY a`, `[a]
			events part: changed rows give their keys, by a
			orders part: changed rows give their keys, by a
			users part: changed rows give their keys, by a`},
		{"daily active users", "day", `SELECT DATE(t, 'Europe/Paris') AS day, COUNT(DISTINCT a) AS n FROM src.events GROUP BY day`, `[day]
			events part: changed rows give their keys, by t`},
		{"retention by cohort", "cohort", `
			WITH days AS (SELECT DISTINCT a, DATE(t) AS day FROM src.events), firsts AS (SELECT a, MIN(day) AS cohort FROM days GROUP BY a)
			SELECT cohort, COUNT(*) AS joined, COUNT(d.a) AS retained
			FROM firsts f LEFT JOIN days d ON d.a = f.a AND d.day = DATE_ADD(f.cohort, INTERVAL 7 DAY) GROUP BY cohort`, `[cohort]
			events part: changed rows find their keys through the MIN of their groups, by a and t; changed rows find their keys through a join, by a`},
		{"visits", "a visit", `
			WITH gaps AS (SELECT a, t, TIMESTAMP_DIFF(t, LAG(t) OVER (PARTITION BY a ORDER BY t), MINUTE) AS idle FROM src.events),
			numbered AS (SELECT a, t, COUNTIF(idle > 30) OVER (PARTITION BY a ORDER BY t) AS visit FROM gaps)
			SELECT a, visit, MIN(t) AS started FROM numbered GROUP BY a, visit`, `[a]
			events part: changed rows give their keys, by a`},
		{"rolling spend", "a day", `
			SELECT a, day, SUM(v) OVER (PARTITION BY a ORDER BY UNIX_DATE(day) RANGE 29 PRECEDING) AS v
			FROM (SELECT a, DATE(t) AS day, SUM(v) AS v FROM src.orders GROUP BY 1, 2)`, `[a]
			orders part: changed rows give their keys, by a`},
		{"a partition on another column", "id", `SELECT id, RANK() OVER (PARTITION BY a ORDER BY v) AS place FROM src.orders`, `[id]
			orders part: changed rows find their keys through the partitions of a window function, by a; changed rows give their keys, by id`},
		{"an element", "e", `SELECT e, COUNT(*) AS n FROM src.orders, UNNEST(list) e GROUP BY e`, `[e]
			orders whole: changed rows give their keys, by list`},
		{"subqueries", "id", `SELECT id FROM src.users u WHERE id IN (SELECT a FROM src.orders) AND NOT EXISTS (SELECT 1 FROM src.events WHERE s = u.s)`, `[id]
			events part: changed rows find their keys through a subquery, by s
			orders part: changed rows give their keys, by a
			users part: changed rows give their keys, by id`},
		{"an uncorrelated subquery", "id", `SELECT id FROM src.users WHERE v > (SELECT AVG(v) FROM src.orders)`, `[id]
			orders untraced: a subquery reads it with no condition that ties its rows to the outer ones, or with one inside its FROM
			users part: changed rows give their keys, by id`},
		{"a cross join", "id", `SELECT u.id, o.n FROM src.users u, (SELECT COUNT(*) AS n FROM src.orders) o`, `[id]
			orders untraced: an aggregate covers all of its rows
			users part: changed rows give their keys, by id`},
		{"a limit", "id", `SELECT id FROM src.users ORDER BY v, id LIMIT 3`, `[]
			users untraced: under LIMIT, a row can displace any other`},
		{"no partition", "id", `SELECT id, RANK() OVER (ORDER BY v) AS place FROM src.users`, `[]
			users untraced: RANK has no PARTITION BY that changed rows give, so a row can affect any other`},
		{"a histogram", "n", `SELECT n, COUNT(*) AS users FROM (SELECT COUNT(*) AS n FROM src.orders GROUP BY a) GROUP BY n`, `[]
			orders untraced: the key n comes from the aggregate COUNT`},
		{"a rollup", "a", `SELECT a, SUM(v) AS v FROM src.orders GROUP BY ROLLUP (a)`, `[]
			orders untraced: the key a comes from ROLLUP, CUBE or GROUPING SETS`},
		{"chance", "id", `SELECT id, RAND() AS r FROM src.users`, `[]
			users untraced: the query uses RAND, which is not deterministic`},
		{"the clock", "id", `SELECT id FROM src.users WHERE t < CURRENT_TIMESTAMP()`, `[]
			users untraced: the query reads the clock`},
		{"recursion", "id", `WITH RECURSIVE r AS (SELECT id FROM src.users UNION ALL SELECT id + 10 FROM r WHERE id < 30) SELECT id FROM r`, `[]
			users untraced: the query uses WITH RECURSIVE, which cannot be traced`},
		{"a tree that doubles", "id", doubling(40), `[]
			users untraced: the query is too large to trace`},
	} {
		t.Run(c.name, func(t *testing.T) {
			if strings.Contains(c.want, "too large") {
				testenv.NotQuick(t)
			}
			if got, want := outline(trace.Keys(analyse(t, c.query), strings.Fields(c.key))), strings.ReplaceAll(c.want, "\t", ""); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func doubling(times int) string {
	text := "WITH c0 AS (SELECT id FROM src.users)"
	for i := range times {
		text += fmt.Sprintf(", c%d AS (SELECT id FROM c%d JOIN c%[2]d other USING (id))", i+1, i)
	}
	return text + fmt.Sprint(" SELECT id FROM c", times)
}

func TestAStarOfAggregatesGrowsInStep(t *testing.T) {
	text := "SELECT o.id FROM src.orders o"
	for i := range 30 {
		text += fmt.Sprintf(" LEFT JOIN (SELECT a, SUM(v) AS v FROM src.events GROUP BY a) e%d ON e%[1]d.a = o.b + %[1]d", i)
	}
	for _, input := range trace.Keys(analyse(t, text), []string{"id"}).Inputs {
		if !input.Traced || !input.Restricted {
			t.Errorf("got %+v", input)
		}
	}
}

func TestStackedPartitionsNestFewJoins(t *testing.T) {
	text := "SELECT * FROM src.orders"
	for _, column := range []string{"a", "s", "b", "t"} {
		text = fmt.Sprintf("SELECT * EXCEPT (v), SUM(v) OVER (PARTITION BY %s) AS v FROM (%s)", column, text)
	}
	var nesting func(sql.Node) int
	nesting = func(n sql.Node) (depth int) {
		for _, child := range sql.Children(n) {
			depth = max(depth, nesting(child))
		}
		if _, ok := n.(*sql.Join); ok {
			depth++
		}
		return depth
	}
	q := analyse(t, text)
	plan := trace.Keys(q, []string{"id"})
	if !plan.Inputs[0].Traced {
		t.Fatal(plan.Inputs[0].How)
	}
	for _, made := range []*sql.Query{plan.Touched(tables{orders: rowsOf(t, "")}), plan.Restrict(sql.Values(q.Schema.Pick("id"), nil))} {
		if depth := nesting(made.Root); depth > 10 {
			t.Errorf("joins nest %d deep, and DuckDB's time to plan can double with each", depth)
		}
	}
}

func TestAnInnerJoinsKeyRestrictsBothTablesByPlainIN(t *testing.T) {
	q := analyse(t, userSpend)
	restricted := trace.Keys(q, []string{"user_id"}).Restrict(sql.Values(q.Schema.Pick("user_id"), nil))
	semiJoins := 0
	sql.Walk(restricted.Root, func(n sql.Node) bool {
		if filter, ok := n.(*sql.Filter); ok {
			_, onTable := filter.Input.(*sql.TableScan)
			if in, ok := filter.Where.(*sql.Subquery); ok && onTable && in.Kind == sql.InSubquery {
				semiJoins++
			}
		}
		return true
	})
	if semiJoins != 2 {
		t.Errorf("got %d semi-joins on tables in\n%s", semiJoins, googleSQL(t, restricted))
	}
}

func TestTouched(t *testing.T) {
	e := newEngine(t)
	for _, c := range []struct {
		name, key, query string
		now, changes     map[table.Name]string
		want             []string
	}{
		{
			name: "a dimension touches only its own facts", key: "id", query: `SELECT o.id, u.s FROM src.orders o JOIN src.users u ON u.id = o.a`,
			now:     map[table.Name]string{orders: `(1, 7, '', NULL), (2, 8, '', NULL), (3, 7, '', NULL)`},
			changes: map[table.Name]string{users: `(7, 0, 'gone', NULL)`},
			want:    []string{"1", "3"},
		},
		{
			name: "both rows of a pair go at once", key: "k", query: `SELECT CONCAT(u.s, o.s) AS k FROM src.orders o JOIN src.users u ON u.id = o.a GROUP BY k`,
			changes: map[table.Name]string{users: `(7, 0, 'u', NULL)`, orders: `(1, 7, 'o', NULL)`},
			want:    []string{"'uo'"},
		},
		{
			name: "a row that the filter rejects touches nothing", key: "id", query: `SELECT id FROM src.orders WHERE s = 'paid'`,
			changes: map[table.Name]string{orders: `(1, 0, 'open', NULL), (2, 0, 'paid', NULL)`},
			want:    []string{"2"},
		},
		{
			name: "a row that was mended is no error", key: "k", query: `SELECT DIV(CAST(s AS INT64), a) AS k FROM src.orders WHERE 1 / a > 0 GROUP BY k`,
			changes: map[table.Name]string{orders: `(1, 0, '6', NULL), (1, 2, 'six', NULL), (1, 2, '6', NULL)`},
			want:    []string{"3", "NULL"},
		},
		{
			name: "an earlier row moves a MIN", key: "first", query: `SELECT first FROM (SELECT MIN(id) AS first FROM src.orders GROUP BY a) GROUP BY first`,
			now:     map[table.Name]string{orders: `(1, 7, '', NULL), (2, 7, '', NULL), (3, 7, '', NULL), (4, 8, '', NULL)`},
			changes: map[table.Name]string{orders: `(1, 7, '', NULL)`},
			want:    []string{"1", "2"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			now, changes := tables{users: rowsOf(t, c.now[users]), orders: rowsOf(t, c.now[orders])}, tables{}
			for name, rows := range c.changes {
				changes[name] = rowsOf(t, rows)
			}
			touched := trace.Keys(analyse(t, c.query), []string{c.key}).Touched(changes)
			if got := slices.Compact(sqltest.Spell(e.run(t, touched, now))); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestKeysThatEqualityCannotMatch(t *testing.T) {
	e := newEngine(t)
	now := tables{orders: rowsOf(t, `(1, NULL, 'nan', NULL), (2, 1, '1.5', NULL), (3, 2, NULL, NULL)`)}
	changes := tables{orders: rowsOf(t, `(1, NULL, 'nan', NULL)`)}
	for _, key := range []string{"CAST(s AS FLOAT64)", "STRUCT(a, s)", "CAST(a AS NUMERIC)"} {
		plan := trace.Keys(analyse(t, "SELECT "+key+" AS k, MIN(id) AS id FROM src.orders WHERE CAST(s AS FLOAT64) IS NOT NULL GROUP BY k"), []string{"k"})
		if rows := e.run(t, plan.Restrict(plan.Touched(changes)), now); len(rows) != 1 || rows[0][1].Int64() != 1 {
			t.Errorf("by %s, got %v, want the first row alone", key, rows)
		}
	}
}
