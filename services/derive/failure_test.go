package derive_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/derive"
)

const noon = "2025-03-01 12:00"

func TestARepeatedKeyFailsTheRunAndIsShown(t *testing.T) {
	r := newRig(t, "people", "strategy: merge\nmerge_key: who\nquery: SELECT who, n FROM shop.sales")
	twice := []string{"1 ann 1 " + noon, "2 ann 2 " + noon}
	r.load("shop", noon, twice...)
	testenv.WantError(t, r.try(), "m.people", `{"who":"ann"}`)

	r.load("shop", noon, twice[0])
	r.settle()
	r.load("shop", noon, twice...)
	testenv.WantError(t, r.try(), `{"who":"ann"}`)
	r.wantRows("SELECT * FROM m.people", "(ann, 1)")
}

func TestEachKindOfCheckGuardsTheTable(t *testing.T) {
	for rule, bad := range map[string]string{
		"not_null: [big]": "2 bob 0 ",
		"unique: [who]":   "2 ann 2 ",
		"accepted_values: {column: who, values: [ann, bob]}":     "2 eve 2 ",
		"references: {column: who, table: crm.sales, to: who}":   "2 eve 2 ",
		"{name: small, sql: SELECT * FROM m.copy WHERE big > 5}": "2 bob 6 ",
	} {
		t.Run(rule, func(t *testing.T) {
			r := newRig(t, "copy", "strategy: merge\nmerge_key: id\nchecks:\n  - "+rule+"\nquery: SELECT id, who, NULLIF(n, 0) AS big FROM shop.sales")
			r.load("crm", noon, "1 ann 1 "+noon, "2 bob 1 "+noon)
			r.load("shop", noon, "1 ann 1 "+noon)
			r.settle()
			r.load("shop", noon, "1 ann 1 "+noon, bad+noon)
			testenv.WantError(t, r.try(), "check")
			r.wantRows("SELECT id FROM m.copy", "(1)")
			r.load("shop", noon, "1 ann 1 "+noon, "2 bob 2 "+noon)
			r.settle()
			r.wantRows("SELECT id FROM m.copy", "(1)", "(2)")
		})
	}
}

func TestAFailureHoldsOnlyDependentsUntilARetrySucceeds(t *testing.T) {
	testenv.NotQuick(t)
	alerts := make(chan map[string]string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var alert map[string]string
		if err := json.NewDecoder(request.Body).Decode(&alert); err != nil {
			t.Error(err)
		}
		alerts <- alert
	}))
	t.Cleanup(hook.Close)
	r := newRig(t,
		"totals", "owner: sales\nstrategy: merge\nmerge_key: who\nquery: SELECT who, DIV(100, SUM(n)) AS total FROM shop.sales GROUP BY who",
		"joined", "strategy: replace\nquery: SELECT SUM(total) AS grand, (SELECT COUNT(*) FROM shop.sales) AS sales FROM m.totals",
		"apart", "strategy: replace\nquery: SELECT COUNT(*) AS sales FROM shop.sales")
	r.Webhook = hook.URL
	r.load("shop", noon, "1 ann 1 "+noon)
	r.settle()

	r.load("shop", noon, "1 ann 1 "+noon, "2 bob 0 "+noon)
	testenv.WantError(t, r.try(), "division by zero")
	r.wantRows("SELECT * FROM m.apart", "(2)")
	r.wantRows("SELECT * FROM m.joined", "(100, 1)")
	if s := r.status("joined"); s.State != derive.Waiting || s.Cause != m("totals") || s.Owner != "sales" || s.Next != "sluice run m.totals" {
		t.Errorf("the dependent's status is %+v", s)
	}

	r.serve()
	testenv.Eventually(t, func() error { return r.gives("SELECT COUNT(*) >= 3 FROM meta.runs WHERE status = 'failed'", "(true)") })
	r.load("shop", noon, "1 ann 1 "+noon, "2 bob 2 "+noon)
	testenv.Eventually(t, func() error { return r.gives("SELECT * FROM m.joined", "(150, 2)") })
	for _, want := range []string{"failed", "recovered"} {
		if alert := <-alerts; alert["event"] != want || alert["model"] != "m.totals" || alert["owner"] != "sales" {
			t.Errorf("got the alert %v, want %s", alert, want)
		}
	}
}

func TestCancelStopsARunAndPauses(t *testing.T) {
	r := newRig(t, "totals", totalsModel, "grand", grandModel)
	r.load("shop", noon, "1 ann 1 "+noon)
	r.settle()
	r.load("shop", noon, "1 ann 2 "+noon)
	r.counted.beforeCommit = func(ctx context.Context, c warehouse.Commit) error {
		if c.Run == nil {
			return nil
		}
		_, err := derive.Cancel(ctx, r.Config, m("totals"))
		<-ctx.Done()
		return errors.Join(err, ctx.Err())
	}
	r.settle()
	r.counted.beforeCommit = nil
	r.settle()
	r.wantRows("SELECT * FROM m.grand", "(1)")
	if s := r.status("grand"); s.Next != "sluice resume m.totals" {
		t.Errorf("the dependent's status is %+v", s)
	}
	r.must(derive.Resume(t.Context(), r.Config, m("totals")))
	r.settle()
	r.wantRows("SELECT * FROM m.grand", "(2)")
}
