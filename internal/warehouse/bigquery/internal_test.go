package bigquery

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal256"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/go-cmp/cmp"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/bigquery/script"
)

func TestRecordsAgreeInAnyOrder(t *testing.T) {
	name := table.Name{Dataset: "core", Table: "users"}
	old, current := warehouse.Table{Name: name, Description: "old"}, warehouse.Table{Name: name, Description: "current"}
	history := []script.Record{
		definition{Table: &old, Born: 10, Stamp: 10}.record(name), versionAt(name, 10, 99, "a"), feedStartAt(name, 10, 98),
		definition{Stamp: 20}.record(name),
		definition{Table: &old, Born: 30, Stamp: 30}.record(name), definition{Table: &current, Born: 30, Stamp: 31}.record(name),
		versionAt(name, 30, 40, "a"), versionAt(name, 30, 41, "b"),
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		random.Shuffle(len(history), func(i, j int) { history[i], history[j] = history[j], history[i] })
		rs := newRecords()
		for _, r := range history {
			if !rs.covers(r) {
				if err := rs.add(r); err != nil {
					t.Fatal(err)
				}
			}
		}
		if diff := cmp.Diff(warehouse.State{Table: current, Version: 41, Writer: "b"}, rs.entry(name).state()); diff != "" {
			t.Fatalf("after %v (-want +got):\n%s", history, diff)
		}
	}
}

// The emulator cannot store a BIGNUMERIC, so both ways of reading one are tested here.
func TestBigNumericIsReadExactly(t *testing.T) {
	const digits = "-12345678901234567890123456789012345678.00000000000000000000000000000000000001"
	kind := table.Of(table.KindBigNumeric)
	ratio, _ := new(big.Rat).SetString(digits)
	if v, err := listedValue(kind, ratio); err != nil || v.Kind() != kind.Kind || v.Text() != digits {
		t.Errorf("as JSON: %v, %v", v, err)
	}
	builder := array.NewDecimal256Builder(memory.DefaultAllocator, &arrow.Decimal256Type{Precision: 76, Scale: 38})
	builder.Append(decimal256.FromBigInt(ratio.Num()))
	if v, err := arrowValue(kind, builder.NewArray(), 0); err != nil || v.Kind() != kind.Kind || v.Text() != digits {
		t.Errorf("as Arrow: %v, %v", v, err)
	}
}

func TestJSONNumbersThatBigQueryKeeps(t *testing.T) {
	for number, want := range map[string]bool{
		"0.1": true, "1.50": true, "-0.0": true, "1e300": true, "18446744073709551615": true, "-9223372036854775808": true,
		"18446744073709551617": false, "55.0663154460798131": false, "1e999999999": false, "1e-999999999": false,
	} {
		if err := storableJSON("[" + number + "]"); (err == nil) != want {
			t.Errorf("%s: %v", number, err)
		}
	}
}
