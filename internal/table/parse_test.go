package table_test

import (
	"strings"
	"testing"

	"example.com/sluice/internal/table"
)

// expect compares a result with a value's text, or after "!" with a part of an error's.
func expect(t *testing.T, input, got string, err error, want string) {
	t.Helper()
	cause, fails := strings.CutPrefix(want, "!")
	if fails && (err == nil || !strings.Contains(err.Error(), cause)) || !fails && (err != nil || got != want) {
		t.Errorf("%.80q gives %s, %v; want %s", input, got, err, want)
	}
}

func TestText(t *testing.T) {
	const ambiguous = "!decimals or thousands"
	for _, group := range []struct {
		name   string
		kind   table.Kind
		unit   int64
		parser table.Parser
		cases  map[string]string
	}{
		{name: "bool", kind: table.KindBool, cases: map[string]string{"  TRUE  ": "true", "No": "false", "1": "true", "2": "!true or false", "": "!empty"}},
		{name: "string", kind: table.KindString, cases: map[string]string{"  a  ": "  a  ", "": "", "\xe9": "!UTF-8"}},
		{name: "bytes", kind: table.KindBytes, cases: map[string]string{"+/8=": "+/8=", "-_8": "+/8=", "": "", "a": "!base64"}},
		{name: "json", kind: table.KindJSON, cases: map[string]string{`{"a": 1}`: `{"a": 1}`, `{} {}`: "!one whole", `{`: "!one whole"}},
		{name: "integer", kind: table.KindInt64, cases: map[string]string{
			"007": "7", "+5": "5", "−5": "-5", "(5)": "-5", "5-": "-5", "5.0": "5", "1,234": "1234", "1.234.567": "1234567", "1'234": "1234", "12,34,567": "1234567",
			"1.234": ambiguous, "1.5": "!whole number", "1.23E+15": "!all its digits", "9223372036854775808": "!whole number",
			"12 34": "!no unit", "0x10": "!no unit", "1_000": "!no unit", "-": "!no unit", "()": "!no unit", "--5": "!no unit",
		}},
		{name: "float", kind: table.KindFloat64, cases: map[string]string{
			"1.234": "1.234", "1,5": "1.5", "0,125": "0.125", "1,234.5": "1234.5", "1.234,5": "1234.5", "1\u00a0234,5": "1234.5", ".5": "0.5", "1e-3": "0.001", "-inf": "-Infinity",
			"1,234": ambiguous, "1e999": "!range", "1e-999": "!range", "5%": "!no unit", "$5": "!no unit", "1,2,3": "!no unit",
		}},
		{name: "numeric", kind: table.KindNumeric, cases: map[string]string{
			"1.50": "1.5", "-0.00": "0", "-.5": "-0.5", "1e3": "1000", "0e99": "0", "0.000000001": "0.000000001", "0.1000000000000": "0.1",
			"0.0000000001": "!9 after", "1e29": "!29 digits", "1e-999999999": "!range", "NaN": "!no unit", strings.Repeat("1", 2000): "!too many digits",
		}},
		{name: "unknown mark", kind: table.KindNumeric, parser: table.Parser{Decimal: table.MarkUnknown}, cases: map[string]string{"1.234": ambiguous, "1.23": "1.23", "1234.567": "1234.567"}},
		{name: "decimal comma", kind: table.KindNumeric, parser: table.Parser{Decimal: table.DecimalComma}, cases: map[string]string{"1.234": "1234", "1,234": "1.234", "1.5": "!no unit"}},
		{name: "decimal point", kind: table.KindNumeric, parser: table.Parser{Decimal: table.DecimalPoint}, cases: map[string]string{"1.234": "1.234", "1,234": "1234", "1,5": "!no unit"}},
		{name: "date", kind: table.KindDate, cases: map[string]string{
			"2024/2/3": "2024-02-03", "20240203": "2024-02-03", "13.02.2024": "2024-02-13", "2/13/2024": "2024-02-13", "3-Feb-2024": "2024-02-03",
			"Saturday, February 3rd, 2024": "2024-02-03", "2024-02-03 00:00:00": "2024-02-03",
			"01/02/2024": "!could come first", "13/02/24": "!four digits", "2023-02-29": "!no such day", "0000-01-01": "!no such day",
			"2024-02-03 10:00": "!time of day", "2024-02-03T00:00:00+01:00": "!time zone", "45371": "!YYYY-MM-DD",
		}},
		{name: "day first", kind: table.KindDate, parser: table.Parser{DateOrder: table.DayFirst}, cases: map[string]string{"01/02/2024": "2024-02-01", "02/13/2024": "!no such day"}},
		{name: "month first", kind: table.KindDate, parser: table.Parser{DateOrder: table.MonthFirst}, cases: map[string]string{"01/02/2024": "2024-01-02", "2024-02-01": "2024-02-01"}},
		{name: "time", kind: table.KindTime, cases: map[string]string{"9:05": "09:05:00", "12:00 AM": "00:00:00", "12:30 p.m.": "12:30:00", "24:00": "!23:59:59", "2024-01-01 09:00": "!a date"}},
		{name: "datetime", kind: table.KindDatetime, cases: map[string]string{"2024-02-03 04:05:06,5": "2024-02-03T04:05:06.5", "2024-02-03T04:05:06+01:00": "!time zone"}},
		{name: "timestamp", kind: table.KindTimestamp, cases: map[string]string{
			"2024-02-03": "2024-02-03T00:00:00Z", "2024-02-03 04:05:06": "2024-02-03T04:05:06Z", "2024-02-03T04:05:06+05:30": "2024-02-02T22:35:06Z",
			"2024-02-03 04:05:06.5-08": "2024-02-03T12:05:06.5Z", "20240203T040506Z": "2024-02-03T04:05:06Z", "Sat, 03 Feb 2024 04:05:06 GMT": "2024-02-03T04:05:06Z",
			"1969-12-31T12:00:00.000001000Z": "1969-12-31T12:00:00.000001Z",
			"2024-02-03T04:05:06.0000001Z":   "!more digits", "2024-02-03T04:05:06.0000000001Z": "!more digits", "2024-02-03 04:05 EST": "!time zone",
			"2024-02-03T04:05:06+23:00": "!time zone", "0001-01-01T00:00:00+01:00": "!range", "10:00": "!no date", "1700000000": "!YYYY-MM-DD",
		}},
		{name: "milliseconds", kind: table.KindTimestamp, unit: 1000, cases: map[string]string{
			"1700000000123": "2023-11-14T22:13:20.123Z", "-1": "1969-12-31T23:59:59.999Z",
			"1700000000": "!counts milliseconds", "20240203": "!counts milliseconds", "1700000000123456": "!range", "2024-02-03T04:05:06.0001Z": "!more digits",
		}},
		{name: "truncated", kind: table.KindTimestamp, unit: 1000, parser: table.Parser{TruncateTimes: true}, cases: map[string]string{"1969-12-31T23:59:59.999999999Z": "1969-12-31T23:59:59.999Z"}},
		{name: "interval", kind: table.KindInterval, cases: map[string]string{"P1Y2M1W3DT4H5M6.5S": "1-2 10 4:5:6.500", "PT-0.5S": "0-0 0 -0:0:0.500", "P": "!Y-M D", "PT9999999999H": "!range"}},
	} {
		t.Run(group.name, func(t *testing.T) {
			form := table.Form{Column: table.Column{Type: table.Of(group.kind)}, Unit: group.unit}
			for input, want := range group.cases {
				v, err := group.parser.Text(&form, input)
				expect(t, input, v.String(), err, want)
			}
		})
	}
}

