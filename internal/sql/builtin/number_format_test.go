package builtin_test

import (
	"math"
	"strings"
	"testing"

	"example.com/sluice/internal/table"
)

// FuzzNumberFormat checks that a valid format gives every number one width, unless it has FM or an exponent.
func FuzzNumberFormat(f *testing.F) {
	for _, format := range []string{"$999,999.99", "S0000V99", "B9G999D00MI", "c999PR", "0X0x", "FM9.99EEEE", ".9eeee", "rn", "9,", "ſ9"} {
		f.Add(format, -1234.5, int64(12))
	}
	f.Fuzz(func(t *testing.T, format string, float float64, integer int64) {
		upper, width := strings.ToUpper(format), -1
		fixed := !strings.Contains(upper, "FM") && !strings.Contains(upper, "EEEE")
		for _, number := range []table.Value{
			table.Int64(1), table.Int64(0), table.Int64(integer), table.Scaled(table.KindNumeric, integer, 4),
			table.Float64(float), table.Float64(math.Inf(-1)), table.Float64(math.NaN()),
		} {
			text, err := decode(t, "$cast|STRING|"+number.Kind().String()+"|STRING").Call([]table.Value{number, table.String(format)})
			if err != nil {
				continue
			}
			if fixed && width >= 0 && len(text.Text()) != width {
				t.Errorf("%q gives %q for %s, and %d characters for another number", format, text.Text(), number, width)
			}
			width = len(text.Text())
		}
	})
}
