package results

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/table"
)

func TestASpreadsheetRunsNoCell(t *testing.T) {
	for want, value := range map[string]table.Value{
		`"'=1+1"`:              table.String("=1+1"),
		`"'+1"`:                table.String("+1"),
		`"'-1"`:                table.String("-1"),
		`"'@SUM(A1)"`:          table.String("@SUM(A1)"),
		`"'＝1"`:                table.String("＝1"),
		`"'  =1"`:              table.String("  =1"),
		"\"'\u200b=1\"":        table.String("\u200b=1"),
		"\"'\tx\"":             table.String("\tx"),
		`"''tis"`:              table.String("'tis"),
		`"a;=1"`:               table.String("a;=1"),
		"\"a\"\",\r\n=1\"":     table.String("a\",\r\n=1"),
		`""`:                   table.String(""),
		`"null"`:               table.String("null"),
		`"'+w=="`:              table.Bytes([]byte{0xfb}),
		`-9223372036854775808`: table.Int64(math.MinInt64),
		`-0.1`:                 table.Float64(-0.1),
		`"'-Infinity"`:         table.Float64(math.Inf(-1)),
		``:                     table.Null,
	} {
		column := table.Column{Name: "=name", Type: table.Of(value.Kind())}
		cell := table.AppendJSON(nil, column.Type, value)
		var out strings.Builder
		w := CSV{Out: &out, Spreadsheet: true}
		err := w.Append(control.Rows{Columns: table.Schema{column}, Rows: [][]json.RawMessage{{cell}}})
		if want = "\ufeff\"'=name\"\n" + want + "\n"; err != nil || out.String() != want {
			t.Errorf("got %q and %v, want %q", out.String(), err, want)
		}
	}
}