var order = table.StructOf(
	table.Column{Name: "id", Type: integer, Required: true},
	table.Column{Name: "items", Type: table.ArrayOf(table.StructOf(table.Column{Name: "price", Type: table.Of(table.KindNumeric)}))},
	table.Column{Name: "note", Type: text},
)

func TestJSON(t *testing.T) {
	for input, want := range map[string]string{
		`{"NOTE":"\u00e9","id":"9007199254740993"}`:                `(9007199254740993, NULL, é)`,
		`{"id":1e3,"items":[{"price":12345678901234567.89},null]}`: `(1000, [(12345678901234567.89), NULL], NULL)`,
		`{"id":1,"items":[{},{"price":"free"}]}`:                   `!field items[1].price: cannot read "free" as NUMERIC`,
		`{"id":1,"nte":""}`:                                        `!field nte: the schema has no such field; did you mean "note"?`,
		`{"id":1,"ID":2}`:                                          `!field ID: it is given twice`,
		`{}`:                                                       `!field id: it is required, and missing`,
		`{"id":null}`:                                              `!field id: it is required, and null`,
		`{"id":1,"note":5}`:                                        `!field note: want STRING, not 5`,
		`{"id":1,"items":{}}`:                                      `!field items: want a JSON array, not an object`,
		`{"id":1,"note":"\ud800"}`:                                 `!invalid JSON at byte 17`,
		`{"id":1`:                                                  `!ends before`,
		`{"id":1}{"id":2}`:                                         `!more text follows`,
		`{"id":1,"note":` + strings.Repeat("[", 1e6):               `!max depth`,
	} {
		v, err := table.ParseJSON(order, []byte(input))
		expect(t, input, v.String(), err, want)
	}
}

func TestIgnoreUnknown(t *testing.T) {
	form := table.FormOf(table.Column{Type: order})
	for input, want := range map[string]string{
		`{"x":{"id":[2]},"id":1,"items":[{"y":1,"price":2}]}`: `(1, [(2)], NULL)`,
		`{"id":1,"x":[}`: `!invalid JSON`,
	} {
		v, err := table.Parser{IgnoreUnknown: true}.JSON(&form, []byte(input))
		expect(t, input, v.String(), err, want)
	}
}

// Whatever is accepted must be a value that survives being written and read again.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"(1,234.50)", "1e5", "Feb 3rd, 2024 4:05 pm +01", "2024-02-03T04:05:06.5Z", "P1Y2DT3.5S", "-1-2 3 4:5:6", "AP8=", `{"id":1,"items":[{"price":2}]}`} {
		f.Add(seed, uint8(0))
	}
	types := []table.Type{order}
	for kind := table.KindBool; kind < table.KindArray; kind++ {
		types = append(types, table.Of(kind))
	}
	f.Fuzz(func(t *testing.T, input string, settings uint8) {
		parser := table.Parser{Decimal: table.DecimalMark(settings % 4), DateOrder: table.DateOrder(settings / 4 % 3)}
		for _, typ := range types {
			form := table.FormOf(table.Column{Type: typ})
			v, err := parser.Text(&form, input)
			if err != nil {
				continue
			}
			if back, err := table.ParseJSON(typ, table.AppendJSON(nil, typ, v)); err != nil || !back.Equal(v) {
				t.Errorf("%s %q gives %s, and that gives %s, %v", typ, input, v, back, err)
			}
		}
	})
}
