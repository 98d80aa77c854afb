// Package lineage shows what feeds what, between tables or between columns, as text, Mermaid or OpenLineage events.
package lineage

import (
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/table"
)

// Node is a table, or with Column set, one of its columns.
type Node struct {
	Table  table.Name `json:"table"`
	Column string     `json:"column,omitempty"`
}

func (n Node) String() string {
	if n.Column == "" {
		return n.Table.String()
	}
	return n.Table.String() + "." + n.Column
}

// Edge says that To is computed from From.
type Edge struct {
	From Node `json:"from"`
	To   Node `json:"to"`
}

// View is a part of a project's lineage.
type View struct {
	// Edges are in dependency order.
	Edges []Edge
	graph *model.Graph
	// focus is zero for the whole project.
	focus Node
}

// Whole links all of a project's tables.
func Whole(graph *model.Graph) View {
	v := View{graph: graph}
	for _, m := range graph.WithViews() {
		for _, input := range m.Direct.Inputs {
			v.Edges = append(v.Edges, Edge{Node{Table: input}, Node{Table: m.Table.Name}})
		}
	}
	return v
}

func columnEdges(graph *model.Graph) []Edge {
	var edges []Edge
	for _, m := range graph.WithViews() {
		for i, origins := range m.Direct.Lineage {
			for _, origin := range origins {
				edges = append(edges, Edge{Node(origin), Node{m.Table.Name, m.Table.Schema[i].Name}})
			}
		}
	}
	return edges
}

// Around gives all that leads to and from DATASET.TABLE or DATASET.TABLE.COLUMN. A model may go by its short name.
func Around(graph *model.Graph, name string) (View, error) {
	focus, err := find(graph, name)
	if err != nil {
		return View{}, err
	}
	edges := Whole(graph).Edges
	if focus.Column != "" {
		edges = columnEdges(graph)
	}
	upstream, downstream := map[Node]bool{focus: true}, map[Node]bool{focus: true}
	for _, e := range slices.Backward(edges) {
		upstream[e.From] = upstream[e.From] || upstream[e.To]
	}
	for _, e := range edges {
		downstream[e.To] = downstream[e.To] || downstream[e.From]
	}
	return View{graph: graph, focus: focus, Edges: slices.DeleteFunc(edges, func(e Edge) bool { return !upstream[e.To] && !downstream[e.From] })}, nil
}

func find(graph *model.Graph, text string) (Node, error) {
	findTable := func(text string) (table.Name, error) {
		name, _ := table.ParseName(text) // the zero name is no table's
		if _, known := graph.Schema(name); known {
			return name, nil
		}
		m, err := graph.Find(text)
		if err != nil {
			return name, err
		}
		return m.Table.Name, nil
	}
	name, err := findTable(text)
	dot := strings.LastIndexByte(text, '.')
	if err == nil || dot < 0 {
		return Node{Table: name}, err
	}
	name, tableErr := findTable(text[:dot])
	if tableErr != nil {
		for _, spec := range graph.Pending() {
			if name := spec.Name.String(); name == text || name == text[:dot] {
				_, err := graph.Find(name)
				return Node{}, err
			}
		}
		var names []string
		for _, name := range graph.Names() {
			names = append(names, name.String())
		}
		if strings.Count(text, ".") > 1 {
			text = text[:dot]
		}
		return Node{}, fmt.Errorf("table %q not found%s", text, fault.DidYouMean(text, names))
	}
	schema, _ := graph.Schema(name)
	column := text[dot+1:]
	if i := schema.Index(column); i >= 0 {
		return Node{name, schema[i].Name}, nil
	}
	return Node{}, fmt.Errorf("column %q not found in %s%s", column, name, fault.DidYouMean(column, schema.Names()))
}
