package derive_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/derive"
)

func sale(id int, who string, n int) string {
	return fmt.Sprint(id, " ", who, " ", n, " 2025-03-01 09:00")
}

// wantLastRun compares the method, and the rows added, of a model's newest run.
func (r *rig) wantLastRun(name, want string) {
	r.Helper()
	r.wantRows("SELECT method, rows_added FROM meta.runs WHERE model = 'm."+name+"' ORDER BY finished_at DESC LIMIT 1", want)
}

func (r *rig) states() (names []table.Name) {
	for name := range testenv.Value(r.Warehouse.Catalog(r.Context(), 0)).Tables {
		if strings.HasPrefix(name.Table, warehouse.StatePurpose) {
			names = append(names, name)
		}
	}
	return names
}

func TestARunReadsTheChangeAndNotTheTable(t *testing.T) {
	r := newRig(t, "by_parity", "query: SELECT MOD(id, 2) AS parity, SUM(n) AS total FROM shop.sales GROUP BY 1")
	input, _ := r.Graph.Input(table.Name{Dataset: "shop", Table: "sales"})
	sales := warehouse.Table{Name: input.Name, Schema: input.Schema, Key: input.Key}
	load := func(changed int) {
		rows := fmt.Sprintf("SELECT id, IF(id <= %d, 2, 1) AS n FROM UNNEST(GENERATE_ARRAY(1, 150000)) AS id", changed)
		r.overwrite(warehouse.SourceWriter("shop"), sales, r.analyze(rows), at(noon))
		r.settle()
	}
	load(0)
	load(3)
	r.wantRows("SELECT * FROM m.by_parity", "(0, 75001)", "(1, 75002)")
	r.wantRows("SELECT method, rows_read >= 150000, rows_read BETWEEN 1 AND 1000 FROM meta.runs", "(full, true, false)", "(sums, rows, false, true)")

	load(50000)
	r.wantLastRun("by_parity", "(full, 2)")
	r.wantRows("SELECT reason LIKE 'shop.sales changed; in full, since %' FROM meta.runs ORDER BY finished_at DESC LIMIT 1", "(true)")
	r.wantRows("SELECT * FROM m.by_parity", "(0, 100000)", "(1, 100000)")
}

func TestBothSidesOfAJoinChangeInOneRun(t *testing.T) {
	r := newRig(t,
		"padded", "query: SELECT s.who, c.n FROM shop.sales s LEFT JOIN crm.sales c ON s.who = c.who",
		"either", "query: SELECT s.who FROM shop.sales s JOIN crm.sales c ON s.who = c.who AND (s.n = 1 AND c.n = 5 OR s.n = 2 AND c.n = 6)")
	r.load("shop", noon, sale(1, "ann", 1), sale(2, "bob", 1), sale(3, "cy", 1))
	r.load("crm", noon, sale(2, "bob", 5), sale(3, "cy", 5))
	r.settle()

	// Ann goes as her first partner comes, Bob changes as his last goes, Cy meets the other condition, and Di comes with a partner.
	r.load("shop", noon, sale(2, "bob", 2), sale(3, "cy", 2), sale(4, "di", 1))
	r.load("crm", noon, sale(1, "ann", 5), sale(3, "cy", 6), sale(4, "di", 5))
	r.settle()
	r.wantRows("SELECT * FROM m.padded", "(bob, NULL)", "(cy, 6)", "(di, 5)")
	r.wantLastRun("padded", "(rows, 3)")
	r.wantRows("SELECT * FROM m.either", "(cy)", "(di)")
	r.wantLastRun("either", "(rows, 1)")
}

func TestRowsOfFloatsAloneFollowTheirChanges(t *testing.T) {
	r := newRig(t, "ratios", "query: SELECT IEEE_DIVIDE(n, n * n) AS ratio, [who] AS names FROM shop.sales WHERE id > 0")
	r.load("shop", noon, sale(1, "ann", 2), sale(2, "ann", 2), sale(3, "bo", 0), sale(4, "cy", 0))
	r.settle()
	r.load("shop", noon, sale(1, "ann", 2), sale(2, "ann", 4), sale(4, "cy", 0))
	r.settle()
	r.wantRows("SELECT IFNULL(SAFE_CAST(ratio * 4 AS INT64), 0), names[0] FROM m.ratios", "(0, cy)", "(1, ann)", "(2, ann)")
	r.wantLastRun("ratios", "(rows, 1)")
}

