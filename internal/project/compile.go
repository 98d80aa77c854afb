package project

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// Compile checks the models and the sources' columns against the schemas that the project
// has. It always returns a graph, which holds the models that can run. The faults are sorted.
func (p *Project) Compile(analyzer sql.Analyzer) (*model.Graph, fault.List) {
	graph, faults := model.Compile(p.Models, p.Inputs(), analyzer)
	for _, source := range p.Sources {
		p.checkColumns(source, "pii", source.PII, &faults)
		p.checkColumns(source, "as_string", source.AsString, &faults)
		p.checkHiding(source, &faults)
		p.checkLayouts(source, &faults)
		p.checkCheckedTables(source, &faults)
	}
	p.checkFunctions(analyzer, &faults)
	p.checkExpiry(graph, &faults)
	p.checkErasure(graph, &faults)
	p.checkFeatureServices(p.checkExports(graph, &faults), &faults)
	return graph, faults.Sorted()
}

// CheckTests checks the tests against their models. Compile does not, so that a stale test stops no pipeline.
func (p *Project) CheckTests(graph *model.Graph) (faults fault.List) {
	declared := make(map[table.Name]bool, len(p.Models))
	for _, spec := range p.Models {
		declared[spec.Name] = true
	}
	for _, test := range p.Tests {
		if !declared[test.Model] || graph.Model(test.Model) != nil { // otherwise the model's own fault has been reported
			faults = append(faults, test.Check(graph)...)
		}
	}
	return faults
}

// WithDryRun returns a copy of the project that can ask its warehouse about a query which the analyzer cannot resolve.
func (p *Project) WithDryRun(dryRun model.DryRun) *Project {
	edited := *p
	edited.dryRun = dryRun
	return &edited
}

// WithSnapshot returns a copy of the project in which a source has the given tables.
func (p *Project) WithSnapshot(source string, tables []SourceTable) *Project {
	edited := *p
	edited.Snapshots = map[string][]SourceTable{}
	maps.Copy(edited.Snapshots, p.Snapshots)
	edited.Snapshots[source] = tables
	return &edited
}

// Inputs returns the tables that models may read besides each other.
func (p *Project) Inputs() model.Inputs {
	inputs := model.Inputs{Incomplete: p.incomplete, OnBigQuery: p.Warehouse.BigQuery != nil, DryRun: p.dryRun, Library: p.Library}
	for _, source := range p.Sources {
		p.addSource(&inputs, source)
	}
	for _, t := range p.Topics {
		if t.Load != LoadNone {
			inputs.Tables = append(inputs.Tables, model.Input{
				Name: t.Table.Name, Kind: model.EventInput, Schema: t.Table.Schema, Key: t.Table.Key, PII: t.PII,
				AppendOnly: t.Load == LoadAppend && t.Expire == 0, Expires: t.Expire > 0, EventTime: t.EventTime, Checks: t.Checks, Origin: t.origin,
			})
		}
	}
	for _, e := range p.External {
		inputs.Tables = append(inputs.Tables, model.Input{
			Name: e.Name, Kind: model.ExternalInput, Schema: e.Schema, PII: e.PII, Checks: e.Checks, Origin: p.origin,
		})
	}
	return inputs
}

// addSource adds the snapshot's tables that the source still captures. A table that the source names
// and the snapshot lacks is unknown, as is every table of a source with no snapshot.
func (p *Project) addSource(inputs *model.Inputs, source Source) {
	unknown := model.UnknownSource{Name: source.Name, Tables: source.patterns(), At: p.origin.At("sources." + source.Name)}
	for _, name := range source.History {
		unknown.Tables = append(unknown.Tables, name+historySuffix)
	}
	snapshot, known := p.Snapshots[source.Name]
	present := make(map[string]bool, len(snapshot))
	for _, t := range snapshot {
		if !model.MatchTable(unknown.Tables, t.Name) && !model.MatchTable(source.standIns(), t.Name) {
			continue
		}
		input := model.Input{Name: table.Name{Dataset: source.Name, Table: t.Name}, Kind: model.SourceInput, Key: t.Key}
		input.Schema, input.PII = source.hidden(t.Name, t.Schema), p.piiOf(source, t.Name)
		input.Checks, input.Origin = source.Checks[t.Name], p.origin
		if input.EventTime = source.EventTimes[t.Name]; slices.Contains(source.History, t.Name) {
			input.History = table.Name{Dataset: source.Name, Table: t.Name + historySuffix}
		}
		if source.isHistory(t.Name) {
			input.EventTime = "_committed_at"
			base := strings.TrimSuffix(t.Name, historySuffix)
			input.Schema, input.PII = source.hidden(base, t.Schema), append(input.PII, p.piiOf(source, base)...)
			if len(input.PII) > 0 { // any of them may have been tagged under its name
				input.PII = append(input.PII, formerColumns(t, snapshot)...)
			}
			input.Expires = source.Layouts[t.Name].Expire > 0
			input.AppendOnly = !input.Expires
		}
		inputs.Tables, present[t.Name] = append(inputs.Tables, input), true
	}
	if known {
		unknown.Tables = slices.DeleteFunc(unknown.Tables, func(name string) bool { return present[name] || isGlob(name) })
	}
	if !known || len(unknown.Tables) > 0 {
		inputs.Unknown = append(inputs.Unknown, unknown)
	}
}

// checkColumns finds the entries that name no column. A misspelt pii entry would leave its column untagged.
func (p *Project) checkColumns(source Source, key string, entries []string, faults *fault.List) {
	snapshot, known := p.Snapshots[source.Name]
	if !known {
		return
	}
	names := make([]string, len(snapshot))
	for i, t := range snapshot {
		names[i] = t.Name
	}
	for i, entry := range entries {
		at := p.origin.At("sources." + source.Name + "." + key + "." + strconv.Itoa(i))
		name, column := splitColumn(entry)
		if key != "pii" && !slices.Contains(names, name) { // it has the database's names
			name = model.StandInTable(name)
		}
		switch t := slices.Index(names, name); {
		case entry == "", key != "pii" && t >= 0 && snapshot[t].Schema.Index(model.StandInColumn(column)) >= 0:
		case t >= 0 && snapshot[t].Schema.Index(column) < 0:
			faults.Addf(at, "column %q not found in %s.%s%s", column, source.Name, name, fault.Hint(column, snapshot[t].Schema.Names()))
		case t < 0 && !slices.Contains(source.patterns(), name):
			faults.Addf(at, "table %q not found in %s%s", name, source.Name, fault.Hint(name, names))
		}
	}
}
