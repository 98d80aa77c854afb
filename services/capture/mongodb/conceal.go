package mongodb

import (
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"

	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
)

// Conceal implements [capture.Concealer].
func (s *source) Conceal(hidden func(capture.TableName, string) bool) { s.hidden = hidden }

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

// quote shows no value once the source hides any, since a value may be, or hold, a hidden member of the document.
func (c *converter) quote(v bson.RawValue) string {
	if c.hidden != nil {
		return "a value"
	}
	text, _ := c.json(v) // as part of the document, it has been written once
	return fmt.Sprintf("%.100s", text)
}

// asText stands in for a hidden field's value that has no exact form.
func (c *converter) asText(v bson.RawValue) table.Value {
	text, ok := textOf(v)
	if !ok {
		text, _ = c.json(v) // as part of the document, it has been written once
	}
	return table.String(text)
}
