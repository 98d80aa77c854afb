package render_test

import (
	"strings"
	"testing"

	"example.com/sluice/internal/table"
)

// The analyzer checks a precision that is a literal.
func TestSketchPrecisionFromAParameter(t *testing.T) {
	h := newHarness(t)
	q := h.query("SELECT HLL_COUNT.INIT(id, @p) IS NULL FROM shop.users WHERE FALSE", map[string]table.Type{"p": table.Of(table.KindInt64)})
	h.expect("24", q.With(map[string]table.Value{"p": table.Int64(24)}), "true")
	for _, precision := range []table.Value{table.Int64(9), table.Int64(25), table.Null} {
		_, err := h.rows(q.With(map[string]table.Value{"p": precision}))
		if err == nil || !strings.Contains(err.Error(), "the precision must be from 10 to 24") {
			t.Errorf("%s gives %v", precision, err)
		}
	}
}
