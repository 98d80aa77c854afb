package analyze_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/analyze"
	"example.com/sluice/internal/table"
)

var (
	payments = table.Name{Dataset: "billing", Table: "payments"}
	env      = sql.Env{
		Tables: sql.Schemas{payments: {
			{Name: "user_id", Type: table.Of(table.KindInt64)},
			{Name: "amount", Type: table.Of(table.KindNumeric)},
			{Name: "tags", Type: table.ArrayOf(table.Of(table.KindString))},
		}},
		Params: map[string]table.Type{"window_start": table.Of(table.KindTimestamp)},
	}
)

func analyzer(t testing.TB) sql.Analyzer {
	a, err := analyze.New()
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestErrorsNameThePlaceAndTheRemedy(t *testing.T) {
	for _, c := range [][2]string{
		{"SELECT user_id,\n\t'é', amout FROM billing.payments", `2:7: column "amout" not found in billing.payments; did you mean "amount"?`},
		{"SELECT 1\r\nFROM `billing.payments` AS p WHERE p.userid = 1", `2:38: column "userid" not found in billing.payments; did you mean "user_id"?`},
		{"SELECT 1 FROM billing.payment", `1:15: table "billing.payment" not found; did you mean "billing.payments"?`},
		{"SELECT 1 FROM payments", `did you mean "billing.payments"?`},
		{"SELECT amount FROM (SELECT user_id FROM billing.payments)", `1:8: column "amount" not found here, though billing.payments has it`},
		{"SELECT @window_stort", `1:8: parameter @window_stort is not defined here; did you mean "window_start"?`},
		{"SELECT COALESC(1)", `did you mean "coalesce"?`},
		{"SELECT amount + 'a' FROM billing.payments", "1:8: No matching signature for operator +"},
		{"SELECT (1", "1:10: Syntax error"},
		{"", "1:1: "},
		{"  DELETE FROM billing.payments WHERE TRUE", "1:3: only a query"},
		{"SELECT 1; SELECT 2", "1:11: "},
		{"SELECT '\xff'", "1:9: the query is not valid UTF-8"},
		{"SELECT 1, ST_GEOGPOINT(1, 2)", "1:11: column 2 has the type GEOGRAPHY"},
		{"SELECT 1, STRUCT(1 AS a, 2 AS a)", `1:11: column 2 holds a STRUCT with two fields named "a"`},
		{"SELECT STRUCT([STRUCT(1 AS a, 2 AS A)] AS b)", `two fields named "A"`},
		{"SELECT STRUCT(1, 2 AS _field_1)", `two fields named "_field_1"`},
		{"SELECT " + strings.Repeat("(", 20_000) + "1", "nests more than 200 deep"},
		{"SELECT 1" + strings.Repeat("+1", 5000), "chains more than 1000 operators"},
		{"SELECT " + strings.Repeat("NOT ", 5000) + "TRUE", "chains more than 1000 operators"},
		{"SELECT 1 FROM " + strings.Repeat("billing.payments, ", 5000) + "billing.payments", "more than 1000"},
		{"FROM billing.payments" + strings.Repeat(" |> SELECT 1 AS a, 2 AS b", 5000), "more than 1000"},
		{"SELECT 1 --" + strings.Repeat("x", 1<<20), "the limit is 1048576"},
	} {
		_, err := analyzer(t).Analyze(c[0], env)
		if _, ok := errors.AsType[*sql.Error](err); !ok || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.60q:\n got %.200v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestAPipeIsNoOperatorOfAnExpression(t *testing.T) {
	if _, err := analyzer(t).Analyze("FROM billing.payments"+strings.Repeat(" |> WHERE amount > 0", 999), env); err != nil {
		t.Error(err)
	}
}

func TestSchemaAndReferences(t *testing.T) {
	q, err := analyzer(t).Analyze("\ufeffSELECT p.user_id, SUM(p.amount), ARRAY_AGG(STRUCT(tag)) AS tags, 1 AS User_ID\n"+
		"FROM `billing.payments` p, p.tags AS tag WHERE EXISTS (SELECT 1 FROM billing.payments) GROUP BY 1;", env)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := table.StructOf(q.Schema...).String(), "STRUCT<user_id INT64, f0_ NUMERIC, tags ARRAY<STRUCT<tag STRING>>, User_ID_1 INT64>"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	var refs []string
	for _, ref := range q.Refs {
		refs = append(refs, q.Text[ref.Span.Start:ref.Span.End]+" "+ref.Alias)
	}
	if diff := cmp.Diff([]string{"`billing.payments` ", "billing.payments payments"}, refs); diff != "" {
		t.Error(diff)
	}
}

func TestOutline(t *testing.T) {
	const text = "with w as (select @B, @a, @b from a.x group by 1) -- note\nselect '--' from w, `b.y` y, y.items, (select 1 from y.z);"
	got, err := analyzer(t).Outline(text)
	if err != nil {
		t.Fatal(err)
	}
	mention := func(dataset, name, written string) sql.Mention {
		return sql.Mention{Name: table.Name{Dataset: dataset, Table: name}, Offset: strings.Index(text, written)}
	}
	want := sql.Outline{
		Tables: []sql.Mention{mention("a", "x", "a.x"), mention("b", "y", "`b.y`"), mention("y", "z", "y.z")},
		Params: []string{"b", "a"}, Groups: true, LineComments: []int{strings.Index(text, "-- note")},
		Canonical: "WITH w AS ( SELECT @ B , @ a , @ b FROM a . x GROUP BY 1 ) SELECT '--' FROM w , `b.y` y , y . items , ( SELECT 1 FROM y . z )",
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(sql.Mention{}, "End", "Alias")); diff != "" {
		t.Error(diff)
	}
}

func TestNondeterminism(t *testing.T) {
	for list, want := range map[string]string{
		"SUM(amount), MAX_BY(user_id, amount), ARRAY_AGG(amount ORDER BY amount)": "",
		"RAND()":                                 "RAND",
		"ARRAY_AGG(amount)":                      "ARRAY_AGG without ORDER BY",
		"ROW_NUMBER() OVER ()":                   "ROW_NUMBER without ORDER BY",
		"(SELECT t FROM UNNEST(tags) t LIMIT 1)": "LIMIT without ORDER BY",
	} {
		q, err := analyzer(t).Analyze("SELECT "+list+" FROM billing.payments", env)
		if err != nil || q.Nondeterminism() != want {
			t.Errorf("%s: want %q; error: %v", list, want, err)
		}
	}
}

func model(i int) string {
	return fmt.Sprintf("SELECT user_id, SUM(amount) + %d AS total%[1]d FROM billing.payments WHERE amount > 0 GROUP BY user_id", i)
}

func TestConcurrentUse(t *testing.T) {
	a := analyzer(t)
	var group sync.WaitGroup
	for worker := range 4 {
		group.Go(func() {
			for i := worker; i < 400; i += 4 {
				if q, err := a.Analyze(model(i), env); err != nil || q.Schema[1].Name != fmt.Sprint("total", i) {
					t.Errorf("model %d: %v", i, err)
				}
			}
		})
	}
	group.Wait()
}

func BenchmarkAnalyze(b *testing.B) {
	a := analyzer(b)
	for i := 0; b.Loop(); i++ {
		if _, err := a.Outline(model(i)); err != nil {
			b.Fatal(err)
		}
		if _, err := a.Analyze(model(i), env); err != nil {
			b.Fatal(err)
		}
	}
}

func FuzzAnalyze(f *testing.F) {
	f.Add(model(1))
	f.Add("SELECT r'''\\''' /* */, DATE '2024-01-01' > DATETIME '1970-01-01' FROM `billing.payments` #")
	f.Fuzz(func(t *testing.T, text string) {
		_, err := analyzer(t).Analyze(text, env)
		if located, ok := errors.AsType[*sql.Error](err); err != nil && (!ok || located.Offset > len(text)) {
			t.Errorf("%q gives an error with no place: %v", text, err)
		}
	})
}
