package bigquery_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"github.com/shopspring/decimal"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/bigquery"
	"example.com/sluice/internal/warehouse/bigquery/bigquerytest"
)

func TestManyRowsGoInAndComeOut(t *testing.T) {
	const count = 70_000 // more than one batch of a read, and than one append
	r := newRig(t, events)
	rows := make([]table.Row, count)
	for i := range rows {
		rows[i] = event(i, "name")
	}
	streams := map[string]bool{}
	r.Set(bigquerytest.Hooks{OnAppend: func(request *storagepb.AppendRowsRequest) bigquerytest.AppendFate {
		streams[request.GetWriteStream()] = true
		return bigquerytest.AppendFate{}
	}})
	staged := r.stage(events, rows...)
	r.stage(events, event(-1, "never committed"))
	r.commit(r.next(warehouse.Write{Table: events.Name, Rows: staged}))

	broken := 0
	r.Set(bigquerytest.Hooks{OnRows: func(batch int) error {
		if batch == 1 && broken == 0 {
			broken++
			return status.Error(codes.Unavailable, "broken by the proxy")
		}
		return nil
	}})
	got := r.read(r.query("SELECT id, name FROM core.events ORDER BY id"))
	r.Set(bigquerytest.Hooks{})
	if len(streams) > 2 || broken != 1 || len(got) != count {
		t.Fatalf("three appends used %d streams, and a read that broke %d times gave %d rows", len(streams), broken, len(got))
	}
	for i, row := range got {
		if !table.Struct(row...).Equal(table.Struct(rows[i]...)) {
			t.Fatalf("row %d is %v", i, row)
		}
	}

	jobs := len(r.Started())
	whole := sql.Select(events.Name, events.Schema.Pick("name", "id"))
	r.same("rows of the whole table", count, len(r.read(whole)))
	for row, err := range r.w.Read(t.Context(), whole) {
		must(t, err)
		r.same("the first column", "name", row[0].Text())
		break
	}
	r.same("jobs", jobs, len(r.Started()))
}

func TestValuesStayExact(t *testing.T) {
	scalars := table.Schema{
		column("ok", table.KindBool), column("ratio", table.KindFloat64), column("price", table.KindNumeric), column("raw", table.KindBytes),
		column("day", table.KindDate), column("clock", table.KindTime), column("local", table.KindDatetime), column("instant", table.KindTimestamp),
		column("doc", table.KindJSON), column("text", table.KindString),
	}
	values := []table.Value{
		table.Bool(true), table.Float64(math.Inf(-1)), table.Numeric(decimal.RequireFromString("-1.000000001")), table.Bytes([]byte{0, 255}),
		table.Date(table.MinDays), table.Time(1), table.Datetime(table.MaxMicros), table.Timestamp(-1), table.JSON(`[1,"a"]`), table.String("\"\\\n😀"),
	}
	nested := warehouse.Table{Name: table.Name{Dataset: "core", Table: "nested"}, Schema: append(scalars.Nullable(),
		table.Column{Name: "items", Type: table.ArrayOf(table.StructOf(scalars...))}, column("span", table.KindInterval))}
	row := append(table.Row{}, values...)
	row = append(row, table.Array(table.Struct(values...), table.Struct(make([]table.Value, len(values))...)), table.Interval(14, 3, 4))

	flat := warehouse.Table{Name: table.Name{Dataset: "core", Table: "flat"}, Schema: scalars}

	r := newRig(t, nested, flat)
	replace := func(t warehouse.Table, row table.Row) warehouse.Written {
		return r.commit(r.next(warehouse.Write{Table: t.Name, Scope: warehouse.Scope{Everything: true}, Rows: r.stage(t, row)})).Tables[t.Name]
	}
	replace(nested, row)
	r.same("through the Read API", []table.Row{row}, r.read(sql.Select(nested.Name, nested.Schema)))
	r.same("as JSON", []table.Row{row}, r.read(r.query("SELECT * FROM core.nested WHERE ok")))

	changing := slices.Clone(values)
	for _, v := range []table.Value{table.JSON("null"), table.Null, table.JSON("null")} {
		changing[scalars.Index("doc")] = v
		r.same("rows added when a JSON value becomes "+v.String(), int64(1), replace(flat, changing).Added)
	}

	stage, err := r.w.Stage(t.Context(), nested.Name, nested.Schema)
	must(t, err)
	for name, v := range map[string]table.Value{
		"doc": table.JSON(`{"n":123456789012345678901234567890}`), "items": table.Array(table.Null), "text": table.String(strings.Repeat("a", 20<<20)),
	} {
		bad := make(table.Row, len(row))
		bad[nested.Schema.Index(name)] = v
		err := stage.Append(t.Context(), []table.Row{row, bad})
		if refused, ok := errors.AsType[*warehouse.ValueError](err); !ok || refused.Row != 1 || refused.Column != name {
			t.Errorf("a value in %s that BigQuery cannot hold gave %v", name, err)
		}
	}
}

func TestOpenRefusesWhatItCannotUse(t *testing.T) {
	e := newEmulated(t)
	refused := func(config bigquery.Config, want string) {
		t.Helper()
		if _, err := bigquery.Open(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
	config := e.config
	config.Project = ""
	refused(config, "warehouse.bigquery.project")
	config = e.config
	config.StorageEndpoint = ""
	refused(config, "storage_endpoint")

	e.CreateForeign(t, warehouse.RunsTable)
	refused(e.config, warehouse.ErrForeign.Error())
	e.CreateForeign(t, table.Name{Dataset: "sluice_state", Table: "catalog"})
	refused(e.config, "has format")
}
