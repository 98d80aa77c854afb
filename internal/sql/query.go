package sql

import "example.com/sluice/internal/table"

// Query is an analysed query. It is immutable: the methods that change one return a copy.
type Query struct {
	// Text is the GoogleSQL that was analysed, or empty for a query that was built as a tree.
	Text string
	// Schema describes the result. No column is required.
	Schema table.Schema
}
