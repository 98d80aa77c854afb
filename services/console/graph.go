package console

import (
	"maps"
	"slices"
	"time"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// tableKind is that of a node that is no part.
const tableKind = "table"

// View is a project and its warehouse at one moment.
type View struct {
	Graph   *model.Graph
	Catalog *warehouse.Catalog
	Now     time.Time
}

const viewKind = "view"

func tableID(name table.Name) string { return tableKind + ":" + name.String() }

// Nodes lists a project's parts, and every table that a query may read. A model and its table are one node.
func (v View) Nodes(parts part.List) []GraphNode {
	nodes := []GraphNode{}
	// fillers has, by table or by dataset, the parts that fill it. The first says how it stands.
	fillers := map[table.Name][]string{}
	for _, p := range parts {
		d := p.Describe()
		if d.Kind == part.Model {
			continue
		}
		fillers[d.Output] = slices.Insert(fillers[d.Output], 0, d.String())
		fillers[d.Feeds] = append(fillers[d.Feeds], d.String())
		if node, shown := v.partNode(d); shown {
			nodes = append(nodes, node)
		}
	}
	for _, name := range v.tableNames() {
		t, _ := v.table(name)
		node := GraphNode{ID: tableID(name), Kind: tableKind, Name: name.String(), Description: t.Description, Columns: t.Schema.Names()}
		node.Fields = fieldPaths(t.Schema)
		node.Inputs = slices.Concat(fillers[name], fillers[table.Name{Dataset: name.Dataset}])
		if len(node.Inputs) > 0 {
			node.Part = node.Inputs[0]
		}
		if m := v.Graph.Model(name); m != nil {
			node.Inputs = append(node.Inputs, sql.Each(m.Direct.Inputs, tableID)...)
		}
		_, built := v.Catalog.Writers[warehouse.ModelWriter(name)]
		if spec := v.spec(name); spec != nil {
			built, node.Description, node.Owner = true, spec.Description, spec.Owner
			node.File = spec.Origin.File
			if spec.Schedule != nil {
				node.Schedule, node.Tick = spec.Schedule.String(), spec.Schedule.Floor(v.Now)
			}
		}
		if v.Graph.View(name) != nil {
			node.Kind = viewKind
		} else if built {
			node.Kind, node.Part = part.Model, part.ID{Kind: part.Model, Name: node.Name}.String()
		}
		nodes = append(nodes, node)
	}
	return nodes
}

// fieldPaths lists the fields within columns, at any depth and through arrays.
func fieldPaths(columns table.Schema) (paths []string) {
	for _, c := range columns {
		t := c.Type
		for t.Kind == table.KindArray {
			t = *t.Elem
		}
		for _, path := range slices.Concat(t.Fields.Names(), fieldPaths(t.Fields)) {
			paths = append(paths, c.Name+"."+path)
		}
	}
	return paths
}

// partNode reports false for the messages' log, which their service stands for.
func (v View) partNode(d part.Description) (GraphNode, bool) {
	node := GraphNode{
		ID: d.String(), Kind: d.Kind, Name: d.Name, Part: d.String(), Owner: d.Owner, Inputs: inputIDs(d), Key: d.Key, Columns: d.Columns,
	}
	if d.Kind == part.Topic && d.Output == (table.Name{}) { // it is not loaded, so it has no status
		node.Part = ""
	}
	for _, input := range d.Inputs {
		if captured, known := v.Graph.Input(input.Table); known && input.Direct.Kind == part.Source {
			node.Key = captured.Key
		}
	}
	return node, !d.Internal
}

func inputIDs(d part.Description) (ids []string) {
	for _, input := range d.Inputs {
		if input.Direct != (part.ID{}) {
			ids = append(ids, input.Direct.String())
		} else {
			ids = append(ids, tableID(input.Table))
		}
	}
	return ids
}

func (v View) tableNames() []table.Name {
	names := slices.AppendSeq(slices.Clone(v.Graph.Names()), maps.Keys(v.Catalog.Tables))
	for _, spec := range v.Graph.Pending() {
		names = append(names, spec.Name)
	}
	slices.SortFunc(names, table.Name.Compare)
	return slices.DeleteFunc(slices.Compact(names), func(name table.Name) bool {
		return name.Dataset == warehouse.WorkDataset || name.Dataset == warehouse.ChecksDataset
	})
}

// spec returns the definition of a model, compiled or not, or nil.
func (v View) spec(name table.Name) *model.Spec {
	if m := v.Graph.Model(name); m != nil {
		return m.Spec
	}
	for _, spec := range v.Graph.Pending() {
		if spec.Name == name {
			return spec
		}
	}
	return nil
}

// table returns a table as the project defines it, or else as the warehouse has it.
func (v View) table(name table.Name) (t warehouse.Table, known bool) {
	if m := v.Graph.Model(name); m != nil {
		return m.Table, true
	}
	state, stored := v.Catalog.Tables[name]
	t = state.Table
	if input, declared := v.Graph.Input(name); declared {
		t.Schema, t.Key, stored = input.Schema, input.Key, true
	}
	t.Schema = t.Schema.Visible()
	return t, stored && name.Dataset != warehouse.WorkDataset || v.spec(name) != nil
}
