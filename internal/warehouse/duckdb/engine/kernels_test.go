package engine

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/sql/builtin"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
)

// TestKernelsAgreeWithBuiltins gives each kernel random values of all sizes. With SAFE, an error is a NULL in both.
func TestKernelsAgreeWithBuiltins(t *testing.T) {
	db := testenv.Value(Open("", Options{}))
	defer db.Close()
	conn := testenv.Value(db.Connect())
	defer conn.Close()
	for signature := range kernels {
		f, r := testenv.Value(builtin.Decode("safe."+signature)), rand.New(rand.NewPCG(1, 2))
		var schema table.Schema
		var columns []string
		for i, arg := range f.Args {
			schema = append(schema, table.Column{Name: fmt.Sprint("a", i), Type: arg})
			columns = append(columns, schema[i].Name+" "+render.DuckDBType(arg))
		}
		rows := make([]table.Row, 5000)
		for i := range rows {
			for j := range f.Args {
				rows[i] = append(rows[i], randomArgument(r, f.Signature, j))
			}
		}
		testenv.Value(conn.Exec(t.Context(), "CREATE OR REPLACE TABLE t ("+strings.Join(columns, ", ")+")"))
		testenv.Must(t, conn.Append(t.Context(), "memory", "main", "t", schema, rows))
		query := fmt.Sprintf("SELECT sluice_%s(row('safe.%s', %s)) FROM t", f.Result, signature, strings.Join(schema.Names(), ", "))
		i, computed := 0, 0
		for got, err := range conn.Query(t.Context(), query, table.Schema{{Type: f.Result}}) {
			testenv.Must(t, err)
			want := testenv.Value(f.Call(rows[i]))
			if !got[0].Equal(want) {
				t.Fatalf("%s of %q gives %s, not %s", signature, rows[i], got[0], want)
			}
			if i++; !want.IsNull() {
				computed++
			}
		}
		if computed < len(rows)/10 {
			t.Errorf("%s has a result for only %d rows", signature, computed)
		}
	}
}

func pickOne[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func randomDecimal(r *rand.Rand) string {
	digits := func(n int) string {
		alphabet := pickOne(r, "0123456789", "0123456789", "9", "05")
		text := make([]byte, n)
		for i := range text {
			text[i] = alphabet[r.IntN(len(alphabet))]
		}
		return string(text)
	}
	whole := digits(1 + r.IntN(pickOne(r, 3, 12, 29)))
	return pickOne(r, "", "-") + whole + strings.TrimSuffix("."+digits(r.IntN(10)), ".")
}

func randomTime(r *rand.Rand) time.Time {
	year := pickOne(r, 1, 1899, 1945, 2011, 2024, 2040, 2099, 9999, 1850+r.IntN(300))
	day := time.Date(year, time.Month(pickOne(r, 1, 3, 11, 12, 1+r.IntN(12))), 1+r.IntN(31), 0, 0, 0, 0, time.UTC)
	return day.Add(time.Duration(r.IntN(48))*30*time.Minute + pickOne(r, 0, time.Microsecond, 1799*time.Second+120*time.Millisecond))
}

func randomArgument(r *rand.Rand, s builtin.Signature, i int) table.Value {
	switch kind := s.Args[i].Kind; {
	case r.IntN(20) == 0:
		return table.Null
	case kind == table.KindNumeric:
		return testenv.Value(table.Parse(s.Args[i], randomDecimal(r)))
	case kind == table.KindFloat64:
		return table.Float64(pickOne(r, math.Ldexp(r.NormFloat64(), r.IntN(160)-60), math.Ldexp(1, r.IntN(160)-60), 0, math.NaN(), math.Inf(1)))
	case kind == table.KindInt64 && s.Name == "round":
		return table.Int64(r.Int64N(14) - 2)
	case kind == table.KindInt64 && i > 0:
		return table.Int64(r.Int64N(3))
	case kind == table.KindInt64:
		return table.Int64(int64(r.Uint64()) >> r.IntN(64))
	case kind == table.KindTimestamp:
		return table.Instant(randomTime(r))
	case kind == table.KindDatetime:
		return table.Datetime(randomTime(r).UnixMicro())
	case i > 0:
		return table.String(pickOne(r, "America/New_York", "America/New_York", "Pacific/Apia", "Australia/Lord_Howe", "-03:30", "UTC", "Nowhere", ""))
	}
	text := randomDecimal(r)
	if s.Result.Kind == table.KindInt64 {
		text, _, _ = strings.Cut(text, ".")
	} else if s.Result.Kind != table.KindNumeric && s.Result.Kind != table.KindFloat64 {
		text = randomTime(r).Format(pickOne(r, time.DateOnly, time.DateOnly, time.DateTime, "2006-01-02T15:04:05.999999"))
		text += pickOne(r, "", "", "", "", "Z", "+00", "-08", "+05:30", "+14:30", " UTC")
	}
	if at := r.IntN(len(text)); r.IntN(3) == 0 {
		text = text[:at] + pickOne(r, "", " ", "0", "3", "6", "9", ".", "-", "+", "e", "x", "_") + text[at+r.IntN(2):]
	}
	return table.String(text)
}
