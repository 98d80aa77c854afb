package render_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/builtin"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
)

var moments = []string{
	"0001-01-01 00:00:00", "0999-12-31 23:59:59.999999", "1582-10-10 01:02:03", "1969-12-31 23:59:59.4995", "1970-01-01 00:00:00",
	"2021-01-03 12:30:00.5", "2024-01-31 23:00:00", "2024-02-29 00:00:00.000001", "9999-12-31 23:59:59.999999",
}

var edges = map[table.Kind][]string{
	table.KindBool:    {"true", "false"},
	table.KindInt64:   {"0", "1", "-1", "2", "-7", "13", "10000", "4294967296", "9007199254740993", "9223372036854775807", "-9223372036854775808"},
	table.KindFloat64: {"0", "0.5", "-2.5", "0.49999999999999994", "3", "1e-320", "9.3e18", "1.7e308", "-1.7e308", "inf", "-inf", "nan"},
	table.KindNumeric: {"0", "0.5", "-2.5", "1.1", "0.000000001", "-0.333333335", "8999999.123456789", "9999999998.999999999", "123456789012.345678901", "99999999999999999999999999999.999999999"},
	table.KindString:  {"", "a", "Ab c", "ß", "e\u0301😀x", "a%", "_", "%", `\`, `a\%`, "a,b,", ",", "a\nb", "a\x00b", "("},
	table.KindBytes:   {"", "a", "\xff\x00"},
	table.KindDate:    {"0001-01-01", "0999-12-31", "1582-10-10", "1969-12-31", "2021-01-03", "2024-01-31", "2024-02-29", "9999-12-31"},

	table.KindDatetime: moments, table.KindTimestamp: moments,
}

// TestNativesAgreeWithBuiltins gives awkward values to each call that DuckDB computes itself.
func TestNativesAgreeWithBuiltins(t *testing.T) {
	h := newHarness(t)
	for _, key := range render.NativeCalls() {
		name, rest, _ := strings.Cut(key, " ")
		if kinds := kindsOf(rest); len(kinds) > 0 {
			h.agree(spell(name, len(kinds)), kinds...)
		}
	}
	for _, key := range render.NativeCasts() {
		kinds := kindsOf(key)
		h.agree("CAST(a AS "+kinds[1].String()+")", kinds[0])
	}
	h.agree("CONCAT(a, b)", table.KindString, table.KindString)
	h.agree("CONCAT(a, b)", table.KindBytes, table.KindBytes)
	for _, operator := range "+-*/" {
		h.agree("a "+string(operator)+" b", table.KindFloat64, table.KindFloat64)
	}
	h.agree("a - b", table.KindDate, table.KindInt64)
	for kind, parts := range map[table.Kind]string{
		table.KindDate: "DAY MONTH QUARTER YEAR", table.KindDatetime: "MILLISECOND HOUR DAY MONTH YEAR", table.KindTimestamp: "MICROSECOND MILLISECOND SECOND MINUTE HOUR DAY",
	} {
		for part := range strings.FieldsSeq(parts) {
			h.agree(fmt.Sprintf("%s_ADD(a, INTERVAL b %s)", kind, part), kind, table.KindInt64)
			h.agree(fmt.Sprintf("%s_DIFF(a, b, %s)", kind, part), kind, kind)
			h.agree(fmt.Sprintf("%s_TRUNC(a, %s)", kind, part), kind)
		}
	}
	for part := range strings.FieldsSeq("YEAR ISOYEAR QUARTER MONTH ISOWEEK DAY DAYOFWEEK DAYOFYEAR HOUR MINUTE SECOND") {
		h.agree("EXTRACT("+part+" FROM a)", table.KindTimestamp)
	}
	for _, form := range []string{
		"DATE(a, %q)", "EXTRACT(DATE FROM a AT TIME ZONE %q)", "EXTRACT(DATETIME FROM a AT TIME ZONE %q)", "EXTRACT(HOUR FROM a AT TIME ZONE %q)",
		"EXTRACT(DAYOFWEEK FROM a AT TIME ZONE %q)", "TIMESTAMP_TRUNC(a, DAY, %q)", "TIMESTAMP_TRUNC(a, QUARTER, %q)",
	} {
		h.agree(fmt.Sprintf(form, "America/New_York"), table.KindTimestamp)
		h.agree(fmt.Sprintf(form, "+05:45"), table.KindTimestamp)
	}
}

func kindsOf(names string) (kinds []table.Kind) {
	for name := range strings.FieldsSeq(names) {
		kind, _ := table.ParseKind(name)
		kinds = append(kinds, kind)
	}
	return kinds
}

func spell(name string, count int) string {
	operators := map[string]string{
		"$add": "a + b", "$subtract": "a - b", "$multiply": "a * b", "$divide": "a / b", "$unary_minus": "-a", "$like": "a LIKE b",
		"$bitwise_and": "a & b", "$bitwise_or": "a | b", "$bitwise_xor": "a ^ b", "$extract_date": "EXTRACT(DATE FROM a)",
	}
	if text, ok := operators[name]; ok {
		return text
	}
	return name + "(" + "a, b, c"[:3*count-2] + ")"
}

func (h harness) edgeValues(kind table.Kind) []table.Value {
	values := []table.Value{table.Null}
	for _, text := range edges[kind] {
		v, err := builtinFor(builtin.Cast, table.Of(kind), table.Of(table.KindString)).Call([]table.Value{table.String(text)})
		h.must(err)
		values = append(values, v)
	}
	return values
}

func builtinFor(name string, result table.Type, args ...table.Type) *builtin.Function {
	f, _ := builtin.Lookup(builtin.Signature{Name: name, Result: result, Args: args})
	return f
}

// agree computes an expression of the columns a, b and c for every combination of edge values.
func (h harness) agree(expression string, kinds ...table.Kind) {
	name, schema, inputs := table.Name{Dataset: "d", Table: "t"}, table.Schema{}, []table.Row{nil}
	for i, kind := range kinds {
		var longer []table.Row
		for _, v := range h.edgeValues(kind) {
			for _, row := range inputs {
				longer = append(longer, append(row[:i:i], v))
			}
		}
		schema, inputs = append(schema, column("abc"[i:i+1], kind)), longer
	}
	q, err := h.analyzer.Analyze("SELECT "+expression+" FROM d.t", sql.Env{Tables: sql.Schemas{name: schema}})
	h.must(err)
	f, keywords := builtinFor(builtin.Cast, q.Schema[0].Type), table.Row{}
	if call, ok := q.Root.(*sql.Project).Computed[0].Expr.(*sql.Call); ok {
		f = builtinFor(call.Name, call.Type)
		for _, arg := range call.Args {
			switch arg := arg.(type) {
			case *sql.Keyword:
				keywords = append(keywords, table.String(arg.Name))
			case *sql.Const:
				keywords = append(keywords, arg.Value)
			}
		}
	}
	var valid []table.Row
	var wants []table.Value
	for i, row := range inputs {
		want, fault := f.Call(append(row[:len(row):len(row)], keywords...))
		if fault == nil {
			valid, wants = append(valid, row), append(wants, want)
		} else if len(inputs) < 50 || i%(len(inputs)/25) == 0 { // each failure takes a query of its own
			if got, err := h.rows(q.Bind(name, sql.Values(schema, []table.Row{row}))); err == nil {
				h.Errorf("%s on %v gives %v, not the error %v", expression, row, got, fault)
			}
		}
	}
	h.ignoresRowsLeftOut(expression, q, inputs, valid)
	got, err := h.rows(q.Bind(name, sql.Values(schema, valid)))
	if err != nil || len(got) != len(wants) {
		h.Errorf("%s on %v gives %d rows: %v", expression, kinds, len(got), err)
		return
	}
	for i, want := range wants {
		v := got[i][0]
		bothNaN := v.Kind() == table.KindFloat64 && want.Kind() == v.Kind() && math.IsNaN(v.Float64()) && math.IsNaN(want.Float64())
		if want.IsNull() && q.Schema[0].Type.Kind == table.KindArray {
			want = table.Array()
		}
		if !v.Equal(want) && !bothNaN {
			h.Errorf("%s on %q gives %q, not %q", expression, valid[i], v, want)
		}
	}
}

// TestCastsAgreeWithTheAnalyzer compares the analyzer, which casts literals itself, with the casts of columns.
func TestCastsAgreeWithTheAnalyzer(t *testing.T) {
	h := newHarness(t)
	texts := []string{
		" 1 ", "+1", "- 1", "0x1f", "-0X1F", "0x", "1.", "1e2", "1e999", "1e-999", "Infinity", "-nan", "True", " true", "1.9999999999",
		"2024-1-2", " 2024-01-02", "24-01-02", "12024-01-02", "2024-01-02 3:4:5", "2024-01-02t03:04:05.123456", "2024-01-02 03:04:05.1234567", "2024-01-02 03:04",
		"2024-01-02 03:04:05 +1", "2024-01-02 03:04:05-0130", "2024-01-02 03:04:05 UTC", "2024-01-02 03:04:05UTC", "2024-01-02 03:04:05z", "2024-01-02+01", "2024-01-02 UTC",
		"2024-03-10 02:30:00 America/New_York", "2024-11-03 01:30:00 America/New_York", "0001-01-01 00:00:00+01", "23:59:60", "24:00:00", "1:2:3",
		"1-2", "1-2 3", "1-2 3 4", "1-2 3 4:5", "3 4:5", "-1-2 -3 -4:5:6.7", "P1Y2W", "PT1.5S", "P",
	}
	for from := table.KindBool; from <= table.KindTimestamp; from++ {
		values := h.edgeValues(from)
		if from == table.KindString {
			values = nil
			for _, text := range texts {
				values = append(values, table.String(text))
			}
		}
		for to := table.KindBool; to <= table.KindInterval; to++ {
			for _, v := range values {
				text := "SELECT CAST(" + sql.Literal(table.Of(from), v) + " AS " + to.String() + ")"
				q, err := h.analyzer.Analyze(text, sql.Env{})
				if err != nil && strings.Contains(err.Error(), "Invalid cast") {
					break
				}
				got, fault := builtinFor(builtin.Cast, table.Of(to)).Call([]table.Value{v})
				if err != nil {
					if fault == nil {
						t.Errorf("%s gives %s, not the error %v", text, got, err)
					}
				} else if want, ok := q.Root.(*sql.Project).Computed[0].Expr.(*sql.Const); ok && from != table.KindFloat64 && (fault != nil || got.String() != want.Value.String()) {
					t.Errorf("%s gives %s (error: %v), not %s", text, got, fault, want.Value)
				}
			}
		}
	}
}

// An INTERVAL that is read from a column goes through the built-in function.
func TestATimestampMovedByAConstantIntervalAgreesWithTheBuiltin(t *testing.T) {
	h := newHarness(t)
	q, err := h.analyzer.Analyze(`SELECT COUNTIF(a - INTERVAL 5 MINUTE = a - INTERVAL five MINUTE AND a + INTERVAL -5 DAY = a + INTERVAL -five DAY)
		FROM UNNEST([TIMESTAMP '0999-12-31 23:59:59.999999', '1970-01-01', '2024-02-29 00:00:00.000001', '9999-12-31']) AS a, UNNEST([5]) AS five`, sql.Env{})
	h.must(err)
	if rows, err := h.rows(q); err != nil || rows[0][0].Int64() != 4 {
		t.Errorf("the two agree on %v of 4 times: %v", rows, err)
	}
}
