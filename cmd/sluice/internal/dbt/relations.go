package dbt

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/sluice/internal/project"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// relation is a table that dbt's SQL may name.
type relation struct {
	node *node
	// name is its name in the Sluice project.
	name table.Name
	// schema is nil until it is known. A model then has its query, and a seed its rows.
	schema      table.Schema
	query, rows *sql.Query
	// absent marks a source's table that is known not to exist.
	absent    bool
	resolving bool
	// file is the one that takes its checks, once there is one.
	file *file
}

var unfit = regexp.MustCompile(`\W`)

// plainName gives a name that a file and a table can have.
func plainName(name string) string {
	if name = unfit.ReplaceAllString(name, "_"); name == "" || !unicode.IsLetter(rune(name[0])) {
		return "t" + name
	}
	return name
}

func datasetName(schema string) string {
	name := strings.Join(strings.FieldsFunc(plainName(schema), func(r rune) bool { return r == '_' }), "_")
	reserved := []string{project.EventsDataset, project.SeedsDataset, warehouse.MetaDataset}
	if lower := strings.ToLower(name); slices.Contains(reserved, lower) || strings.HasPrefix(lower, "sluice_") {
		return "dbt_" + name
	}
	return name
}

var unsupported = map[string]string{
	"snapshot":       "a captured table's `history` takes its place",
	"operation":      "Sluice runs no hooks",
	"analysis":       "run it with `sluice query`",
	"function":       "write it as a file in functions/",
	"exposure":       "Sluice has none",
	"metric":         "Sluice has none",
	"semantic_model": "Sluice has none",
}

// place gives every table its name in the Sluice project, and finds the columns of those that no model builds.
func (m *importer) place() error {
	for _, n := range m.manifest.all("") {
		switch {
		case unsupported[n.Kind] != "":
			m.leaveOut(n, unsupported[n.Kind])
		case n.Language == "python":
			m.leaveOut(n, "it is in Python")
		}
	}
	for _, n := range m.manifest.all("seed") {
		m.placeSeed(m.add(n, table.Name{Dataset: project.SeedsDataset, Table: plainName(n.relation().Table)}))
	}
	for _, n := range slices.Concat(m.manifest.all("model"), m.manifest.all("snapshot")) {
		r := m.add(n, table.Name{Dataset: datasetName(n.Schema), Table: plainName(n.relation().Table)})
		if r.name != n.relation() && !m.isLeftOut(n) {
			m.note(n, "its table is called "+r.name.String())
		}
	}
	return m.placeSources()
}

// add makes a node's relation, under a name that no other has.
func (m *importer) add(n *node, name table.Name) *relation {
	r := &relation{node: n, name: name}
	for _, other := range m.byID {
		if strings.EqualFold(other.name.String(), name.String()) {
			r.name.Table = plainName(n.Schema + "_" + name.Table)
		}
	}
	m.byID[n.ID] = r
	if other := m.relations[n.relation()]; other != nil && n.Config.Materialized != "ephemeral" {
		m.leaveOut(n, other.node.String()+" has the same dataset and name in another Google Cloud project")
	} else if n.Config.Materialized != "ephemeral" {
		m.relations[n.relation()] = r
	}
	return r
}

const ephemeralPrefix = "__dbt__cte__"

// rename returns compiled SQL with other names for dbt's tables. Another table only loses its project,
// unless it would then be taken for one of those.
func (m *importer) rename(code string, nameOf func(*relation) (table.Name, error)) (string, error) {
	outline, err := m.Analyzer.Outline(code)
	if err != nil {
		return "", fmt.Errorf("its compiled SQL cannot be read: %w", err)
	}
	for _, mention := range slices.Backward(outline.Tables) {
		name := mention.Name
		dot := strings.LastIndexByte(name.Dataset, '.')
		database := cmp.Or(name.Dataset[:max(dot, 0)], m.Project)
		name.Dataset = name.Dataset[dot+1:]
		if r := m.find(name); r != nil && (name.Dataset == "" || r.node.Database == database) {
			if name, err = nameOf(r); err != nil {
				return "", err
			}
		} else if name.Dataset == "" || r != nil {
			continue
		}
		spelt := m.spell(name)
		if alias := mention.Alias; alias != "" && alias != name.Table && mentionsAgain(code, mention) {
			spelt += " AS " + sql.Ident(alias)
		}
		code = code[:mention.Offset] + spelt + code[mention.End:]
	}
	return code, nil
}

func (m *importer) find(name table.Name) *relation {
	ephemeral, ok := strings.CutPrefix(name.Table, ephemeralPrefix)
	if !ok || name.Dataset != "" {
		return m.relations[name]
	}
	for _, r := range m.byID {
		if r.node.Config.Materialized == "ephemeral" && r.node.relation().Table == ephemeral {
			return r
		}
	}
	return nil
}

// mentionsAgain reports whether a text may use a table's own name as its alias.
func mentionsAgain(code string, mention sql.Mention) bool {
	alias := regexp.MustCompile(`(?i)(^|[^\w.` + "`])`?" + regexp.QuoteMeta(mention.Alias) + `\b`)
	return alias.MatchString(code[:mention.Offset] + " " + code[mention.End:])
}

// spell quotes a table's name only if it must.
func (m *importer) spell(name table.Name) string {
	outline, err := m.Analyzer.Outline("SELECT 1 FROM " + name.String())
	if err == nil && len(outline.Tables) == 1 && outline.Tables[0].Name == name {
		return name.String()
	}
	return sql.Path(name)
}