func TestAModelNeedNotSelectWhatItGroupsOrPartitionsBy(t *testing.T) {
	r := newRig(t,
		"gaps", "query: SELECT id - LAG(id) OVER (PARTITION BY who ORDER BY id) AS gap FROM shop.sales",
		"lists", "query: SELECT STRING_AGG(CAST(id AS STRING), '+' ORDER BY id) AS ids FROM shop.sales GROUP BY who")
	r.load("shop", noon, sale(1, "ann", 1), sale(2, "ann", 1), sale(4, "ann", 1), sale(5, "bo", 1))
	r.settle()
	r.load("shop", noon, sale(1, "ann", 1), sale(4, "ann", 1), sale(5, "bo", 1))
	r.settle()
	r.wantRows("SELECT * FROM m.gaps", "(3)", "(NULL)", "(NULL)")
	r.wantLastRun("gaps", "(keys, rows, 1)")
	r.wantRows("SELECT * FROM m.lists", "(1+4)", "(5)")
	r.wantLastRun("lists", "(keys, rows, 1)")
}

func TestAFullRunSaysWhyItWasOne(t *testing.T) {
	r := newRig(t, "second", "query: SELECT id FROM shop.sales ORDER BY id LIMIT 1 OFFSET 1")
	r.load("shop", noon, sale(1, "ann", 1), sale(2, "bo", 1), sale(3, "cy", 1))
	r.settle()
	r.load("shop", noon, sale(2, "bo", 1), sale(3, "cy", 1))
	r.settle()
	r.wantRows("SELECT * FROM m.second", "(3)")
	r.wantRows("SELECT reason FROM meta.runs", "(first build)", "(shop.sales changed; in full, since the changes alone did not give the result)")
}

func TestExplainSaysWhatARunSearches(t *testing.T) {
	for query, want := range map[string]string{
		"SELECT who, SUM(n) AS n FROM shop.sales GROUP BY who":                "only its changed rows are read",
		"SELECT who, MAX(n) AS n FROM shop.sales GROUP BY who":                "may search shop.sales for",
		"SELECT id, s.n FROM shop.sales s JOIN crm.sales USING (id)":          "may search crm.sales for",
		"SELECT id, n FROM UNNEST([1, 2]) id LEFT JOIN shop.sales USING (id)": "may search shop.sales for",
		"SELECT [id] AS ids FROM shop.sales":                                  "select one of another type too",
	} {
		r := newRig(t, "model", "query: "+query)
		inputs := testenv.Value(derive.Explain(r.Graph, r.Graph.Model(m("model")))).Inputs
		if got := inputs[len(inputs)-1].Effect; !strings.Contains(got, want) {
			t.Errorf("%s: a change in shop.sales means that %s", query, got)
		}
	}
}

func TestASumOfFloatsNeitherDriftsNorDependsOnOrder(t *testing.T) {
	const query = "SELECT who, SUM(IF(n = 0, 1e20, n / 10)) AS total, AVG(n / 7) AS mean FROM shop.sales"
	r := newRig(t, "followed", "query: "+query+" GROUP BY who", "whole", "query: "+query+" WHERE RAND() < 2 GROUP BY who")
	var rows []string
	for id := range 200 {
		rows = append(rows, sale(id, "ann", 1+id*id%97))
	}
	r.load("shop", noon, rows...)
	r.settle()
	before := fmt.Sprint(testenv.Value(warehouse.ReadAll(t.Context(), r.Warehouse, r.analyze("SELECT total FROM m.followed")))[0][0])

	// A huge value comes and goes, and half of the rows move to the table's end.
	r.load("shop", noon, append([]string{sale(200, "ann", 0)}, rows[100:]...)...)
	r.settle()
	r.load("shop", noon, rows...)
	r.settle()
	r.wantLastRun("followed", "(sums, rows, 1)")
	r.wantRows("SELECT total FROM m.followed UNION ALL SELECT total FROM m.whole", "("+before+")", "("+before+")")

	r.load("shop", noon, rows[50:]...)
	r.load("shop", noon, rows...)
	r.settle()
	r.wantLastRun("whole", "(full, 0)")
}

