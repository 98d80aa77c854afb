package sql

import "example.com/sluice/internal/table"

const rangeStart = table.HiddenPrefix + "range_start"

// RangeOf returns the type by which a tree holds RANGE<elem>: a struct of the start and the end, where
// NULL is unbounded. A range can be used within a query, but cannot be a column of its result.
func RangeOf(elem table.Type) table.Type {
	return table.StructOf(table.Column{Name: rangeStart, Type: elem}, table.Column{Name: table.HiddenPrefix + "range_end", Type: elem})
}

// IsRange reports whether t came from RangeOf.
func IsRange(t table.Type) bool { return len(t.Fields) == 2 && t.Fields[0].Name == rangeStart }
