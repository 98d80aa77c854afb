package derive

import (
	"maps"
	"slices"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/table"
)

// maxUnfolded bounds the table references in an unfolded check. Each model that is read by two paths doubles them.
const maxUnfolded = 500

// unfolding says how a check can see the tables that it reads at one state, though each model has taken in another
// part of the sources' changes: models give way to their queries, down to tables that change in one commit.
type unfolding struct {
	// models are computed from their inputs, in dependency order, and stored are read as they stand.
	models []*model.Model
	stored []table.Name
	// downstream lists the stored models that are built from the checked one, and so cannot have a run's rows yet.
	downstream []*model.Model
	// exact reports that the check then gives only rows that break it at one state of the sources.
	exact bool
}

func unfoldChecks(graph *model.Graph, subject *model.Model) map[string]unfolding {
	all := map[string]unfolding{}
	for _, check := range subject.Checks {
		if len(check.Others) > 0 {
			all[check.Name] = unfold(graph, subject, check)
		}
	}
	return all
}

func unfold(graph *model.Graph, subject *model.Model, check model.Check) unfolding {
	u := unfolding{exact: true}
	read, upstream := map[table.Name]int{}, upstreamOf(graph, subject)
	for _, name := range check.Query.Tables() {
		read[name] = 1
	}
	references := 0
	for _, m := range slices.Backward(graph.Models()) {
		// No one query gives a windowed table. It can only be widened, which serves for the table that is referenced.
		name := m.Table.Name
		if read[name] == 0 || len(read) == 1 || m.Spec.Seed != nil || m.Windowed && (check.Kind != model.References || upstream[name]) {
			continue
		}
		if references += read[name] * len(m.Query.Refs); references > maxUnfolded {
			break
		}
		for _, ref := range m.Query.Refs {
			read[ref.Name] += read[name]
		}
		delete(read, name)
		u.models = slices.Insert(u.models, 0, m)
		u.exact = u.exact && !m.Windowed && !m.ReadsClock && m.Query.Nondeterminism() == ""
	}
	u.stored = slices.SortedFunc(maps.Keys(read), table.Name.Compare)
	for _, name := range u.stored {
		u.exact = u.exact && changeTogether(graph, u.stored[0], name)
		if m := graph.Model(name); m != nil && m != subject && len(u.stored) > 1 && upstreamOf(graph, m)[subject.Table.Name] {
			u.downstream = append(u.downstream, m)
		}
	}
	return u
}

// upstreamOf returns a model and all the tables that it is computed from.
func upstreamOf(graph *model.Graph, of *model.Model) map[table.Name]bool {
	found := map[table.Name]bool{of.Table.Name: true}
	for _, m := range slices.Backward(graph.Models()) {
		if found[m.Table.Name] {
			for _, input := range m.Inputs {
				found[input] = true
			}
		}
	}
	return found
}

// changeTogether reports whether two tables are one, or belong to one source.
func changeTogether(graph *model.Graph, a, b table.Name) bool {
	input, loaded := graph.Input(a)
	return a == b || loaded && input.Kind == model.SourceInput && a.Dataset == b.Dataset
}
