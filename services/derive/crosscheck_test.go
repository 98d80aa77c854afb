package derive_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/derive"
)

// In these tests a sale by "order" is an order, and one by "item" is an item of the order n.
const (
	ordersModel = "merge_key: id\nquery: SELECT id FROM shop.sales WHERE who = 'order'\n"
	itemsModel  = "merge_key: id\nquery: SELECT id, n AS order_id FROM shop.sales WHERE who = 'item'\n"
	referencing = "checks: [{references: {column: order_id, table: m.orders, to: id}}]\n"
	balancing   = "checks: [{name: balance, sql: 'SELECT 1 AS x FROM UNNEST([1]) WHERE " +
		"(SELECT COUNT(*) FROM m.items) != (SELECT COUNT(*) FROM m.orders)'}]\n"
)

func order(id int) string { return fmt.Sprintf("%d order 0 2025-03-01 11:30", id) }
func item(id int) string  { return fmt.Sprintf("%d item %d 2025-03-01 11:30", 1000+id, id) }

// paired gives an order and its item for each id.
func paired(ids ...int) (rows []string) {
	for _, id := range ids {
		rows = append(rows, order(id), item(id))
	}
	return rows
}

// only runs some models, and leaves the others behind.
func (r *rig) only(names ...string) error {
	config := r.Config
	config.UntilIdle = true
	config.Only = func(name table.Name) bool { return strings.Contains(fmt.Sprint(names), name.Table) }
	return derive.Run(r.Context(), config)
}

// checkedProjects are ways to lay out items and orders over one source, without the check.
var checkedProjects = map[string][]string{
	"siblings":  {"items", itemsModel, "orders", ordersModel},
	"scheduled": {"items", itemsModel, "orders", ordersModel + "schedule: 0 0 1 1 *\n"},
	"chains": {
		"items", "merge_key: id\nquery: SELECT * FROM m.left\n", "left", itemsModel,
		"orders", "query: SELECT * FROM m.right\n", "right", ordersModel,
	},
	"downstream": {
		"items", itemsModel, "right", ordersModel,
		"orders", "merge_key: id\nquery: SELECT o.id, COUNT(i.id) AS items FROM m.right o LEFT JOIN m.items i ON i.order_id = o.id GROUP BY 1\n",
	},
	"mutual": {"items", itemsModel, "orders", ordersModel + "checks: [{references: {column: id, table: m.items, to: order_id}}]\n"},
}

func newCheckedRig(t *testing.T, project, check string) *rig {
	models := append([]string{}, checkedProjects[project]...)
	models[1] += check
	return newRig(t, models...)
}

func TestACheckPassesValidDataWhicheverModelIsAhead(t *testing.T) {
	testenv.NotQuick(t)
	for project := range checkedProjects {
		for kind, check := range map[string]string{"references": referencing, "sql": balancing} {
			t.Run(project+" "+kind, func(t *testing.T) {
				r := newCheckedRig(t, project, check)
				r.load("shop", noon, paired(1)...)
				r.settle()
				random := rand.New(rand.NewPCG(1, 2))
				for round := range 8 {
					r.load("shop", noon, paired(round+2, random.IntN(2))...)
					r.must(r.only([]string{"items", "orders", "left items", "right orders"}[round%4]))
					r.must(r.only("items"))
				}
				r.load("shop", noon, paired(20)...)
				r.settle()
				r.wantRows("SELECT order_id FROM m.items", "(20)")
				if s := r.status("items"); s.State != derive.Fresh {
					t.Errorf("the status is %+v", s)
				}
			})
		}
	}
}

func TestACheckAcrossModelsCatchesRealViolations(t *testing.T) {
	for _, project := range []string{"siblings", "chains", "downstream"} {
		for name, check := range map[string]string{"order_id references": referencing, "balance": balancing} {
			t.Run(project+" "+name, func(t *testing.T) {
				r := newCheckedRig(t, project, check)
				r.load("shop", noon, item(1))
				testenv.WantError(t, r.try(), "m.items", name)
				r.load("shop", noon, paired(1, 2)...)
				r.settle()

				r.load("shop", noon, append(paired(1, 2), item(3))...)
				testenv.WantError(t, r.only("left items"), name)
				r.wantRows("SELECT order_id FROM m.items", "(1)", "(2)")
				r.load("shop", noon, paired(1, 2, 3)...)
				r.settle()

				r.load("shop", noon, append(paired(1, 2), item(3))...)
				testenv.WantError(t, r.try(), name)
				r.load("shop", noon, paired(1, 2, 3)...)
				r.settle()
				r.wantRows("SELECT id FROM m.orders", "(1)", "(2)", "(3)")
			})
		}
	}
}

