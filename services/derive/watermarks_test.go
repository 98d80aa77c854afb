package derive_test

import (
	"testing"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/services/derive"
)

func TestAnIdleModelThatBreaksStaysAsCompleteAsItWas(t *testing.T) {
	const later, row = "2025-03-01 12:08", "1 ann 1 " + noon
	const dividing = "query: SELECT id, DIV(1, n) AS share FROM shop.sales"
	const broken = "query: SELECT id, DIV(1, n - 1) AS share FROM shop.sales"
	for name, damage := range map[string]func(*rig){
		"by a row":   func(r *rig) { r.load("shop", "2025-03-01 12:09", row, "2 bob 0 "+noon) },
		"by an edit": func(r *rig) { r.edit("shares", broken) },
		"by an edit and a row": func(r *rig) {
			r.edit("shares", broken)
			r.load("shop", "2025-03-01 12:09", row, "2 bob 2 "+noon)
		},
		"by an edit while no process runs": func(r *rig) {
			r.Watermarks = new(derive.Watermarks)
			r.edit("shares", broken)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "shares", dividing)
			r.Watermarks = new(derive.Watermarks)
			r.load("shop", noon, row)
			r.settle()
			r.load("shop", later, row)
			r.settle()

			damage(r)
			testenv.WantError(t, r.try(), "division by zero")
			r.Watermarks = nil // as in another process
			if got := r.status("shares").Complete; !got.Equal(at(later)) {
				t.Errorf("it is complete up to %v, want %s", got, later)
			}
		})
	}
}
