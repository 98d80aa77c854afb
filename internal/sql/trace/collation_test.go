package trace_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/sqltest"
	"example.com/sluice/internal/sql/trace"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

func TestCollatedGroupsAreNotTraced(t *testing.T) {
	q := analyse(t, "SELECT COLLATE(k, '') AS s, n FROM (SELECT COLLATE(s, 'und:ci') AS k, COUNT(*) AS n FROM src.users GROUP BY k)")
	name := table.Name{Dataset: "m", Table: "names"}
	stages := trace.Stages(q, warehouse.Table{Name: name, Schema: q.Schema}, []table.Name{warehouse.WorkTable("state1", name)})
	if len(stages) != 1 || stages[0].Method != trace.Whole || !strings.Contains(stages[0].Keys.Inputs[0].How, "COLLATE") {
		t.Errorf("got %+v", stages[0])
	}
}

// Recomputing the touched keys must give the new rows, also by way of the GoogleSQL that BigQuery is sent.
func TestKeysFollowCollatedComparisonsAndSketches(t *testing.T) {
	e := newEngine(t)
	const kept, added = "(1, 1, 'ann', NULL), (2, 1, 'Bo', NULL), (3, 2, 'cy', NULL)", "(4, 1, 'ANN', NULL), (5, 1, 'Zed', NULL)"
	people := rowsOf(t, "(7, 0, 'Ann', NULL), (8, 0, 'CY', NULL)")
	before, now := tables{users: people, orders: rowsOf(t, kept)}, tables{users: people, orders: rowsOf(t, kept+", "+added)}
	for _, text := range []string{
		"SELECT u.id AS k, COUNT(o.id) AS n FROM src.users u LEFT JOIN src.orders o ON COLLATE(u.s, 'und:ci') = o.s GROUP BY k",
		"SELECT s AS k, COUNT(*) AS n FROM src.orders WHERE COLLATE(s, 'und:ci') = 'Ann' GROUP BY k",
		"SELECT a AS k, COLLATE(MAX(COLLATE(s, 'und:ci')), '') AS n FROM src.orders GROUP BY k",
		"SELECT a AS k, HLL_COUNT.INIT(s) AS n FROM src.orders GROUP BY k",
	} {
		q := analyse(t, text)
		plan := trace.Keys(q, []string{"k"})
		if slices.ContainsFunc(plan.Inputs, func(input trace.KeyInput) bool { return !input.Traced }) {
			t.Errorf("%s: %s", text, outline(plan))
			continue
		}
		touched := plan.Touched(tables{orders: rowsOf(t, added)})
		keys := e.run(t, analyse(t, googleSQL(t, touched)), now)
		rows := slices.DeleteFunc(e.run(t, q, before), func(row table.Row) bool {
			return slices.ContainsFunc(keys, func(key table.Row) bool { return key[0].Equal(row[0]) })
		})
		restricted := analyse(t, googleSQL(t, plan.Restrict(sql.Values(touched.Schema, keys))))
		got, want := sqltest.Spell(append(rows, e.run(t, restricted, now)...)), sqltest.Spell(e.run(t, q, now))
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", text, got, want)
		}
	}
}
