package capture

import "example.com/sluice/internal/table"

// Recaller is a source that adds columns of its own to a table once its values call for them.
type Recaller interface {
	// Recall, before the first Describe, gives the columns with which a table has been captured.
	Recall(name TableName, schema table.Schema)
}

func recall(source Source, name TableName, schema table.Schema) {
	if recaller, ok := source.(Recaller); ok {
		recaller.Recall(name, schema)
	}
}
