package render_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// spelled returns a query's rows as sorted lines.
func (h harness) spelled(text string) []string {
	h.Helper()
	rows, err := h.rows(h.query(text, nil))
	if h.checkWording(text, err); err != nil {
		h.Errorf("%s: %v", text, err)
	}
	lines := sql.Each(rows, func(row table.Row) string { return table.Struct(row...).String() })
	slices.Sort(lines)
	return lines
}

// TestCorrelatedJoinsEqualPlainOnes puts each value of the outer column in its place, and each condition in a form with no subquery.
func TestCorrelatedJoinsEqualPlainOnes(t *testing.T) {
	h := newHarness(t)
	const (
		left  = "(SELECT user_id AS a FROM shop.orders) AS l"
		right = "(SELECT id AS b FROM shop.users) AS r"
		rows  = "SELECT ARRAY_AGG(FORMAT('%t %t', a, b) ORDER BY a, b) FROM "
	)
	sides := [][2]string{
		{left, right},
		{"(SELECT user_id AS a FROM shop.orders WHERE id - 10 <> @) AS l", "UNNEST([@, 2, NULL]) AS b"},
		{"(SELECT a FROM " + left + " FULL JOIN " + right + " ON a = b + @) AS m", "(SELECT id AS b FROM shop.users WHERE id >= @) AS r"},
	}
	conditions := [][2]string{
		{"a = b", "a = b"},
		{"a + @ = b OR b = @", "a + @ = b OR b = @"},
		{"a = b AND b IN (SELECT user_id + 1 FROM shop.orders)", "a = b AND b IN (2, 3)"},
		{"EXISTS (SELECT 1 FROM shop.users WHERE id = a AND id + @ > b)", "a + @ > b"},
		{"a = b AND [b, @][SAFE_OFFSET((SELECT a - 1))] = 1", "a = b AND [b, @][SAFE_OFFSET(a - 1)] = 1"},
	}
	for _, kind := range []string{"INNER", "LEFT", "RIGHT", "FULL"} {
		for _, side := range sides {
			for _, on := range conditions {
				join := func(condition, outer string) string {
					text := fmt.Sprintf("%s%s %s JOIN (SELECT b FROM %s) ON %s", rows, side[0], kind, side[1], condition)
					return "SELECT @, (" + strings.ReplaceAll(text, "@", outer) + ")"
				}
				got := h.spelled(strings.Replace(join(on[0], "v"), "@", "v", 1) + " FROM UNNEST([1, 2, 2]) AS v")
				var want []string
				for _, outer := range []string{"1", "2"} {
					want = append(want, h.spelled(strings.Replace(join(on[1], "("+outer+")"), "@", outer, 1))...)
				}
				if want = append(want, want[len(want)-1:]...); !slices.Equal(got, want) {
					t.Errorf("%s:\n got %q\nwant %q", join(on[0], "v"), got, want)
				}
			}
		}
	}
}
