package engine

import (
	"strings"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// Error is a failure that DuckDB reported.
type Error struct {
	Message string
	// Conflict is set when another transaction changed the same rows, so that a retry may succeed.
	Conflict bool
	// Constraint is set for a breach of NOT NULL, PRIMARY KEY or their like.
	Constraint bool
}

func (e *Error) Error() string { return e.Message }

// newError drops what means nothing to the author of a GoogleSQL query: DuckDB's label for
// the errors of functions, and its excerpt of the generated SQL.
func newError(message string) *Error {
	message, _, _ = strings.Cut(message, "\n\nLINE ")
	return &Error{Message: strings.TrimPrefix(message, "Invalid Input Error: ")}
}

func resultError(result *duckdb.Result) *Error {
	err := newError(duckdb.ResultError(result))
	kind := duckdb.ResultErrorType(result)
	err.Conflict = kind == duckdb.ErrorTypeTransaction && strings.Contains(strings.ToLower(err.Message), "conflict")
	err.Constraint = kind == duckdb.ErrorTypeConstraint
	return err
}
