package analyze_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/analyze"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb"
)

func libraryOf(statements map[string]string) sql.Library {
	library := sql.Library{Functions: map[table.Name]string{}, Vars: map[string]string{"step": "-2"}}
	for name, text := range statements {
		library.Functions[table.Name{Dataset: "u", Table: name}] = text
	}
	return library
}

var functions = libraryOf(map[string]string{
	"twice":  "CREATE FUNCTION u.twice(x ANY TYPE) AS (x + x -- a comment\n)",
	"half":   "CREATE FUNCTION half(x FLOAT64) RETURNS FLOAT64 AS (x / 2)",
	"back":   "CREATE FUNCTION `u.back`(x INT64) AS (u.twice(x) -@step)",
	"monday": "CREATE FUNCTION u.monday(week DATE, day INT64) AS (DATE_TRUNC(week, WEEK(MONDAY)) + day + EXTRACT(DAY FROM DATE_TRUNC(week, day)))",
	"minus":  "CREATE FUNCTION u.minus(a INT64, b INT64) AS ((SELECT a - b - x FROM UNNEST([1]) x))",
	"first":  "CREATE FUNCTION u.first(s ANY TYPE) AS (s.items[OFFSET(0)])",
	"same":   "CREATE FUNCTION u.same(x ANY TYPE) AS (x = x)",
	"sum":    "CREATE FUNCTION u.sum(xs ARRAY<INT64>) AS ((SELECT SUM(x) FROM UNNEST(xs) x))",
	"one":    "CREATE FUNCTION u.one() AS (1)",
})

func TestFunctionsGiveTheirValues(t *testing.T) {
	analyzer, w := testenv.Value(analyze.New()), testenv.Value(duckdb.Open(t.Context(), duckdb.Config{}))
	defer w.Close()
	for name := range functions.Functions {
		if err := analyzer.CheckFunction(name, functions); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	for text, want := range map[string]string{
		"SELECT u.twice(1 + 2) * 2, u.twice(NUMERIC '0.1'), `u.half`(3), u.back(5), u.one()":               "[[12 0.2 1.5 12 1]]",
		"SELECT u.twice(x), u.twice(SUM(x)) FROM UNNEST([1, 1]) x GROUP BY u.twice(x)":                     "[[2 4]]",
		"SELECT u.monday('2026-01-07', 1)":                                                                 "[[2026-01-13]]",
		"SELECT u.minus(b, a), u.minus(x, 0) FROM (SELECT 1 AS a, 10 AS b, 5 AS x)":                        "[[8 4]]",
		"SELECT u.first(STRUCT(['a', 'b'] AS items)), u.sum([1, 2]), u.half(NULL)":                         "[[a 3 NULL]]",
		"SELECT LOGICAL_AND(u.same(GENERATE_UUID())) FROM UNNEST(GENERATE_ARRAY(1, 9))":                    "[[true]]",
		"SELECT " + strings.Repeat("u.twice(", 16) + "x" + strings.Repeat(")", 16) + " FROM UNNEST([1]) x": "[[65536]]",
	} {
		q, err := analyzer.Analyze(text, sql.Env{Library: functions})
		var rows []table.Row
		if err == nil {
			rows, err = warehouse.ReadAll(t.Context(), w, q)
		}
		if got := fmt.Sprint(rows); err != nil || got != want {
			t.Errorf("%s\ngives %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestFaultsInCallsHaveTheCallersPositions(t *testing.T) {
	for text, want := range map[string]string{
		"SELECT u.twice(1),\n  u.half(s) FROM (SELECT 'x' AS s)": "2:10: a value is STRING, where the function needs FLOAT64",
		"SELECT u.twice(1), u.twice('x')":                        "1:28: in function u.twice: No matching signature",
		"SELECT @step, u.twice(1), nope":                         `1:27: column "nope" not found`,
		"SELECT u.twice(nope)":                                   `1:16: column "nope" not found`,
		"SELECT u.twice(1, 2)":                                   "1:8: function u.twice takes 1 argument, and not 2",
	} {
		if _, err := testenv.Value(analyze.New()).Analyze(text, sql.Env{Library: functions}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\nfails with %v; want %s", text, err, want)
		}
	}
}

func TestFaultsInFunctions(t *testing.T) {
	for text, want := range map[string]string{
		"CREATE FUNCTION f(x INT64)\nAS (x + TRUE)":                 "2:5: No matching signature",
		"CREATE FUNCTION f(amount ANY TYPE) AS (amout)":             `1:40: "amout" is no parameter of the function; did you mean "amount"?`,
		"CREATE FUNCTION f(x INT64) RETURNS DATE AS (x)":            "a value is INT64, where the function needs DATE",
		"CREATE FUNCTION f(x NUMBER) AS (x)":                        "NUMBER",
		"CREATE FUNCTION g() AS (1)":                                "1:17: the function is called g",
		"CREATE FUNCTION f(x ANY TYPE) AS (u.f(x))":                 "1:35: function u.f cannot be used: it calls itself",
		"CREATE FUNCTION f() AS ((SELECT 1 FROM a.b))":              "1:40: a function cannot read a table",
		"CREATE FUNCTION f() AS (@window_end)":                      "1:25: @window_end is not among the vars",
		"CREATE FUNCTION f() RETURNS INT64 LANGUAGE js AS 'return'": "1:1: write one scalar function in SQL",
		"SELECT 1": "1:1: write one scalar function in SQL",
	} {
		err := testenv.Value(analyze.New()).CheckFunction(table.Name{Dataset: "u", Table: "f"}, libraryOf(map[string]string{"f": text}))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\nfails with %v; want %s", text, err, want)
		}
	}
}

func FuzzFunction(f *testing.F) {
	for _, text := range functions.Functions {
		f.Add(strings.Replace(text, text[:strings.IndexByte(text, '(')], "CREATE FUNCTION f", 1), "SELECT u.f(1), @step")
	}
	f.Fuzz(func(t *testing.T, function, query string) {
		analyzer, library := testenv.Value(analyze.New()), libraryOf(map[string]string{"f": function})
		_, err := analyzer.Analyze(query, sql.Env{Library: library})
		for _, err := range []error{err, analyzer.CheckFunction(table.Name{Dataset: "u", Table: "f"}, library)} {
			if err != nil && strings.Contains(err.Error(), "the SQL analyzer failed") {
				t.Error(err)
			}
		}
	})
}
