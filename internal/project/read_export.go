package project

import (
	"cmp"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

// DirectExport serves a topic or a captured table straight from Kafka.
// A captured table's has no Key, and its Columns may name the table's key.
type DirectExport struct {
	model.Export
	// Table is the topic's or the source's.
	Table table.Name

	at, columnsAt fault.Position
}

// readExport reads the keys that all exports have.
func readExport(f *document.Fields) model.Export {
	ttl, _ := document.Parsed(f.Get("ttl"), parseTTL)
	return model.Export{
		Name: f.Get("name").Text(), Columns: f.Get("columns").Names(), AllowPII: f.Get("allow_pii").Names(),
		TTL: ttl.Duration(), History: boolean(f.Get("history")), Defaults: readDefaults(f.Get("defaults")),
	}
}

func readDefaults(v document.Value) (defaults model.Defaults) {
	for _, e := range v.Entries() {
		if !e.Value.Given() {
			e.Faultf("the default of %s has no value; give one, or remove it to serve NULL", table.Quote(e.Key))
			continue
		}
		cell := readCell(e.Key, e.Value)
		defaults = append(defaults, model.Default{Column: e.Key, Text: cell.Text, Nested: cell.Nested, ColumnAt: e.At, TextAt: cell.At})
	}
	return defaults
}

func readDirectExport(v document.Value, name table.Name, also func(*document.Fields)) DirectExport {
	e := DirectExport{Table: name, at: v.At()}
	v.Fields(func(f *document.Fields) {
		e.Export, e.columnsAt = readExport(f), f.Get("columns").At()
		also(f)
	})
	e.Name = cmp.Or(e.Name, name.Table)
	if err := store.CheckName(e.Name); err != nil {
		v.Faultf("%v; set another name", err)
	}
	return e
}

// readExports reads a source's exports, once its tables have been read.
func (s *Source) readExports(v document.Value) {
	for _, e := range v.Entries() {
		if isGlob(e.Key) || strings.Contains(e.Key, ".") {
			e.Faultf("exports takes exact names, without a namespace, which %s is not", table.Quote(e.Key))
			continue
		} else if why := s.uncovered(e.Key); why != "" {
			e.Faultf("exports has %s", why)
		}
		s.Exports = append(s.Exports, readDirectExport(e.Value, table.Name{Dataset: s.Name, Table: e.Key}, func(f *document.Fields) {
			f.Need("columns", "the list of features, so that a new column of the database is never served unasked")
		}))
	}
}

// resolve spells the export's columns as the table does, leaves out its key, and applies the rules on types and pii.
func (e *DirectExport) resolve(schema table.Schema, key, pii []string, faults *fault.List) {
	listed := e.Columns
	if listed == nil {
		listed = schema.Names()
	}
	var columns []string
	for _, name := range slices.Concat(listed, e.AllowPII) {
		if schema.Index(name) < 0 {
			faults.Addf(e.columnsAt, "column %q not found in %s%s", name, e.Table, fault.Hint(name, schema.Names()))
			return
		}
	}
	for _, c := range schema.Pick(listed...) {
		if schema.Pick(key...).Index(c.Name) < 0 {
			columns = append(columns, c.Name)
		}
	}
	e.Key, e.Columns = key, columns
	if err := (store.Table{Name: "any", Key: schema.Pick(key...), Features: schema.Pick(columns...)}).Validate(); len(key) == 0 {
		faults.Addf(e.at, "%s has no key, by which its features would be looked up; give it one, or export a model over it", e.Table)
	} else if err != nil {
		faults.Addf(e.at, "%v", err)
	} else if len(columns) == 0 {
		faults.Addf(e.columnsAt, "export has no columns besides its key")
	}
	e.Defaults.Check(schema.Pick(key...), schema.Pick(columns...), faults)
	e.checkPII(pii, faults)
}

func (e *DirectExport) checkPII(pii []string, faults *fault.List) {
	has := func(names []string, name string) bool {
		return slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
	}
	for _, name := range slices.Concat(e.Key, e.Columns) {
		if has(pii, name) && !has(e.AllowPII, name) {
			faults.Addf(e.columnsAt, "exported column %q is tagged pii; list only other columns, or add it to allow_pii", name)
		}
	}
}

// checkExports holds the sources' exports against their snapshots, and all exports' names against each other.
// It returns each export's features by its name, and nil for one whose features are not known.
func (p *Project) checkExports(graph *model.Graph, faults *fault.List) map[string][]string {
	owners, features := map[string]table.Name{}, map[string][]string{}
	for _, spec := range p.Models {
		if spec.Export == nil {
			continue
		}
		name := cmp.Or(spec.Export.Name, spec.Name.Table)
		owners[strings.ToLower(name)], features[name] = spec.Name, spec.Export.Columns
		if m := graph.Model(spec.Name); m != nil && m.Export != nil {
			features[name] = m.Export.Columns
		}
	}
	claim := func(e DirectExport) {
		if other, taken := owners[strings.ToLower(e.Name)]; taken {
			faults.Addf(e.at, "export name %q is also that of %s; set another name", e.Name, other)
		}
		owners[strings.ToLower(e.Name)] = e.Table
	}
	for _, t := range p.Topics {
		if t.Export != nil {
			claim(*t.Export)
			features[t.Export.Name] = t.Export.Columns
		}
	}
	for _, source := range p.Sources {
		for _, e := range source.Exports {
			claim(e)
			pii := p.piiOf(source, e.Table.Table)
			if t, known := p.sourceTable(source, e.Table.Table); known {
				schema := source.hidden(t.Name, t.Schema).Visible()
				e.resolve(schema, slices.DeleteFunc(slices.Clone(t.Key), func(name string) bool { return schema.Index(name) < 0 }), pii, faults)
			} else {
				e.checkPII(pii, faults)
			}
			features[e.Name] = e.Columns
		}
	}
	return features
}