const crmOrdersModel = "merge_key: id\nquery: SELECT id FROM crm.sales\n"

func TestAChangeToTheReferencedTableAloneIsChecked(t *testing.T) {
	r := newRig(t, "items", itemsModel+referencing, "orders", crmOrdersModel)
	r.load("shop", noon, item(1))
	r.load("crm", noon, order(1))
	r.settle()
	r.load("crm", noon)
	testenv.WantError(t, r.try(), "m.items", `"order_id":1`)
	r.load("crm", noon, order(1))
	r.settle()
	before := r.counted.queries.Load()
	r.settle()
	if queries := r.counted.queries.Load() - before; queries != 0 {
		t.Errorf("with nothing changed, the check took %d queries", queries)
	}
}

// The source changes between the planning and the commit of every step, so no two models are ever at one state.
func TestACheckedModelKeepsUpWithSteadyWrites(t *testing.T) {
	testenv.NotQuick(t)
	for _, project := range []string{"siblings", "downstream"} {
		t.Run(project, func(t *testing.T) {
			r := newCheckedRig(t, project, referencing)
			r.load("shop", noon, paired(1)...)
			var mu sync.Mutex
			newest := 1
			r.counted.beforeCommit = func(context.Context, warehouse.Commit) error {
				mu.Lock()
				defer mu.Unlock()
				if newest < 60 {
					newest++
					r.load("shop", noon, paired(newest)...)
				}
				return nil
			}
			r.serve()
			testenv.Eventually(t, func() error { return r.gives("SELECT COUNT(*) > 0 FROM meta.runs WHERE model = 'm.items'", "(true)") })
			testenv.Eventually(t, func() error { return r.gives("SELECT order_id FROM m.items", "(60)") })
			r.wantRows("SELECT error FROM meta.runs WHERE status = 'failed'")
			r.wantRows("SELECT COUNT(*) > 3 FROM meta.runs WHERE model = 'm.items'", "(true)")
		})
	}
}

func TestAReferenceMayLieInAWindowThatIsStillOpen(t *testing.T) {
	const hourly = "strategy: append\nschedule: 0 * * * *\nquery: SELECT id FROM shop.sales WHERE who = 'order' AND " + inWindow
	for name, orders := range map[string]string{"apart": hourly, "downstream": hourly + " AND id IN (SELECT order_id FROM m.items)"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "items", itemsModel+referencing, "orders", orders)
			r.load("shop", "2025-03-01 11:40", paired(1)...)
			r.settle()
			r.load("shop", "2025-03-01 11:45", paired(1, 2)...)
			r.settle()
			r.wantRows("SELECT id FROM m.orders")
			r.load("shop", "2025-03-01 11:50", append(paired(1, 2), item(3))...)
			testenv.WantError(t, r.try(), `"order_id":3`)
		})
	}
}

func TestACheckOfADownstreamWindowedModelFollowsItsRun(t *testing.T) {
	r := newRig(t,
		"items", "merge_key: id\nquery: SELECT id, ts FROM shop.sales\n"+balancing,
		"orders", "strategy: append\nschedule: 0 * * * *\nquery: SELECT id FROM m.items WHERE id < 9 AND "+inWindow)
	for _, rows := range [][]string{{order(1)}, {order(1), order(2)}} {
		r.load("shop", noon, rows...)
		r.settle()
	}
	r.load("shop", noon, order(1), order(2), order(9))
	testenv.WantError(t, r.try(), "balance")
}

// A loader's time is far ahead in these tests once it has all that was written before the check ran.
const longAfter = "2999-01-01 00:00"

