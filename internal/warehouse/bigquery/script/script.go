// Package script builds the GoogleSQL that the BigQuery back end runs. It does no I/O.
package script

import (
	"fmt"
	"strconv"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// MaxLength is the most SQL that BigQuery takes in one job.
const MaxLength = 1_000_000

// Path is a table's full name in BigQuery.
type Path struct{ Project, Dataset, Table string }

// String quotes the path for GoogleSQL.
func (p Path) String() string {
	return sql.Ident(p.Project) + "." + sql.Ident(p.Dataset) + "." + sql.Ident(p.Table)
}

// lines collects a script. Users' text goes in only as an argument, never as a format.
type lines struct{ strings.Builder }

func (l *lines) addf(format string, args ...any) { fmt.Fprintf(l, format+"\n", args...) }

func list[T any](items []T, separator string, f func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = f(item)
	}
	return strings.Join(texts, separator)
}

// columns lists a schema's columns, each after a prefix such as "t.".
func columns(prefix string, schema table.Schema) string {
	return list(schema, ", ", func(c table.Column) string { return prefix + sql.Ident(c.Name) })
}

func text(s string) string { return sql.Literal(table.Of(table.KindString), table.String(s)) }

func number(n int64) string { return strconv.FormatInt(n, 10) }

// Empty is a query that has a schema's columns and no rows.
func Empty(schema table.Schema) string {
	return "SELECT " + list(schema, ", ", func(c table.Column) string {
		return sql.Literal(c.Type, table.Null) + " AS " + sql.Ident(c.Name)
	}) + " LIMIT 0"
}

// holds reports whether a type is of a kind, or has it somewhere inside.
func holds(t table.Type, kind table.Kind) bool {
	if t.Kind == kind || t.Elem != nil && holds(*t.Elem, kind) {
		return true
	}
	for _, f := range t.Fields {
		if holds(f.Type, kind) {
			return true
		}
	}
	return false
}
