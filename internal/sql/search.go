package sql

import (
	"strings"

	"example.com/sluice/internal/table"
)

// HasWords returns a condition that a column holds every word of a search, in any order and letter case.
func HasWords(column, search string) string {
	conditions := []string{"TRUE"}
	for word := range strings.FieldsSeq(search) {
		text := Literal(table.Of(table.KindString), table.String(word))
		conditions = append(conditions, "STRPOS(LOWER("+Ident(column)+"), LOWER("+text+")) > 0")
	}
	return strings.Join(conditions, " AND ")
}
