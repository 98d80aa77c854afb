package hll_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"

	"example.com/sluice/internal/sql/hll"
	"example.com/sluice/internal/table"
)

func numbers(count int) []table.Value {
	values := make([]table.Value, count)
	for i := range values {
		values[i] = table.Int64(int64(i))
	}
	return values
}

func TestCountIsExactAndThenWithinItsError(t *testing.T) {
	for _, precision := range []int{10, 15} {
		size := 1 << precision
		for _, count := range []int{1, size / 8, size/8 + 1, size, 3 * size, 300_000} {
			sketch := hll.New(numbers(count), precision)
			tolerance := 0.0
			if count > size/8 {
				tolerance = 3 * 1.04 / math.Sqrt(float64(size))
			}
			if got := sketch.Count(); math.Abs(float64(got)/float64(count)-1) > tolerance {
				t.Errorf("precision %d counts %d for %d", precision, got, count)
			}
			if got := len(sketch.Marshal()); got > size+8 {
				t.Errorf("precision %d takes %d bytes for %d values", precision, got, count)
			}
		}
	}
}

func TestBytesDependOnlyOnTheSet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		values := numbers(1 + random.IntN(1<<random.IntN(13)))
		random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		lowest := 10 + random.IntN(4)
		merged := hll.New(values[:1], lowest)
		for start := 0; start < len(values); {
			end := start + 1 + random.IntN(len(values)-start)
			precision := 10 + random.IntN(4)
			part, err := hll.Unmarshal(hll.New(values[start/2:end], precision).Marshal())
			if err == nil {
				err = merged.Merge(part)
			}
			if err != nil {
				t.Fatal(err)
			}
			start, lowest = end, min(lowest, precision)
		}
		if !bytes.Equal(merged.Marshal(), hll.New(numbers(len(values)), lowest).Marshal()) {
			t.Fatalf("merged parts of %d values differ from the whole at precision %d", len(values), lowest)
		}
	}
}

// FuzzUnmarshal checks that whatever is taken for a sketch is stored as it was, and can be counted and merged.
func FuzzUnmarshal(f *testing.F) {
	f.Add(hll.New(numbers(3), 24).Marshal())
	f.Add(hll.New(numbers(200), 10).Marshal())
	f.Add(append([]byte("SHLL\x01\x00\x0a\x01"), bytes.Repeat([]byte{55}, 1024)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		sketch, err := hll.Unmarshal(bytes.Clone(data))
		if err != nil {
			return
		}
		same, _ := hll.Unmarshal(bytes.Clone(data))
		if err := sketch.Merge(same); err != nil || !bytes.Equal(sketch.Marshal(), data) || sketch.Count() < 1 {
			t.Errorf("merged with itself, it counts %d and is %x (error: %v)", sketch.Count(), sketch.Marshal(), err)
		}
	})
}
