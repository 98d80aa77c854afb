// Package sql holds analysed GoogleSQL queries as plain Go values. A query is text, a resolved
// tree and a binding for each table reference; key restriction, environments and unit tests are
// all bindings. Package analyze makes queries from text, and package render makes SQL from queries.
package sql

import (
	"fmt"

	"example.com/sluice/internal/table"
)

// Analyzer checks GoogleSQL offline. It is safe for concurrent use. A fault in the text is an *Error.
type Analyzer interface {
	// Analyze resolves one query, which may end in a semicolon.
	Analyze(text string, env Env) (*Query, error)
	// Outline only parses, so it needs no schemas.
	Outline(text string) (Outline, error)
	// CheckFunction finds what is wrong with one of a library's functions, whatever its arguments.
	CheckFunction(name table.Name, library Library) error
	// Unfold makes a query read, in place of each view, that view's own query. Views returns nil for a table, and
	// env has every table that is then read. The queries have texts. One that reads no view is returned as it is.
	Unfold(q *Query, views func(table.Name) *Query, env Env) (*Query, error)
}

// Env is what a query may refer to.
type Env struct {
	Tables  Catalog
	Params  map[string]table.Type
	Library Library
}

// Library is what a project defines for all its queries. An analysed query's text has these written out, so it stands alone.
type Library struct {
	// Functions holds each one's CREATE FUNCTION statement.
	Functions map[table.Name]string
	// Vars holds the literals that stand for parameters, by their names in lower case.
	Vars map[string]string
}

// Catalog gives the schemas of tables.
type Catalog interface {
	Schema(name table.Name) (table.Schema, bool)
	// Names lists the tables. It is called only to suggest one in an error.
	Names() []table.Name
}

// Schemas is a Catalog in a map.
type Schemas map[table.Name]table.Schema

// Schema implements Catalog.
func (s Schemas) Schema(name table.Name) (table.Schema, bool) {
	schema, ok := s[name]
	return schema, ok
}

// Names implements Catalog.
func (s Schemas) Names() []table.Name {
	names := make([]table.Name, 0, len(s))
	for name := range s {
		names = append(names, name)
	}
	return names
}

// Outline is what a query's syntax alone tells.
type Outline struct {
	// Tables lists every reference to a table, in the order of the text, leaving out WITH names.
	Tables []Mention
	// Params lists the parameters used, in lower case, each once.
	Params []string
	// Positional holds the offset of each ? that stands for a parameter.
	Positional []int
	// Groups reports a GROUP BY anywhere in the query.
	Groups bool
	// LineComments holds the offset of each comment that runs to the end of its line.
	LineComments []int
	// Canonical is the query in a form that whitespace, comments and the case of keywords do not affect.
	Canonical string
}

// Mention is a table's name where a query's text gives it.
type Mention struct {
	Name   table.Name
	Offset int
	// End is where it ends. Alias is the name that the text uses for the table without declaring it, or empty if it declares one.
	End   int
	Alias string
}

// Error is a fault in a query's text.
type Error struct {
	Offset       int // in bytes
	Line, Column int // from 1
	Message      string
	// Untyped is set if the fault is a function that the analyzer lacks, and a back end may have.
	// It is the query with no columns, which can be rendered as GoogleSQL; see Query.Typed.
	Untyped *Query
}

func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message) }
