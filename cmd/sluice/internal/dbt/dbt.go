// Package dbt writes a Sluice project from a dbt project. The user's own dbt compiles that for BigQuery, against a server
// on loopback that knows the columns of its tables. What cannot be carried over exactly is left out, and reported by name.
package dbt

import (
	"cmp"
	"context"
	"slices"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/derive"
)

// Config says what to import, and where to.
type Config struct {
	// From is the dbt project's folder, and Into the Sluice project's.
	From, Into string
	// Program is dbt's.
	Program string
	// Project, Dataset and Target are the profile's. Vars, if set, is YAML for dbt's --vars.
	Project, Dataset, Target, Vars string
	// Catalog, if set, is a file that `dbt docs generate` wrote. Otherwise it is sought in the dbt project.
	Catalog string

	Analyzer sql.Analyzer
	// Scratch runs the queries that macros send. It needs no tables.
	Scratch warehouse.Warehouse
	Note    func(string)
}

// Report tells what an import has done.
type Report struct {
	// Models has those that were carried over, and Seeds, Checks and Tests count the rest.
	Models []Model `json:"models"`
	Seeds  int     `json:"seeds"`
	Checks int     `json:"checks"`
	Tests  int     `json:"tests"`
	// Notes are about what was carried over, and LeftOut has the rest.
	Notes   []Remark `json:"notes"`
	LeftOut []Remark `json:"left_out"`
	// Written, Removed and Kept name files. The last have been edited, or were not written by an import.
	Written []string `json:"written"`
	Removed []string `json:"removed"`
	Kept    []string `json:"kept"`
}

// Model says how a model updates now.
type Model struct {
	Name    table.Name `json:"name"`
	Was     string     `json:"was"`
	Updates string     `json:"updates"`
}

// Remark is about one thing in the dbt project, such as "model orders".
type Remark struct {
	What string `json:"what"`
	Why  string `json:"why"`
}

// importer holds one run of Import.
type importer struct {
	Config
	manifest *manifest
	// existing has the Sluice project's files, and ledger those that an earlier import wrote.
	existing map[string][]byte
	ledger   ledger
	// relations has every table that dbt may name, by its dataset and name there, and byID the same by their nodes.
	relations map[table.Name]*relation
	byID      map[string]*relation
	files     []*file
	// leftOut says why, by the nodes' ids.
	leftOut map[string]string
	report  Report
}

// Import may be run again. It changes nothing unless it succeeds.
func Import(ctx context.Context, config Config) (_ Report, err error) {
	m := &importer{Config: config, relations: map[table.Name]*relation{}, byID: map[string]*relation{}, leftOut: map[string]string{}}
	if m.existing, m.ledger, err = readProject(config.Into); err != nil {
		return Report{}, err
	}
	if err := m.compile(ctx); err != nil {
		return Report{}, err
	}
	m.convert()
	if err = m.summarize(m.settle()); err == nil {
		err = m.write()
	}
	return m.report, err
}

// leaveOut gives up a node, and all that is built on it.
func (m *importer) leaveOut(n *node, why string) {
	if _, already := m.leftOut[n.ID]; already {
		return
	}
	m.leftOut[n.ID] = why
	for _, id := range m.manifest.Children[n.ID] {
		if child := m.manifest.node(id); child != nil {
			m.leaveOut(child, "it needs "+n.String())
		}
	}
}

func (m *importer) isLeftOut(n *node) bool {
	_, left := m.leftOut[n.ID]
	return left
}

func (m *importer) note(n *node, why string) {
	m.report.Notes = append(m.report.Notes, Remark{n.String(), why})
}

// omit reports a part of a node that is otherwise carried over.
func (m *importer) omit(n *node, part, why string) {
	m.report.LeftOut = append(m.report.LeftOut, Remark{part + " of " + n.String(), why})
}

func (m *importer) summarize(graph *model.Graph) error {
	r := &m.report
	for _, f := range m.files {
		if m.isLeftOut(f.node) {
			continue
		}
		r.Checks += len(f.checks)
		switch built := graph.Model(f.table); {
		case f.node.Kind == "unit_test":
			r.Tests++
		case f.node.Kind == "seed" && isCSV(f.path):
			r.Seeds++
		case f.node.Kind == "model" && built != nil:
			explanation, err := derive.Explain(graph, built)
			if err != nil {
				return err
			}
			r.Models = append(r.Models, Model{Name: f.table, Was: f.node.Config.Materialized, Updates: explanation.Updates})
			if _, err := render.DuckDB(built.Query, func(name table.Name) (string, error) { return sql.Path(name), nil }); err != nil {
				m.note(f.node, "it runs only on BigQuery: "+err.Error())
			}
		}
	}
	for id, why := range m.leftOut {
		r.LeftOut = append(r.LeftOut, Remark{m.manifest.node(id).String(), why})
	}
	slices.SortFunc(r.Models, func(a, b Model) int { return a.Name.Compare(b.Name) })
	for _, remarks := range [][]Remark{r.Notes, r.LeftOut} {
		slices.SortStableFunc(remarks, func(a, b Remark) int { return cmp.Compare(a.What, b.What) })
	}
	return nil
}