func TestAnErrorThatTheQueryNeverMeetsFailsNoRun(t *testing.T) {
	r := newRig(t,
		"joined", "query: SELECT SUM(DIV(s.n, c.n)) AS total FROM shop.sales s JOIN crm.sales c USING (id)",
		"guarded", "query: SELECT who, IF(MIN(n) = 0, NULL, SUM(DIV(6, n))) AS total FROM crm.sales GROUP BY who")
	r.load("shop", noon, sale(1, "ann", 6), sale(2, "ann", 6))
	r.load("crm", noon, sale(1, "ann", 2), sale(2, "bo", 3))
	r.settle()

	// The old row of one table and the new one of the other are never there together.
	r.load("shop", noon, sale(1, "ann", 6))
	r.load("crm", noon, sale(1, "ann", 2), sale(2, "bo", 0))
	r.settle()
	r.wantRows("SELECT * FROM m.joined", "(3)")
	r.wantRows("SELECT * FROM m.guarded", "(ann, 3)", "(bo, NULL)")

	r.load("crm", noon, sale(1, "ann", 1), sale(2, "bo", 0))
	r.settle()
	r.wantRows("SELECT * FROM m.guarded", "(ann, 6)", "(bo, NULL)")
	r.wantLastRun("guarded", "(keys, 1)")
	r.wantRows("SELECT DISTINCT status FROM meta.runs", "(succeeded)")
}

func TestStateIsVerifiedRebuiltAndDropped(t *testing.T) {
	const large = "query: SELECT who FROM shop.sales GROUP BY who HAVING SUM(n) > 5"
	r := newRig(t, "large", large)
	r.load("shop", noon, sale(1, "ann", 6), sale(2, "bo", 1))
	r.settle()
	state := testenv.Value(r.Warehouse.Catalog(t.Context(), 0)).Tables[r.states()[0]].Table
	r.overwrite("vandal", state, r.analyze("SELECT 'ann' AS s1_who, 1 AS s2_count, 6 AS s3_sum_n, 1 AS s4_count_n"), time.Time{})
	if found := testenv.Value(derive.Verify(t.Context(), r.Config, m("large"))); found.Missing != 1 || !strings.Contains(fmt.Sprint(found.Notes), "state") {
		t.Errorf("verify gave %+v", found)
	}
	testenv.Value(derive.Submit(t.Context(), r.Config, derive.Request{Model: m("large"), Full: true}))
	r.settle()
	if found := testenv.Value(derive.Verify(t.Context(), r.Config, m("large"))); !found.None() {
		t.Errorf("after a full run, verify gave %+v", found)
	}

	r.must(r.Warehouse.Drop(t.Context(), state.Name))
	r.load("shop", noon, sale(1, "ann", 6), sale(2, "bo", 1), sale(3, "bo", 5))
	r.settle()
	r.wantRows("SELECT * FROM m.large", "(ann)", "(bo)")

	r.edit("large", "query: SELECT who FROM shop.sales")
	r.settle()
	if left := r.states(); len(left) > 0 {
		t.Errorf("a model with no state has %v", left)
	}
	r.edit("large", large)
	r.settle()
	delete(r.files, "models/m/large.yaml")
	r.edit()
	testenv.Value(derive.Drop(t.Context(), r.Config, "large"))
	if left := r.states(); len(left) > 0 {
		t.Errorf("a dropped model has left %v", left)
	}
}

func TestARunThatFindsARebuildHalfDoneStillCatchesUp(t *testing.T) {
	r := newRig(t, "ids", "query: SELECT id FROM shop.sales")
	r.load("shop", noon, sale(1, "ann", 1))
	r.settle()
	r.edit("ids", "query: SELECT id, n FROM shop.sales")
	ctx, kill := context.WithCancel(t.Context())
	config := r.Config
	config.Warehouse = diesAtSwap{r.Warehouse, kill}
	r.must(derive.Run(ctx, config))

	r.load("shop", noon, sale(1, "ann", 2))
	r.settle()
	r.wantRows("SELECT * FROM m.ids", "(1, 2)")
}

type diesAtSwap struct {
	warehouse.Warehouse
	kill context.CancelFunc
}

func (w diesAtSwap) Swap(context.Context, warehouse.Lease, table.Name, table.Name) error {
	w.kill()
	return warehouse.ErrStale
}
