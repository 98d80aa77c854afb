package mongodb

import (
	"fmt"

	"example.com/sluice/services/capture"
)

// Conceal implements [capture.Concealer].
func (s *source) Conceal(hidden func(capture.TableName, string) bool) bool {
	s.hidden = hidden
	return true
}

// concealment says what the errors about one collection may show. The zero value hides nothing.
type concealment struct {
	collection capture.TableName
	hidden     func(capture.TableName, string) bool
}

func (s *source) concealmentOf(collection string) concealment {
	return concealment{s.tableName(collection), s.hidden}
}

func (c concealment) hides(column string) bool {
	return c.hidden != nil && c.hidden(c.collection, column)
}

// document names one in an error.
func (c concealment) document(key string) string {
	if c.hides(idColumn) {
		return "a document"
	}
	return fmt.Sprintf("the document with _id %.200s", key)
}
