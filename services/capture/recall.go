package capture

import "example.com/sluice/internal/table"

// Recaller is a source that adds columns of its own to a table once its values call for them.
type Recaller interface {
	// Recall, before the first Describe, gives the columns with which a table has been captured, by its name
	// in the source's dataset. It may be called more than once for a table.
	Recall(name string, schema table.Schema)
}

func recall(source Source, name string, schema table.Schema) {
	if recaller, ok := source.(Recaller); ok {
		recaller.Recall(name, schema)
	}
}
