package sql

import (
	"strings"

	"example.com/sluice/internal/table"
)

// No value in a tree carries a collation. The analyzer spells it out in each operation that it reaches, so a part of
// a tree means the same wherever it is moved, and whether or not its inputs were stored in between.

// CaseInsensitive is the only collation that BigQuery has, apart from the default.
const CaseInsensitive = "und:ci"

// OpCollationKey gives a STRING that groups and sorts as its argument does under CaseInsensitive.
// It can be compared only with other keys, and cannot be stored or returned.
const OpCollationKey = "$collation_key"

const collatedPrefix = "$collated:"

// Collated names the form of a function or an aggregate that compares its STRING arguments under CaseInsensitive.
func Collated(function string) string { return collatedPrefix + function }

// CutCollated undoes Collated, and reports whether there was anything to undo.
func CutCollated(name string) (function string, ok bool) {
	return strings.CutPrefix(name, collatedPrefix)
}

// CollationKey returns the call of OpCollationKey.
func CollationKey(e Expr) Expr {
	return &Call{Name: OpCollationKey, Args: []Expr{e}, Type: table.Of(table.KindString)}
}

// IsCollationKey reports whether n is such a call.
func IsCollationKey(n Node) bool {
	call, ok := n.(*Call)
	return ok && call.Name == OpCollationKey
}
