package script

import (
	"fmt"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// equal compares columns so that NULL equals NULL, and NaN equals NaN.
func equal(key table.Schema) string {
	return list(key, " AND ", func(c table.Column) string {
		operator := "IS NOT DISTINCT FROM"
		if c.Required && !holds(c.Type, table.KindFloat64) && c.Type.Kind != table.KindStruct {
			operator = "="
		}
		return fmt.Sprintf("(%s.%s %s %s.%[2]s)", stored, sql.Ident(c.Name), operator, matched)
	})
}

// digestOf is an expression that is the same for two rows only if all their values are.
// BigQuery cannot compare arrays or JSON directly.
func digestOf(prefix string, schema table.Schema) string {
	var parts []string
	for _, c := range schema {
		parts = append(parts, prefix+sql.Ident(c.Name))
		parts = append(parts, nullJSON(prefix+sql.Ident(c.Name), c.Type, 0)...)
	}
	return "SHA256(TO_JSON_STRING(" + structOf(parts) + "))"
}

func structOf(values []string) string {
	fields := make([]string, len(values))
	for i, value := range values {
		fields[i] = fmt.Sprint(value, " AS f", i)
	}
	return "STRUCT(" + strings.Join(fields, ", ") + ")"
}

// nullJSON returns expressions that tell SQL's NULL from JSON's null inside a value, which TO_JSON_STRING spells alike.
func nullJSON(value string, t table.Type, depth int) []string {
	if t.Kind == table.KindJSON {
		return []string{value + " IS NULL"}
	}
	if t.Kind == table.KindArray && t.Elem.Kind == table.KindStruct && holds(t, table.KindJSON) {
		return []string{mapArray(value, depth, func(item string) string {
			return structOf(nullJSON(item, *t.Elem, depth+1))
		})}
	}
	var parts []string
	for _, f := range t.Fields {
		parts = append(parts, nullJSON(value+"."+sql.Ident(f.Name), f.Type, depth)...)
	}
	return parts
}

// mapArray applies f to each element, in order. Nested calls need distinct depths.
func mapArray(array string, depth int, f func(item string) string) string {
	item, offset := fmt.Sprint(table.HiddenPrefix, "item", depth), fmt.Sprint(table.HiddenPrefix, "offset", depth)
	return fmt.Sprintf("ARRAY(SELECT %s FROM UNNEST(%s) AS %s WITH OFFSET AS %s ORDER BY %[4]s)", f(item), array, item, offset)
}
