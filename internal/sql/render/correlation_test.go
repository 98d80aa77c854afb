package render_test

import (
	"fmt"
	"slices"
	"testing"
)

// TestCorrelatedComparisonsAgreeWithAJoin ties a subquery to the outer row by each pair of comparisons, over values and NULLs.
func TestCorrelatedComparisonsAgreeWithAJoin(t *testing.T) {
	h := newHarness(t)
	_, err := h.conn.Exec(t.Context(), `DELETE FROM shop.orders;
		INSERT INTO shop.orders (id, user_id) VALUES (NULL, 1), (1, 2), (2, 2), (0, NULL), (2, 0), (NULL, NULL), (1, 1), (3, 1), (0, 3)`)
	h.must(err)
	operators := []string{"=", "<>", "<", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"}
	for _, first := range operators {
		for _, second := range operators {
			tie := fmt.Sprintf("p.id %s o.user_id AND p.user_id %s o.id", first, second)
			exists := "EXISTS (SELECT 1 FROM shop.orders AS p WHERE " + tie + ")"
			found, pairs := "COUNTIF("+tie+") > 0", " FROM shop.orders AS o, shop.orders AS p GROUP BY 1, 2"
			for text, peer := range map[string]string{
				"SELECT id, user_id FROM shop.orders AS o WHERE " + exists:     "SELECT o.id, o.user_id" + pairs + " HAVING " + found,
				"SELECT id, user_id FROM shop.orders AS o WHERE NOT " + exists: "SELECT o.id, o.user_id" + pairs + " HAVING NOT " + found,
				"SELECT id, user_id, " + exists + " FROM shop.orders AS o":     "SELECT o.id, o.user_id, " + found + pairs,
			} {
				if got, want := h.spelled(text), h.spelled(peer); !slices.Equal(got, want) {
					t.Errorf("%s:\n got %s\nwant %s", text, got, want)
				}
			}
		}
	}
}
