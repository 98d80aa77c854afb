package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// Subject is a column that holds the keys of one kind of subject, such as users.
type Subject struct {
	model.ColumnName
	Kind string
	// path is its place in sluice.yaml.
	path string
}

func readErasure(v document.Value) (subjects []Subject) {
	for _, e := range v.Entries() {
		if err := checkName("kind of subject", e.Key); err != nil {
			e.Faultf("%v", err)
		} else if len(e.Value.Names()) == 0 {
			e.Faultf("list the columns that hold the key of a %s, each as DATASET.TABLE.COLUMN", e.Key)
		}
		for i, entry := range e.Value.Names() {
			parts := strings.Split(entry, ".")
			if len(parts) != 3 {
				e.Value.Faultf("%s must be DATASET.TABLE.COLUMN; a field within a column cannot be a subject's key", table.Quote(entry))
				continue
			}
			column := model.ColumnName{Table: table.Name{Dataset: parts[0], Table: parts[1]}, Column: parts[2]}
			subjects = append(subjects, Subject{column, e.Key, fmt.Sprintf("erasure.%s.%d", e.Key, i)})
		}
	}
	return subjects
}

// Listed gives the kind of subject in each of a table's columns that sluice.yaml lists. A history has those of its table.
func (p *Project) Listed(name table.Name) map[string]string {
	listed := map[string]string{}
	for _, s := range p.Erasure {
		if p.recorded(s.Table) == p.recorded(name) {
			listed[s.Column] = s.Kind
		}
	}
	return listed
}

// assignSubjects gives the topics and the sources theirs.
func (p *Project) assignSubjects() {
	for _, s := range p.Erasure {
		name := p.recorded(s.Table)
		if i := slices.IndexFunc(p.Topics, func(t Topic) bool { return t.Table.Name == name }); i >= 0 {
			p.Topics[i].Erasure = p.Listed(name)
		}
		if i := slices.IndexFunc(p.Sources, func(source Source) bool { return source.Name == name.Dataset }); i >= 0 {
			if p.Sources[i].Erasure == nil {
				p.Sources[i].Erasure = map[string]map[string]string{}
			}
			p.Sources[i].Erasure[name.Table] = p.Listed(name)
		}
	}
}

// recorded returns the table whose changes a history has, or else the table itself.
func (p *Project) recorded(name table.Name) table.Name {
	if source, _ := p.Source(name.Dataset); source.isHistory(name.Table) {
		name.Table = strings.TrimSuffix(name.Table, historySuffix)
	}
	return name
}

// Subjects is Listed for all tables that have any, with the models' columns that are copies of those, and the exports' histories.
func (p *Project) Subjects(graph *model.Graph) map[table.Name]map[string]string {
	subjects := map[table.Name]map[string]string{}
	if len(p.Erasure) == 0 {
		return subjects
	}
	for _, name := range slices.Concat(graph.Names(), sql.Each(p.Erasure, func(s Subject) table.Name { return p.recorded(s.Table) })) {
		subjects[name] = p.Listed(name)
	}
	for _, m := range graph.Models() {
		if !slices.ContainsFunc(m.Inputs, func(input table.Name) bool { return len(subjects[input]) > 0 }) {
			continue
		}
		for i, origins := range m.Copies() {
			kinds := slices.Compact(sql.Each(origins, func(c model.ColumnName) string { return kindIn(subjects[c.Table], c.Column) }))
			if len(kinds) == 1 && kinds[0] != "" {
				subjects[m.Table.Name][m.Table.Schema[i].Name] = kinds[0]
			}
		}
	}
	for name, e := range p.keptExports(graph) {
		served := maps.Clone(subjects[name])
		maps.DeleteFunc(served, func(column, _ string) bool {
			_, captured := p.Source(name.Dataset) // whose key is not known here
			return !captured && indexFold(slices.Concat(e.Key, e.Columns), column) < 0
		})
		subjects[feature.HistoryTable(e.Name)] = served
	}
	maps.DeleteFunc(subjects, func(_ table.Name, columns map[string]string) bool { return len(columns) == 0 })
	return subjects
}

func kindIn(columns map[string]string, column string) string {
	for name, kind := range columns {
		if strings.EqualFold(name, column) {
			return kind
		}
	}
	return ""
}

// keptExports returns, by their tables, the exports that keep a history.
func (p *Project) keptExports(graph *model.Graph) map[table.Name]*model.Export {
	exports := map[table.Name]*model.Export{}
	for _, m := range graph.Models() {
		exports[m.Table.Name] = m.Export
	}
	for _, t := range p.Topics {
		if t.Export != nil {
			exports[t.Export.Table] = &t.Export.Export
		}
	}
	for _, s := range p.Sources {
		for _, e := range s.Exports {
			exports[e.Table] = &e.Export
		}
	}
	maps.DeleteFunc(exports, func(_ table.Name, e *model.Export) bool { return e == nil || !e.History })
	return exports
}

