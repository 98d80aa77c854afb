package dbt

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// catalog is what matters here of dbt's catalog.json.
type catalog struct {
	Sources map[string]struct{ Columns map[string]catalogColumn }
}

type catalogColumn struct {
	Name, Type string
	Index      int
}

func (m *importer) readCatalog() (*catalog, error) {
	found, err := readJSON[catalog](cmp.Or(m.Catalog, filepath.Join(m.From, "target", "catalog.json")))
	if m.Catalog == "" && errors.Is(err, fs.ErrNotExist) {
		return &catalog{}, nil
	}
	return found, err
}

// placeSources finds, for each of dbt's sources, a seed or a table of the Sluice project, or else makes a topic for it.
func (m *importer) placeSources() error {
	known, err := m.readCatalog()
	if err != nil {
		return err
	}
	p, _ := project.LoadFiles(m.ledger.others(m.existing)) // its faults are reported once the new files are beside them
	own := p.Inputs().Tables
	// Where seeds or the catalog have some of a source's tables, they have all that exist.
	listed := map[string]bool{}
	var unplaced []*node
	for _, n := range m.manifest.all("source") {
		if r := m.relations[n.relation()]; r != nil && r.node.Database == n.Database {
			m.byID[n.ID], listed[n.Source] = r, listed[n.Source] || r.node.Kind == "seed"
			if m.isLeftOut(r.node) {
				m.leaveOut(n, "it is "+r.node.String())
			}
			continue
		}
		r := m.add(n, table.Name{Dataset: project.EventsDataset, Table: plainName(n.Source + "_" + n.Name)})
		columns := slices.Collect(maps.Values(known.Sources[n.ID].Columns))
		listed[n.Source] = listed[n.Source] || len(columns) > 0
		if input, ok := match(n, r.name, own); ok {
			r.name, r.schema = input.Name, input.Schema.Visible()
		} else if !m.addTopic(r, columns) {
			unplaced = append(unplaced, n)
		}
	}
	for _, n := range unplaced {
		if m.byID[n.ID].absent = listed[n.Source] && len(known.Sources[n.ID].Columns) == 0; !m.byID[n.ID].absent {
			m.leaveOut(n, fmt.Sprintf("its columns are not known; run `dbt docs generate` once, or `sluice init --topic %s --from SAMPLE`, and import again",
				m.byID[n.ID].name.Table))
		} else if len(m.manifest.Children[n.ID]) > 0 {
			m.note(n, "the seeds or the catalog have other tables of its source and not this one, so dbt was told that it does not exist")
		}
	}
	return nil
}

// match finds a source's table among the Sluice project's: by dbt's names for it, or else the topic's.
func match(n *node, topic table.Name, inputs []model.Input) (model.Input, bool) {
	own := n.relation().Table
	for _, name := range []table.Name{n.relation(), {Dataset: n.Source, Table: own}, topic, {Dataset: project.EventsDataset, Table: own}} {
		for _, input := range inputs {
			if strings.EqualFold(input.Name.String(), name.String()) && input.Schema != nil {
				return input, true
			}
		}
	}
	return model.Input{}, false
}

// addTopic reports whether a source's columns are known: from the catalog, or else by a data_type for each in the project.
func (m *importer) addTopic(r *relation, columns []catalogColumn) bool {
	n := r.node
	if len(columns) == 0 {
		for i, c := range n.Columns {
			columns = append(columns, catalogColumn{Name: c.Name, Type: c.Type, Index: i})
		}
	}
	slices.SortFunc(columns, func(a, b catalogColumn) int { return cmp.Compare(a.Index, b.Index) })
	var schema table.Schema
	for _, c := range columns {
		if strings.Contains(c.Name, ".") { // a field, which its column's type has too
			continue
		}
		t, ok := m.typeOf(c.Type)
		if !ok && c.Type != "" {
			m.leaveOut(n, fmt.Sprintf("column %s has the type %s, which Sluice lacks", c.Name, c.Type))
		}
		if !ok {
			return false
		}
		schema = append(schema, table.Column{Name: c.Name, Type: t, Description: n.Columns.named(c.Name).Description})
	}
	if len(schema) == 0 {
		return false
	}
	r.schema, r.file = schema, &file{path: "topics/" + r.name.Table + ".yaml", node: n, table: r.name}
	r.file.set("description", strings.TrimSpace(n.Description))
	r.file.entries = append(r.file.entries, entry{key: "schema", items: sql.Each(schema, func(c table.Column) string { return flow(fieldOf(c)) }), needed: true})
	r.file.setList("pii", n.Columns.pii(schema))
	m.files = append(m.files, r.file)
	m.note(n, fmt.Sprintf("it is a topic now; fill it with `sluice publish %s FILE`", r.name.Table))
	return true
}

func (m *importer) typeOf(name string) (table.Type, bool) {
	if kind, ok := kindOf(name); ok && kind != table.KindArray && kind != table.KindStruct {
		return table.Of(kind), true
	}
	q, err := m.Analyzer.Analyze("SELECT CAST(NULL AS "+name+")", sql.Env{})
	if err != nil {
		return table.Type{}, false
	}
	return q.Schema[0].Type, true
}

// field is a column as a topic's schema lists it.
type field struct {
	Name        string  `yaml:"name"`
	Type        string  `yaml:"type"`
	Mode        string  `yaml:"mode,omitempty"`
	Fields      []field `yaml:"fields,omitempty"`
	Description string  `yaml:"description,omitempty"`
}

func fieldOf(c table.Column) field {
	f, t := field{Name: c.Name, Description: strings.TrimSpace(c.Description)}, c.Type
	if t.Kind == table.KindArray {
		f.Mode, t = "REPEATED", *t.Elem
	}
	f.Type, f.Fields = t.Kind.String(), sql.Each(t.Fields, fieldOf)
	return f
}