func TestACheckAcrossSourcesWaitsForTheOneThatLags(t *testing.T) {
	r := newRig(t, "items", itemsModel+referencing, "orders", crmOrdersModel)
	r.load("shop", longAfter, item(1))
	r.load("crm", noon, order(1))
	r.settle()
	r.serve()
	waits := func() error {
		if s := r.status("items"); s.State != derive.Updating || !strings.Contains(s.Detail, "waits for crm.sales") {
			return fmt.Errorf("the status is %+v", s)
		}
		return nil
	}

	r.load("shop", longAfter, item(1), item(2))
	testenv.Eventually(t, waits)
	r.load("crm", longAfter, order(1), order(2))
	testenv.Eventually(t, func() error { return r.gives("SELECT order_id FROM m.items", "(1)", "(2)") })
	r.wantRows("SELECT error FROM meta.runs WHERE status = 'failed'")

	r.load("crm", noon, order(1), order(2))
	r.load("shop", longAfter, item(1), item(2), item(3), item(4))
	testenv.Eventually(t, waits)
	r.load("crm", longAfter, order(1), order(2), order(3))
	testenv.Eventually(t, func() error {
		return r.gives(`SELECT DISTINCT error LIKE '%"order_id":4%' FROM meta.runs WHERE status = 'failed'`, "(true)")
	})
	r.wantRows("SELECT order_id FROM m.items", "(1)", "(2)")
}

// Whenever a step begins, the newest item has been loaded and its order has not.
func TestASourceThatAlwaysLagsStarvesNoModel(t *testing.T) {
	testenv.NotQuick(t)
	r := newRig(t, "items", itemsModel+"checks: [{references: {column: order_id, table: crm.sales, to: id}}]\n")
	var items, orders []string
	grow := func() {
		r.load("crm", longAfter, orders...)
		items, orders = append(items, item(len(items))), append(orders, order(len(orders)))
		r.load("shop", longAfter, items...)
	}
	grow()
	var mu sync.Mutex
	var seq int64
	r.counted.beforeCommit = func(_ context.Context, c warehouse.Commit) error {
		mu.Lock()
		defer mu.Unlock()
		if c.Seq != seq {
			seq = c.Seq
			grow()
		}
		return nil
	}
	r.DefaultLag = 10 * time.Millisecond
	r.serve()
	testenv.Eventually(t, func() error { return r.gives("SELECT COUNT(*) > 2 FROM meta.runs", "(true)") })
	r.wantRows("SELECT error FROM meta.runs WHERE status = 'failed'")
}

func TestAFailedCheckHidesPersonalDataOfAnyTableUnderAnyName(t *testing.T) {
	r := newRig(t, "people", "pii: who\nquery: SELECT who FROM shop.sales",
		"ids", "query: SELECT id FROM shop.sales\nchecks: [{name: none, sql: SELECT LOWER(who) AS name FROM m.people}]")
	r.load("shop", noon, "1 secret 1 "+noon)
	testenv.WantError(t, r.try(), `{"name":"[pii]"}`)
}

func TestAFailedQueryShowsNoPersonalData(t *testing.T) {
	for _, value := range []string{"CAST(who AS INT64)", "IF(who = '', 1, ERROR(who))", "PARSE_DATE('%F', who)"} {
		r := newRig(t, "people", "pii: who\nquery: SELECT who FROM shop.sales", "bad", "query: SELECT "+value+" AS v FROM m.people")
		r.load("shop", noon, "1 secret 1 "+noon)
		err := r.try()
		if testenv.WantError(t, err, "personal data"); strings.Contains(err.Error(), "secret") {
			t.Errorf("%s shows the value: %v", value, err)
		}
	}
}

func TestATrialShowsNoPersonalData(t *testing.T) {
	r := newRig(t, "people", "pii: who\nquery: SELECT id, who FROM shop.sales")
	r.load("shop", noon, "1 secret 1 "+noon)
	r.settle()
	r.edit("people", "pii: who\nquery: SELECT id, who FROM shop.sales WHERE id > 1")
	trials, err := derive.TryOut(t.Context(), r.Config, "dev")
	if r.must(err); fmt.Sprint(trials[0].Samples) != `[- {"id":1,"who":"[pii]"}]` {
		t.Errorf("the samples are %s", trials[0].Samples)
	}
}