// Histories names the tables of what the exports have served.
func (p *Project) Histories(graph *model.Graph) (names []table.Name) {
	for _, e := range p.keptExports(graph) {
		names = append(names, feature.HistoryTable(e.Name))
	}
	return names
}

// Unreachable says, of each table with pii columns, why erasure cannot take a subject's rows out of it, if it cannot.
func (p *Project) Unreachable(graph *model.Graph) (reasons []string) {
	subjects := p.Subjects(graph)
	lacking := func(name table.Name, pii []string, why string) {
		if len(pii) > 0 && subjects[name] == nil {
			reasons = append(reasons, fmt.Sprintf("erasure cannot reach %s, which has pii in %s: %s", name, strings.Join(pii, ", "), why))
		}
	}
	const unlisted = "list the column that has the subject's key"
	for _, name := range graph.Names() {
		if input, ok := graph.Input(name); ok && input.Kind == model.ExternalInput {
			lacking(name, input.PII, "Sluice does not write it")
		} else if ok && p.recorded(name) == name {
			lacking(name, input.PII, unlisted)
		} else if m := graph.Model(name); m != nil && len(m.PII) > 0 && graph.Outlives(m) {
			lacking(name, m.PII, "its past windows cannot run again; select the subject's key, or list the column that has it")
		}
	}
	for _, t := range p.Topics {
		if t.Load == LoadNone && t.Export != nil {
			lacking(t.Export.Table, t.PII, unlisted)
		}
	}
	for _, e := range p.keptExports(graph) {
		lacking(feature.HistoryTable(e.Name), e.AllowPII, "export the subject's key too, or list the exported column that has it")
	}
	slices.Sort(reasons)
	return reasons
}

func (p *Project) checkErasure(graph *model.Graph, faults *fault.List) {
	if len(p.Erasure) == 0 {
		return
	}
	for _, s := range p.Erasure {
		if err := p.checkSubject(graph, s); err != nil {
			faults.Addf(p.origin.At(s.path), "%v", err)
		}
	}
	for _, reason := range p.Unreachable(graph) {
		faults.Warnf(p.origin.At("erasure"), "%s", reason)
	}
}

func (p *Project) checkSubject(graph *model.Graph, s Subject) error {
	schema, known := graph.Schema(s.Table)
	if i := slices.IndexFunc(p.Topics, func(t Topic) bool { return t.Table.Name == s.Table }); i >= 0 {
		schema, known = p.Topics[i].Table.Schema, p.Topics[i].Schema != nil
	}
	_, captured := p.Source(s.Table.Dataset)
	_, snapshotted := p.Snapshots[s.Table.Dataset]
	input, _ := graph.Input(s.Table)
	i := schema.Index(s.Column)
	switch kind := kindIn(p.Listed(s.Table), s.Column); {
	case !known && (p.Declares(s.Table) || captured && !snapshotted):
		return nil // its columns cannot be told yet
	case !known:
		return fmt.Errorf("table %s not found%s", s.Table, fault.DidYouMean(s.Table.String(), sql.Each(graph.Names(), table.Name.String)))
	case input.Kind == model.ExternalInput || graph.View(s.Table) != nil || s.Table.Dataset == SeedsDataset && !captured:
		return fmt.Errorf("erasure cannot change %s; list only topics, captured tables and stored models", s.Table)
	case i < 0:
		return fmt.Errorf("column %q not found in %s%s", s.Column, s.Table, fault.Hint(s.Column, schema.Names()))
	case !slices.Contains([]table.Kind{table.KindString, table.KindInt64, table.KindNumeric}, schema[i].Type.Kind):
		return fmt.Errorf("%s is %s; a subject's key is a STRING, INT64 or NUMERIC", s.ColumnName, schema[i].Type)
	case kind != s.Kind:
		return fmt.Errorf("%s is also listed under %s; a column holds one kind of subject", s.ColumnName, kind)
	case captured && p.isHashed(s.ColumnName):
		return fmt.Errorf("%s is hashed, so no key would match it; list a column that is not", s.ColumnName)
	}
	return nil
}

func (p *Project) isHashed(c model.ColumnName) bool {
	source, _ := p.Source(c.Table.Dataset)
	return indexFold(source.Hash, p.recorded(c.Table).Table+"."+c.Column) >= 0
}
