package lineage

import (
	"fmt"
	"slices"
	"strings"
)

// Text gives a tree each way from the view's table or column, or for the whole project, each model's inputs.
func (v View) Text() string {
	inputs, outputs := map[Node][]Node{}, map[Node][]Node{}
	for _, e := range v.Edges {
		inputs[e.To], outputs[e.From] = append(inputs[e.To], e.From), append(outputs[e.From], e.To)
	}
	var text strings.Builder
	if v.focus == (Node{}) {
		for _, m := range v.graph.WithViews() {
			fmt.Fprintln(&text, v.label(Node{Table: m.Table.Name}))
			for _, input := range m.Direct.Inputs {
				fmt.Fprintln(&text, "  <- "+input.String())
			}
		}
		return text.String()
	}
	fmt.Fprintln(&text, v.label(v.focus))
	v.tree(&text, inputs, v.focus, "  <- ", map[Node]bool{})
	v.tree(&text, outputs, v.focus, "  -> ", map[Node]bool{})
	return text.String()
}

// tree opens each node once, so that shared inputs do not multiply the output.
func (v View) tree(text *strings.Builder, next map[Node][]Node, from Node, lead string, opened map[Node]bool) {
	for _, n := range next[from] {
		if opened[n] && len(next[n]) > 0 {
			fmt.Fprintln(text, lead+v.label(n)+" (as above)")
			continue
		}
		opened[n] = true
		fmt.Fprintln(text, lead+v.label(n))
		v.tree(text, next, n, "  "+lead, opened)
	}
}

func (v View) label(n Node) string {
	label := n.String()
	if slices.Contains(v.graph.PII(n.Table), n.Column) {
		label += " (pii)"
	}
	if v.graph.View(n.Table) != nil && n.Column == "" {
		label += " (view)"
	}
	if m := v.graph.Model(n.Table); m != nil && m.Export != nil && (n.Column == "" || slices.Contains(m.Export.Columns, n.Column)) {
		label += " (served as " + strings.TrimSuffix(m.Export.Name+":"+n.Column, ":") + ")"
	}
	return label
}
