package warehousetest

import (
	"fmt"
	"math"

	"github.com/google/go-cmp/cmp"
	"github.com/shopspring/decimal"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

func person(id int64, name string) table.Row { return table.Row{table.Int64(id), table.String(name)} }

func stagedRowsShowOnceCommitted(h *harness) {
	h.ensure(visits)
	staged := h.stage(visits, []table.Row{person(1, "a")}, []table.Row{person(2, "b")})
	other := h.stage(visits, []table.Row{person(3, "c")})
	h.wantTable(visits)
	if v := h.version(visits.Name); v != 0 {
		h.Fatalf("version before the first write = %d, want 0", v)
	}

	first := h.write(adding(visits, staged)).Tables[visits.Name]
	h.wantTable(visits, "(1, a)", "(2, b)")
	if state := h.catalog().Tables[visits.Name]; first.Added != 2 || state.Version != first.Version || state.FeedStart != first.Version || state.Writer != writerName {
		h.Fatalf("first write %+v left the state %+v", first, state)
	}

	h.write(adding(visits, other))
	h.wantTable(visits, "(1, a)", "(2, b)", "(3, c)")
	h.wantFeed(visits, first.Version, "(3, c, 1)")
}

func everyTypeComesBack(h *harness) {
	point := table.StructOf(column("x", table.KindInt64), table.Column{Name: "tags", Type: table.ArrayOf(table.Of(table.KindString))})
	samples := []struct {
		table.Type
		table.Value
	}{
		{table.Of(table.KindInt64), table.Int64(math.MinInt64)},
		{table.Of(table.KindBool), table.Bool(true)},
		{table.Of(table.KindFloat64), table.Float64(0.1)},
		{table.Of(table.KindNumeric), table.Numeric(decimal.RequireFromString("-99999999999999999999999999999.999999999"))},
		{table.Of(table.KindBigNumeric), table.BigNumeric(decimal.RequireFromString("55.066315446079813"))},
		{table.Of(table.KindString), table.String("é€😀")},
		{table.Of(table.KindBytes), table.Bytes([]byte{0, 255, 39})},
		{table.Of(table.KindDate), table.Date(-1)},
		{table.Of(table.KindTime), table.Time(86399999999)},
		{table.Of(table.KindDatetime), table.Datetime(1767607200000001)},
		{table.Of(table.KindTimestamp), table.Timestamp(-43199999999)},
		{table.Of(table.KindJSON), table.JSON(`{"a":[1,null]}`)},
		{table.ArrayOf(table.Of(table.KindInt64)), table.Array(table.Int64(2), table.Int64(1))},
		{point, table.Struct(table.Null, table.Array(table.String("")))},
	}
	all := warehouse.Table{Name: table.Name{Dataset: "core", Table: "all_types"}, Key: []string{"c0"}}
	var full, sparse table.Row
	for i, s := range samples {
		if emulated, ok := h.storage.(Emulated); ok && emulated.Lacks(s.Type.Kind) {
			continue
		}
		all.Schema = append(all.Schema, table.Column{Name: fmt.Sprint("c", i), Type: s.Type})
		full = append(full, s.Value)
		if s.Type.Kind == table.KindArray {
			sparse = append(sparse, table.Array()) // BigQuery stores a NULL array as an empty one
		} else {
			sparse = append(sparse, table.Null)
		}
	}
	h.ensure(all)
	want := []table.Row{sparse, full}
	staged := h.stage(all, want)
	first := h.write(everything(all, staged)).Tables[all.Name]

	got, err := warehouse.ReadAll(h.ctx, h.w, h.query("SELECT * FROM core.all_types ORDER BY c0"))
	h.must(err)
	if diff := cmp.Diff(want, got); diff != "" {
		h.Fatalf("rows (-want +got):\n%s", diff)
	}
	if again := h.write(everything(all, staged)).Tables[all.Name]; again != (warehouse.Written{Version: first.Version}) {
		h.Fatalf("writing the same rows again gave %+v, want no change", again)
	}
}

func textStaysText(h *harness) {
	const text = "'; DROP TABLE x; -- \" ` \\ @p ?\n"
	odd := warehouse.Table{
		Name:        table.Name{Dataset: "core", Table: "select"},
		Description: text,
		Schema:      table.Schema{column("order", table.KindString), {Name: "From", Type: table.Of(table.KindString), Description: text}},
		Key:         []string{"order"},
	}
	h.ensure(odd)
	c := h.next(everything(odd, h.stage(odd, []table.Row{{table.String(text), table.String("staged")}})))
	c.Progress = table.AppendJSON(nil, table.Of(table.KindString), table.String(text))
	h.commit(c)
	literal := sql.Values(odd.Schema, []table.Row{{table.String(text), table.String(text)}})
	h.write(within(odd, sql.Values(odd.Schema[:1], []table.Row{{table.String(text)}}), literal))
	h.wantTable(odd, "("+text+", "+text+")")

	h.claim()
	if string(h.writer.Progress) != string(c.Progress) {
		h.Fatalf("progress = %s, want %s", h.writer.Progress, c.Progress)
	}
}

func tablesChangeTogether(h *harness) {
	h.ensure(users, visits)
	h.write(everything(users, h.people("1, 'a'")), adding(visits, nil))
	before := h.catalog()

	_, err := h.try(h.next(everything(users, h.people("1, 'b'")), adding(visits, h.query("SELECT 1 AS id, IF(id > 0, ERROR('boom'), '') AS name FROM core.users"))))
	if err == nil {
		h.Fatal("a commit whose second write raises an error succeeded")
	}
	h.wantTable(users, "(1, a)")
	h.wantFeed(users, 0)
	if diff := cmp.Diff(before.Tables, h.catalog().Tables); diff != "" {
		h.Fatalf("a failed commit changed the catalog:\n%s", diff)
	}

	h.write(everything(users, h.people("1, 'b'")), adding(visits, h.query("SELECT * FROM core.users")))
	h.wantTable(visits, "(1, b)")
}

func writesApplyInOrder(h *harness) {
	h.ensure(users)
	first := h.write(everything(users, h.people("1, 'a'"))).Tables[users.Name]
	one := h.query("SELECT 1 AS id")
	got := h.write(
		within(users, one, h.people("1, 'b'")),
		within(users, one, h.query("SELECT id, name || 'c' AS name FROM core.users")),
	).Tables[users.Name]
	h.wantTable(users, "(1, bc)")
	h.wantRows(fmt.Sprintf("SELECT name, _sluice_sign, _sluice_version = %d FROM sluice_feeds.core__users WHERE _sluice_version > %d", got.Version, first.Version),
		"(a, -1, false)", "(b, 1, false)", "(b, -1, true)", "(bc, 1, true)")
}

func readersSeeWholeCommits(h *harness) {
	h.ensure(users, visits)
	h.write(everything(users, h.people("0, ''")), everything(visits, h.people("0, ''")))
	balance := h.query("SELECT (SELECT SUM(id) FROM core.users) - (SELECT SUM(id) FROM events.visits)")

	done := make(chan struct{})
	var reader errgroup.Group
	reader.Go(func() error {
		for {
			rows, err := warehouse.ReadAll(h.ctx, h.w, balance)
			if err != nil {
				return err
			}
			if !rows[0][0].Equal(table.Int64(0)) {
				return fmt.Errorf("a reader saw the tables %s apart", rows[0][0])
			}
			select {
			case <-done:
				return nil
			default:
			}
		}
	})
	defer func() {
		close(done)
		h.must(reader.Wait())
	}()
	for i := range 5 {
		rows := h.people(fmt.Sprintf("%d, ''", i+1))
		h.write(everything(users, rows), everything(visits, rows))
	}
}
