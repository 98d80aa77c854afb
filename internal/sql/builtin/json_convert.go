package builtin

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"example.com/sluice/internal/table"
)

var jsonConverters = family{
	"bool": converter(jsonBoolean, func(n *node, _ args) (table.Value, error) { return table.Bool(n.text == "true"), nil }),
	"int64": converter(jsonNumber, func(n *node, _ args) (table.Value, error) {
		if f, _ := strconv.ParseFloat(n.text, 64); f == math.Trunc(f) {
			if v := laxInt64(n); !v.IsNull() {
				return v, nil
			}
		}
		return fail("the JSON number %s is not an INT64", n.text)
	}),
	"float64": converter(jsonNumber, func(n *node, a args) (table.Value, error) {
		exact, err := wantsExact(optional(a, 1, table.String("round")))
		v := laxFloat64(n)
		if exact && !strings.ContainsAny(n.text, ".eE") && strconv.FormatFloat(v.Float64(), 'f', 0, 64) != n.text {
			return fail("FLOAT64 cannot hold the JSON number %s exactly", n.text)
		}
		return v, err
	}),
	"string": strict(func(s *Signature, a args) (table.Value, error) {
		if a[0].Kind() == table.KindJSON {
			return converter(jsonString, func(n *node, _ args) (table.Value, error) { return table.String(n.text), nil }).call(s, a)
		}
		zone, err := zoneArgument(a, 1)
		if err != nil || a[0].Kind() != table.KindTimestamp {
			return table.String(castText(a[0])), err
		}
		return table.String(timestampText(a[0].Time().In(zone))), nil
	}),
	"lax_int64": lax(laxInt64), "lax_float64": lax(laxFloat64),
	"lax_string": lax(func(n *node) table.Value {
		if n.kind == jsonNumber && strings.ContainsAny(n.text, ".eE") {
			return table.String(castText(laxFloat64(n)))
		}
		return scalarText(n, table.KindJSON)
	}),
	"lax_bool": lax(func(n *node) table.Value {
		if n.kind == jsonNumber {
			return table.Bool(laxFloat64(n).Float64() != 0)
		}
		return orNull(castString(n.text, table.KindBool))
	}),
}

func converter(kind jsonKind, convert func(*node, args) (table.Value, error)) definition {
	return onJSON(func(n *node, a args) (table.Value, error) {
		if n.kind != kind {
			return fail("the JSON value is of type %s, not %s", n.kind, kind)
		}
		return convert(n, a)
	})
}

func lax(convert func(*node) table.Value) definition {
	return onJSON(func(n *node, _ args) (table.Value, error) { return convert(n), nil })
}

func orNull(v table.Value, ok bool) table.Value {
	if !ok {
		return table.Null
	}
	return v
}

func laxInt64(n *node) table.Value {
	if n.kind == jsonBoolean {
		return table.Int64(int64(strings.Count(n.text, "true")))
	}
	d, ok := parseDecimal(strings.Trim(n.text, asciiSpace), table.KindBigNumeric)
	if !ok {
		return table.Null
	}
	v, err := castDecimal(d.Decimal(), table.KindInt64)
	return orNull(v, err == nil)
}

func laxFloat64(n *node) table.Value { return orNull(castString(n.text, table.KindFloat64)) }

func wantsExact(mode table.Value) (bool, error) {
	if mode.Text() != "exact" && mode.Text() != "round" {
		return false, errors.New("wide_number_mode must be 'exact' or 'round'")
	}
	return mode.Text() == "exact", nil
}
