package migration

import (
	"math"
	"testing"
	"time"
)

func TestProofsMustCoverTheRing(t *testing.T) {
	proof := func(low, high int64, clean bool, at int64) Proof {
		return Proof{Work: Verify, Table: "t", Low: low, High: high, Clean: clean, At: time.Unix(at, 0)}
	}
	left, right := proof(math.MinInt64, 0, true, 2), proof(0, math.MaxInt64, true, 2)
	for name, c := range map[string]struct {
		proofs []Proof
		want   bool
	}{
		"none":                  {nil, false},
		"one half":              {[]Proof{right}, false},
		"both halves":           {[]Proof{right, left}, true},
		"a token between them":  {[]Proof{left, proof(1, math.MaxInt64, true, 2)}, false},
		"a later difference":    {[]Proof{left, right, proof(5, 6, false, 3)}, false},
		"an earlier difference": {[]Proof{left, right, proof(5, 6, false, 1)}, true},
	} {
		if got := Proven(c.proofs, Verify, "t"); got != c.want || Proven(c.proofs, Copy, "t") || Proven(c.proofs, Verify, "other") {
			t.Errorf("%s: proven is %t", name, got)
		}
	}
}
