package features

import (
	"cmp"
	"slices"
	"strings"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/table"
)

// Declared lists the exports in a project's files. The graph gives the columns that a model's export does not list.
// It may be nil, or lack a model that does not compile; the store's columns then stand for those.
func Declared(p *project.Project, graph *model.Graph) *Exports {
	declared := &Exports{Services: p.FeatureServices}
	add := func(e model.Export, from table.Name, pii []string) {
		personal := slices.DeleteFunc(slices.Clone(pii), func(name string) bool {
			return slices.ContainsFunc(e.AllowPII, func(allowed string) bool { return strings.EqualFold(allowed, name) })
		})
		export := Export{Name: cmp.Or(e.Name, from.Table), Model: from, Columns: e.Columns, Personal: personal, Defaults: e.Defaults}
		declared.List = append(declared.List, export)
	}
	for _, source := range p.Sources {
		for _, e := range source.Exports {
			add(e.Export, e.Table, p.ExportedPII(source, e))
		}
	}
	for _, t := range p.Topics {
		if t.Export != nil {
			add(t.Export.Export, t.Export.Table, t.PII)
		}
	}
	for _, spec := range p.Models {
		if spec.Export == nil {
			continue
		}
		export := *spec.Export
		if graph != nil && graph.Model(spec.Name) != nil && graph.Model(spec.Name).Export != nil {
			export.Columns = graph.Model(spec.Name).Export.Columns
		}
		add(export, spec.Name, spec.PII)
	}
	return declared
}
