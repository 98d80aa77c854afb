package table_test

import (
	"encoding/json"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/shopspring/decimal"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/table/tabletest"
)

var (
	integer = table.Of(table.KindInt64)
	text    = table.Of(table.KindString)
)

func TestValuesAreEqualOnlyIfIdentical(t *testing.T) {
	distinct := func() []table.Value {
		return []table.Value{
			table.Null, table.Bool(false), table.Int64(0), table.Float64(0), table.Float64(math.Copysign(0, -1)), table.Float64(math.NaN()),
			table.String(""), table.Bytes(nil), table.Date(0), table.Time(0), table.Datetime(0), table.Timestamp(0),
			table.Numeric(decimal.Zero), table.BigNumeric(decimal.Zero), table.Interval(1, 0, 0), table.Interval(0, 30, 0),
			table.Array(), table.Array(table.Null), table.Struct(), table.Struct(table.Null),
		}
	}
	for i, v := range distinct() {
		for j, w := range distinct() {
			if v.Equal(w) != (i == j) {
				t.Errorf("%s %s equals %s %s: %v", v.Kind(), v, w.Kind(), w, v.Equal(w))
			}
		}
	}
	if !table.Numeric(decimal.RequireFromString("1.50")).Equal(table.Numeric(decimal.New(15, -1))) {
		t.Error("trailing zeros tell two decimals apart")
	}
	if !table.Instant(time.Time{}).IsNull() {
		t.Error("the zero time is not NULL")
	}
}

func TestAppendJSON(t *testing.T) {
	for want, v := range map[string]table.Value{
		`null`:                          table.Null,
		`-9223372036854775808`:          table.Int64(math.MinInt64),
		`0.1`:                           table.Float64(0.1),
		`1e+21`:                         table.Float64(1e21),
		`"NaN"`:                         table.Float64(math.NaN()),
		`"-Infinity"`:                   table.Float64(math.Inf(-1)),
		`"-0.05"`:                       table.Numeric(decimal.New(-50, -3)),
		`"a\"\n<é"`:                     table.String("a\"\n<é"),
		`"AP8="`:                        table.Bytes([]byte{0, 255}),
		`"{\"a\": 1}"`:                  table.JSON(`{"a": 1}`),
		`"0001-01-01"`:                  table.Date(table.MinDays),
		`"00:00:01.5"`:                  table.Time(1_500_000),
		`"1969-12-31T23:59:59.999999"`:  table.Datetime(-1),
		`"9999-12-31T23:59:59.999999Z"`: table.Timestamp(table.MaxMicros),
		`"-1-2 3 -0:0:0.500"`:           table.Interval(-14, 3, -500_000),
	} {
		if got := string(table.AppendJSON(nil, table.Of(v.Kind()), v)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	columns := table.Schema{{Name: "a", Type: table.ArrayOf(integer)}, {Type: text}}
	if got := string(columns.AppendJSON(nil, table.Row{table.Array(table.Int64(1), table.Null), table.Null})); got != `{"a":[1,null],"_field_2":null}` {
		t.Error(got)
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	for seed := range uint64(2000) {
		r := tabletest.New(seed)
		typ := table.StructOf(r.Schema(2)...)
		v, form := r.Value(typ), table.FormOf(table.Column{Type: typ})
		plain, inline := table.AppendJSON(nil, typ, v), form.AppendJSON(nil, v)
		if got, err := table.ParseJSON(typ, plain); err != nil || !got.Equal(v) {
			t.Fatalf("seed %d: %s became %s, %v", seed, plain, got, err)
		}
		if got, err := (table.Parser{InlineJSON: true}).JSON(&form, inline); err != nil || !got.Equal(v) {
			t.Fatalf("seed %d: inline %s became %s, %v", seed, inline, got, err)
		}
		for i, field := range v.Items() {
			if field.IsNull() || field.Kind() >= table.KindArray {
				continue
			}
			if got, err := table.Parse(typ.Fields[i].Type, field.String()); err != nil || !got.Equal(field) {
				t.Fatalf("seed %d: %s %s became %s, %v", seed, field.Kind(), field, got, err)
			}
		}
	}
}

func TestScaledAgreesWithBigArithmetic(t *testing.T) {
	r := tabletest.New(1)
	for range 5000 {
		unscaled, scale := r.Value(integer).Int64(), r.IntN(39)
		if got, want := table.Scaled(table.KindBigNumeric, unscaled, scale), table.BigNumeric(decimal.New(unscaled, int32(-scale))); !got.Equal(want) {
			t.Fatalf("%d at scale %d is %s, want %s", unscaled, scale, got, want)
		}
	}
}

func TestTypes(t *testing.T) {
	typ := table.ArrayOf(table.StructOf(table.Column{Name: "id", Type: integer, Required: true}, table.Column{Name: "tag", Type: text}))
	if got := typ.String(); got != "ARRAY<STRUCT<id INT64, tag STRING>>" {
		t.Error(got)
	}
	const stored = `{"kind":"ARRAY","elem":{"kind":"STRUCT","fields":[{"name":"id","type":{"kind":"INT64"},"required":true},{"name":"tag","type":{"kind":"STRING"}}]}}`
	if got, err := json.Marshal(typ); err != nil || string(got) != stored {
		t.Errorf("stored as %s, %v", got, err)
	}
	var back table.Type
	if err := json.Unmarshal([]byte(stored), &back); err != nil || !back.Equal(typ) {
		t.Errorf("read back as %s, %v", back, err)
	}
	if !typ.Equal(table.ArrayOf(table.StructOf(table.Column{Name: "ID", Type: integer}, table.Column{Name: "Tag", Type: text}))) {
		t.Error("letter case or a mode tells two types apart")
	}
	if typ.Equal(table.ArrayOf(table.StructOf(table.Column{Name: "id", Type: text}, table.Column{Name: "tag", Type: text}))) {
		t.Error("a field's type does not tell two types apart")
	}
	for name, want := range map[string]table.Kind{"integer": table.KindInt64, "Timestamp": table.KindTimestamp, "NULL": table.KindNull, "varchar": table.KindNull} {
		if got, ok := table.ParseKind(name); got != want || ok != (want != table.KindNull) {
			t.Errorf("%s is %s, %v", name, got, ok)
		}
	}
}

func TestSchemas(t *testing.T) {
	s := table.Schema{{Name: "Id", Type: integer, Required: true}, {Name: "_SLUICE_window", Type: integer}, {Name: "tag", Type: text}}
	if got := s.Visible().Names(); !slices.Equal(got, []string{"Id", "tag"}) {
		t.Errorf("visible: %v", got)
	}
	if got := s.Pick("TAG", "id").Names(); !slices.Equal(got, []string{"tag", "Id"}) {
		t.Errorf("picked: %v", got)
	}
	if s.Nullable().Equal(s) || !s[0].Required || s[1].Name != "_SLUICE_window" {
		t.Errorf("a derived schema is not a copy: %v", s)
	}
}

func TestNames(t *testing.T) {
	var names map[table.Name]int
	if err := json.Unmarshal([]byte(`{"core.payments":1}`), &names); err != nil || names[table.Name{Dataset: "core", Table: "payments"}] != 1 {
		t.Errorf("got %v, %v", names, err)
	}
	for _, bad := range []string{"", "core", "core.", ".payments"} {
		if name, err := table.ParseName(bad); err == nil {
			t.Errorf("%q is taken for %s", bad, name)
		}
	}
}
