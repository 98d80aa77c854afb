package mysql

import (
	"slices"

	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/capture"
)

// Conceal implements [capture.Concealer].
func (s *source) Conceal(hidden func(capture.TableName, string) bool) bool {
	s.hidden = hidden
	return false
}

// concealsKey reports whether errors may not name a table's rows.
func (s *source) concealsKey(name capture.TableName, key []string) bool {
	return s.hidden != nil && slices.ContainsFunc(key, func(column string) bool { return s.hidden(name, column) })
}

// loggedInputs gives what the generated columns among a change's may read. The log does not tell, and the last description
// may be from before the column came. One that has gone since, and was never described, may have read any.
func loggedInputs(c *conn, w *watch, fields []field) (map[string][]string, error) {
	name := w.shape.Name
	now := &relation{name: name.Table}
	if _, err := readColumns(c, within(name.Namespace, name.Table), map[string]*relation{name.Table: now}); err != nil {
		return nil, err
	}
	inputs := warehouse.JoinInputs(now.inputs(), w.shape.Inputs)
	for _, f := range fields {
		if _, present := now.column(f.name); present || w.shape.Schema.Index(f.name) >= 0 {
			continue
		}
		for _, other := range fields {
			inputs[f.name] = append(inputs[f.name], other.name)
		}
	}
	return inputs, nil
}
