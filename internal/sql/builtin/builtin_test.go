package builtin_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"example.com/sluice/internal/sql/builtin"
	"example.com/sluice/internal/table"
)

// What the functions give is tested through SQL, by the cases of package render.

func decode(t *testing.T, signature string) *builtin.Function {
	f, err := builtin.Decode(signature)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestSignatureSurvivesEncoding(t *testing.T) {
	odd := table.ArrayOf(table.StructOf(table.Column{Name: "a|b", Type: table.Of(table.KindDate)}))
	f := decode(t, builtin.Signature{Name: "to_json_string", Args: []table.Type{odd}, Result: table.Of(table.KindString), Safe: true}.Encode())
	if f.Name != "to_json_string" || !f.Safe || !f.Args[0].Equal(odd) || f.Result.Kind != table.KindString {
		t.Errorf("got %+v", f.Signature)
	}
}

func TestSafeHidesErrorsButNotRefusals(t *testing.T) {
	f := decode(t, "safe.json_query|STRING|STRING|STRING")
	if v, err := f.Call([]table.Value{table.String("{}"), table.String("no path")}); err != nil || !v.IsNull() {
		t.Errorf("got %v, %v", v, err)
	}
	if _, err := f.Call([]table.Value{table.String("{}"), table.String("lax $.a")}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v, want a refusal", err)
	}
}

// FuzzParsers gives any two texts to the functions that parse their arguments.
func FuzzParsers(f *testing.F) {
	for _, seed := range [][2]string{
		{"%Y-%m-%dT%H:%M:%E*S%Ez %G%V%u %Z", "2024-02-09T01:02:03.5+01:00"}, {`{"a":[1e2,{"b":null}]}`, `$.a[1]."b"`}, {"%'+08.*t%%", "1-2 3 4:5:6"},
		{"2024-01-02 03:04:05 +1", `YYYY-MM-DD "x" HH24 TZH:TZM`}, {"a.b.example.com", `(a*)|\1`}, {"%", "%E"},
		{`{'a': ["\x41\ud83d\1", , -1.5e+2,], "b`, "$.a"},
	} {
		f.Add(seed[0], seed[1])
	}
	signatures := strings.Fields(`
		parse_timestamp|TIMESTAMP|STRING|STRING parse_date|DATE|STRING|STRING format_timestamp|STRING|STRING|TIMESTAMP format|STRING|STRING|STRING
		format|STRING|STRING|FLOAT64 json_query|STRING|STRING|STRING json_extract|STRING|STRING|STRING json_set|JSON|JSON|STRING|STRING parse_json|JSON|STRING
		$cast|TIMESTAMP|STRING $cast|INTERVAL|STRING $cast|NUMERIC|STRING $cast|TIMESTAMP|STRING|STRING $cast|STRING|TIMESTAMP|STRING parse_numeric|NUMERIC|STRING
		$like|BOOL|STRING|STRING regexp_extract|STRING|STRING|STRING regexp_replace|STRING|STRING|STRING|STRING net.reg_domain|STRING|STRING
		$collated:$like|BOOL|STRING|STRING $collated:replace|STRING|STRING|STRING|STRING $collated:strpos|INT64|STRING|STRING`)
	f.Fuzz(func(t *testing.T, first, second string) {
		if !utf8.ValidString(first) || !utf8.ValidString(second) {
			return
		}
		for _, signature := range signatures {
			function := decode(t, signature)
			var args []table.Value
			for i, arg := range function.Args {
				text := []string{first, second, second}[i]
				args = append(args, map[table.Kind]table.Value{
					table.KindString: table.String(text), table.KindJSON: table.JSON(text), table.KindTimestamp: table.Timestamp(1), table.KindFloat64: table.Float64(-0.5),
				}[arg.Kind])
			}
			if v, err := function.Call(args); err == nil && (!v.IsNull() && v.Kind() != function.Result.Kind || !utf8.ValidString(v.Text())) {
				t.Errorf("%s gives the %s %q", signature, v.Kind(), v)
			}
		}
	})
}
