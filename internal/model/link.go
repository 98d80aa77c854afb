package model

import (
	"slices"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/table"
)

func (c *compiler) warnOfPending() {
	var names, sources []string
	var at fault.Position
	for _, u := range c.done {
		if u.state == pending && u.monitor == nil {
			c.graph.pending = append(c.graph.pending, u.Spec)
			names = append(names, u.Name.String())
		}
		if u.awaitsDryRun {
			c.graph.untyped = append(c.graph.untyped, u.Name.String())
		}
	}
	for _, source := range slices.Backward(c.unknown) {
		if c.missed[source.Name] {
			sources, at = append(sources, source.Name), source.At
		}
	}
	if len(names) > 0 && len(sources) > 0 {
		slices.Reverse(sources)
		c.faults.Warnf(at, "columns and types were not checked in %s, because the schemas of %s are not known yet; %s",
			listSome(names), listSome(sources), howToSnapshot)
	}
}

// spreadStates gives each model the worst state among the tables that its query and checks read.
// Checks can read each other's models, so it repeats until nothing changes.
func (c *compiler) spreadStates() {
	for _, u := range c.done {
		if u.state == typed && (u.Broken || u.faults.Err() != nil) {
			u.state = failed
		}
	}
	for changed := true; changed; {
		changed = false
		for _, u := range c.done {
			if u.state != typed {
				continue
			}
			m := c.graph.models[u.Name]
			for _, name := range slices.Concat(m.Direct.Inputs, m.Checked) {
				if other := c.units[name]; other != nil && other.state > u.state {
					u.state, changed = other.state, true
				}
			}
		}
	}
}

// link leaves in the graph only the models that can run, and orders and indexes them.
func (c *compiler) link() {
	g := c.graph
	var models []*Model
	for _, u := range c.done {
		if u.state != typed {
			delete(g.models, u.Name)
			continue
		}
		m := g.models[u.Name]
		if m.Monitor == nil {
			g.all = append(g.all, m)
		}
		if !m.IsView() {
			m.Needs, models = slices.Clone(m.Inputs), append(models, m)
		}
	}
	for _, m := range models {
		for _, name := range m.Checked {
			if !slices.Contains(m.Needs, name) && !g.needs(name, m.Table.Name, map[table.Name]bool{}) {
				m.Needs = append(m.Needs, name)
			}
		}
		slices.SortFunc(m.Needs, table.Name.Compare)
	}
	placed := map[*Model]bool{}
	for _, m := range models {
		g.place(m, placed)
	}
}

// needs reports whether one table needs another, directly or through models that are not yet seen.
func (g *Graph) needs(name, other table.Name, seen map[table.Name]bool) bool {
	m := g.models[name]
	if m == nil || seen[name] {
		return false
	}
	seen[name] = true
	return slices.ContainsFunc(m.Needs, func(need table.Name) bool { return need == other || g.needs(need, other, seen) })
}

// place adds a model to the order, after all that it needs.
func (g *Graph) place(m *Model, placed map[*Model]bool) {
	if m == nil || placed[m] {
		return
	}
	placed[m] = true
	for _, name := range m.Needs {
		g.place(g.models[name], placed)
	}
	if m.Monitor != nil {
		g.monitors = append(g.monitors, m)
	} else {
		g.order = append(g.order, m)
	}
	for _, name := range m.Needs {
		g.dependents[name] = append(g.dependents[name], m)
	}
}
