package model

import (
	"fmt"
	"maps"
	"slices"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Graph is a project's compiled models and their inputs. It is immutable, as are the slices that
// it returns. It implements sql.Catalog over every table whose schema is known.
type Graph struct {
	// order has the stored models, and all has the views too.
	order, all []*Model
	monitors   []*Model
	models     map[table.Name]*Model
	inputs     map[table.Name]Input
	dependents map[table.Name][]*Model
	pending    []*Spec
	// untyped names the pending models whose own queries need a dry run.
	untyped []string
}

// WithViews is Models with the views, each after all that it reads.
func (g *Graph) WithViews() []*Model { return g.all }

// WithMonitors is Models, and then the monitors.
func (g *Graph) WithMonitors() []*Model { return slices.Concat(g.order, g.monitors) }

// View returns a view's own query, or nil if there is no such view.
func (g *Graph) View(name table.Name) *sql.Query {
	if m := g.models[name]; m != nil && m.IsView() {
		return m.Direct.Query
	}
	return nil
}

// Models lists the models that have tables, so that each comes after all that it needs.
func (g *Graph) Models() []*Model { return g.order }

// Pending lists the models that could not be compiled because a source's schemas are not known yet,
// or, offline, because only BigQuery can tell a query's columns.
func (g *Graph) Pending() []*Spec { return g.pending }

// Model returns the model of that exact name, or nil.
func (g *Graph) Model(name table.Name) *Model { return g.models[name] }

// Input returns the input of that exact name.
func (g *Graph) Input(name table.Name) (Input, bool) {
	input, ok := g.inputs[name]
	return input, ok
}

// Dependents lists the models that have the table among their Needs, in the order of Models.
func (g *Graph) Dependents(name table.Name) []*Model { return g.dependents[name] }

// Downstream lists the models that need the table directly or through others, in the order of Models.
func (g *Graph) Downstream(name table.Name) []*Model {
	reached := map[table.Name]bool{name: true}
	var found []*Model
	for _, m := range g.order {
		if slices.ContainsFunc(m.Needs, func(need table.Name) bool { return reached[need] }) {
			reached[m.Table.Name] = true
			found = append(found, m)
		}
	}
	return found
}

// Involved lists a model, those downstream of it, and all that any of them needs, in the order of Models.
func (g *Graph) Involved(name table.Name) []*Model {
	reached := map[table.Name]bool{name: true}
	for _, m := range g.Downstream(name) {
		reached[m.Table.Name] = true
	}
	for _, m := range slices.Backward(g.order) {
		for _, need := range m.Needs {
			reached[need] = reached[need] || reached[m.Table.Name]
		}
	}
	return slices.DeleteFunc(slices.Clone(g.order), func(m *Model) bool { return !reached[m.Table.Name] })
}

// Find returns the model that a user means by DATASET.NAME, or by NAME if only one dataset has it.
func (g *Graph) Find(text string) (*Model, error) {
	var matches []*Model
	for _, m := range g.all {
		if m.Table.Name.String() == text || m.Table.Name.Table == text {
			matches = append(matches, m)
		}
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	if len(matches) > 1 {
		return nil, fmt.Errorf("%q could be %s or %s; give its dataset too", text, matches[0].Table.Name, matches[1].Table.Name)
	}
	for _, spec := range g.pending {
		switch {
		case spec.Name.String() != text && spec.Name.Table != text:
		case len(g.untyped) > 0:
			return nil, fmt.Errorf("the columns of %s are not known offline: a function that only BigQuery knows is called in %s, "+
				"which is therefore computed in full; add a schema there", spec.Name, listSome(g.untyped))
		default:
			return nil, fmt.Errorf("model %s reads a source whose schemas are not known yet; %s", spec.Name, howToSnapshot)
		}
	}
	var names []string
	for _, m := range g.all {
		names = append(names, m.Table.Name.String(), m.Table.Name.Table)
	}
	return nil, fmt.Errorf("model %q not found%s", text, fault.DidYouMean(text, names))
}

const howToSnapshot = "run `sluice check --refresh` or `sluice up` where the database can be reached, and commit schemas/sources/"

// Schema implements sql.Catalog.
func (g *Graph) Schema(name table.Name) (table.Schema, bool) {
	if m, ok := g.models[name]; ok {
		return m.Table.Schema, true
	}
	schema := g.inputs[name].Schema
	return schema, schema != nil
}

// Names implements sql.Catalog. The names are sorted.
func (g *Graph) Names() []table.Name {
	names := slices.AppendSeq(slices.Collect(maps.Keys(g.models)), maps.Keys(g.inputs))
	names = slices.DeleteFunc(names, func(name table.Name) bool { return name.Dataset == warehouse.ChecksDataset })
	slices.SortFunc(names, table.Name.Compare)
	return names
}

// PII names a table's columns that are tagged pii or computed from one that is.
func (g *Graph) PII(name table.Name) []string {
	if m, ok := g.models[name]; ok {
		return m.PII
	}
	return g.inputs[name].PII
}
