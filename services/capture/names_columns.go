package capture

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/table"
)

// namer is a source whose columns have names that both warehouses take, and tell apart.
type namer struct {
	Source
	// captured has tables' earlier columns, by the tables' own names. Unless strict is set, those keep their names.
	captured map[string]table.Schema
	strict   bool
	// histories names the tables that leave some names to their histories' own columns.
	histories []string
	// given has the stand-ins that each table's columns have had, by the columns' own names.
	given  map[TableName]map[string]string
	shapes map[TableName]namedShape
}

type namedShape struct{ from, to *Shape }

func newNamer(source Source, c Config) *namer {
	n := &namer{
		Source: source, strict: c.StrictNames, histories: c.Histories,
		captured: map[string]table.Schema{}, given: map[TableName]map[string]string{}, shapes: map[TableName]namedShape{},
	}
	maps.Copy(n.captured, c.Known)
	return n
}

func (n *namer) recall(name TableName, origins map[string]string) {
	if n.given[name] == nil {
		n.given[name] = map[string]string{}
	}
	for standIn, origin := range origins {
		n.given[name][origin] = standIn
	}
}

// rename leaves each column the name that it has had, whatever others come or go. Among new ones, those that need no
// stand-in go first. It returns the source's names by their stand-ins.
func (n *namer) rename(name TableName, schema table.Schema) (_ table.Schema, origins map[string]string) {
	used := make(map[string]bool, len(schema))
	if slices.Contains(n.histories, model.StandInTable(name.Table)) || slices.Contains(n.histories, qualified(name)) {
		used["_op"], used["_committed_at"], used["_sequence"] = true, true, true
	}
	taken := func(name string) bool { return used[strings.ToLower(name)] }
	names := make([]string, len(schema))
	for _, claim := range []func(table.Column) string{
		func(c table.Column) string { return n.given[name][c.Name] },
		func(c table.Column) string { return n.ownName(name, c) },
		func(c table.Column) string { return freeName(model.StandInColumn(c.Name), taken) },
	} {
		for i, c := range schema {
			if names[i] != "" {
				continue
			}
			if claimed := claim(c); claimed != "" && !taken(claimed) {
				names[i], used[strings.ToLower(claimed)] = claimed, true
			}
		}
	}
	if slices.Equal(names, schema.Names()) {
		return schema, nil
	}
	schema, origins = slices.Clone(schema), map[string]string{}
	for i, c := range schema {
		if names[i] != c.Name {
			schema[i].Name, origins[names[i]] = names[i], c.Name
		}
	}
	n.recall(name, origins)
	return schema, origins
}

// ownName returns a column's name if it can keep that, and otherwise "".
func (n *namer) ownName(name TableName, c table.Column) string {
	if c.Name == model.StandInColumn(c.Name) || !n.strict && !c.Hidden() && n.captured[name.Table].Index(c.Name) >= 0 {
		return c.Name
	}
	return ""
}

func (n *namer) Describe(ctx context.Context) (Catalog, error) {
	catalog, err := n.Source.Describe(ctx)
	catalog.Tables = slices.Clone(catalog.Tables)
	for i := range catalog.Tables {
		t := &catalog.Tables[i]
		t.Schema, t.Origins = n.rename(t.Name, t.Schema)
		t.Key = slices.Clone(t.Key)
		key := slices.Clone(t.Key)
		for _, c := range t.Schema {
			origin, renamed := t.Origins[c.Name]
			if !renamed {
				continue
			}
			if at := slices.Index(key, origin); at >= 0 {
				t.Key[at] = c.Name
			}
			t.Warnings = append(slices.Clip(t.Warnings), fmt.Sprintf("column %q of table %s is captured as %s", origin, t.Name, c.Name))
		}
	}
	return catalog, err
}

// origin returns the name that a column has in the source.
func (t Table) origin(column string) string { return cmp.Or(t.Origins[column], column) }

// standIn is the inverse of origin.
func (t Table) standIn(column string) string {
	for standIn, origin := range t.Origins {
		if origin == column {
			return standIn
		}
	}
	return column
}

// asInSource undoes the stand-ins of a description's columns.
func (t Table) asInSource() Table {
	if len(t.Origins) == 0 {
		return t
	}
	t.Schema, t.Key = slices.Clone(t.Schema), slices.Clone(t.Key)
	for i, c := range t.Schema {
		t.Schema[i].Name = t.origin(c.Name)
	}
	for i, name := range t.Key {
		t.Key[i] = t.origin(name)
	}
	return t
}

func (n *namer) Rewritten(ctx context.Context, was, now Table) (string, error) {
	reason, err := n.Source.Rewritten(ctx, was.asInSource(), now.asInSource())
	if reason != "" || err != nil || len(was.Origins)+len(now.Origins) == 0 {
		return reason, err
	}
	for _, before := range was.Schema {
		for _, c := range now.Schema {
			if strings.EqualFold(before.Name, c.Name) != (was.origin(before.Name) == now.origin(c.Name)) {
				return fmt.Sprintf("column %s has another name, or its name another column", before.Name), nil
			}
		}
	}
	return "", nil
}

func (n *namer) readChunk(ctx context.Context, read chunkReader, request ChunkRequest) (Chunk, error) {
	request.Table = request.Table.asInSource()
	return read(ctx, request)
}

func (n *namer) adapt(event *Event) {
	shape := n.shapes[event.Shape.Name]
	if shape.from != event.Shape {
		shape = namedShape{event.Shape, event.Shape}
		if schema, origins := n.rename(event.Shape.Name, event.Shape.Schema); origins != nil {
			shape.to = &Shape{Name: event.Shape.Name, Schema: schema}
		}
		n.shapes[event.Shape.Name] = shape
	}
	event.Shape = shape.to
}

// InputsAsCaptured is Inputs under the warehouse's names. It is nil if no column is generated from another.
func (t Table) InputsAsCaptured() (named map[string][]string) {
	for column, inputs := range t.Inputs {
		for _, input := range inputs {
			if named == nil {
				named = map[string][]string{}
			}
			named[t.standIn(column)] = append(named[t.standIn(column)], t.standIn(input))
		}
	}
	return named
}
