package dbt

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// convert makes the files of all nodes that have been compiled.
func (m *importer) convert() {
	for _, n := range m.manifest.all("model") {
		if !m.isLeftOut(n) {
			m.convertModel(m.byID[n.ID])
		}
	}
	for _, n := range m.manifest.all("") {
		switch {
		case m.isLeftOut(n):
		case n.Kind == "test":
			m.convertTest(n)
		case n.Kind == "source":
			m.convertFreshness(n)
		case n.Kind == "unit_test":
			m.convertUnitTest(n)
		}
	}
}

func (m *importer) convertModel(r *relation) {
	n, config := r.node, r.node.Config
	code, err := m.sqlOf(n)
	if err != nil {
		m.leaveOut(n, err.Error())
		return
	}
	f := &file{path: "models/" + r.name.Dataset + "/" + r.name.Table + ".sql", node: n, table: r.name, body: code}
	r.file, m.files = f, append(m.files, f)
	switch config.Materialized {
	case "view", "ephemeral":
		f.entries = append(f.entries, entry{key: "strategy", value: "view", needed: true})
	case "table", "incremental", "materialized_view":
		m.layOut(f)
	default:
		m.note(n, "its materialization, "+config.Materialized+", is not known; it is a table that equals its query")
	}
	m.describe(f, nil)
	for _, c := range n.Columns {
		if slices.Contains(c.Constraints, constraint{"not_null"}) {
			f.checks = append(f.checks, check{n, "not_null: " + flow(c.Name)})
		}
	}
	if len(config.PreHook)+len(config.PostHook) > 0 {
		m.omit(n, "the hooks", "Sluice runs none")
	}
	if key := string(config.UniqueKey); config.Materialized == "incremental" && key != "" && key != "null" {
		m.note(n, "it has all the rows of its query, even two with one unique_key; test that key as unique to be sure of none")
	}
	if len(config.Grants) > 0 {
		m.omit(n, "the grants", "grant on the dataset instead")
	}
	if config.SQLHeader != "" {
		m.omit(n, "the sql_header", "write its functions as files in functions/")
	}
	if today := time.Now().UTC().Format(time.DateOnly); strings.Contains(code, m.manifest.Metadata.Invocation) ||
		strings.Contains(code, today) && !strings.Contains(n.Raw, today) {
		m.note(n, "Jinja has put this run's id or date into its SQL, where it stays; use CURRENT_DATE() or the like")
	}
}

var (
	trailingBlanks = regexp.MustCompile(`[ \t\r]+\n`)
	blankLines     = regexp.MustCompile(`\n{3,}`)
)

// sqlOf returns a node's compiled SQL with Sluice's names, with its ephemeral models as views, and without the blanks that Jinja leaves.
func (m *importer) sqlOf(n *node) (string, error) {
	if strings.TrimSpace(n.Compiled) == "" {
		return "", errors.New("dbt gave no SQL for it")
	}
	code, err := m.rename(withoutEphemerals(n), func(r *relation) (table.Name, error) {
		if r.absent {
			return r.name, fmt.Errorf("it reads %s, which does not exist", r.node)
		}
		return r.name, nil
	})
	if err != nil {
		return "", err
	}
	tidy := strings.TrimSpace(blankLines.ReplaceAllString(trailingBlanks.ReplaceAllString(code, "\n"), "\n\n"))
	before, err := m.Analyzer.Outline(code)
	if after, _ := m.Analyzer.Outline(tidy); after.Canonical != before.Canonical { // a string has such blanks
		return strings.TrimSpace(code), err
	}
	return tidy, err
}

var endsInWith = regexp.MustCompile(`(?i)with\s*$`)

// withoutEphemerals takes out the WITH queries that dbt has put in.
func withoutEphemerals(n *node) string {
	code := n.Compiled
	if len(n.Ephemerals) == 0 {
		return code
	}
	last := n.Ephemerals[len(n.Ephemerals)-1].SQL
	start, end := strings.Index(code, n.Ephemerals[0].SQL), strings.Index(code, last)
	if start < 0 || end < start {
		return code
	}
	if rest, more := strings.CutPrefix(strings.TrimSpace(code[end+len(last):]), ","); more {
		return strings.TrimRight(code[:start], " ") + " " + strings.TrimLeft(rest, " ")
	}
	return endsInWith.ReplaceAllString(code[:start], "") + code[end+len(last):]
}

func (m *importer) layOut(f *file) {
	config := f.node.Config
	var partition struct {
		Field       string         `yaml:"field"`
		Granularity string         `yaml:"granularity,omitempty"`
		Range       map[string]int `yaml:"range,omitempty"`
	}
	if err := json.Unmarshal(config.Partition, &partition); err == nil && partition.Field != "" {
		f.entries = append(f.entries, entry{key: "partition_by", value: flow(partition)})
	} else if len(config.Partition) > len("null") {
		m.omit(f.node, "partition_by", "it is not by a column")
	}
	var cluster []string
	if json.Unmarshal(config.Cluster, &cluster) != nil && text(config.Cluster) != "" {
		cluster = []string{text(config.Cluster)}
	}
	f.setList("cluster_by", cluster)
}

// describe adds what a node documents. A seed has its schema, whose types are written too.
func (m *importer) describe(f *file, schema table.Schema) {
	n := f.node
	f.set("description", strings.TrimSpace(n.Description))
	f.set("owner", text(n.Config.Meta["owner"]))
	described := entry{key: "columns", mapping: true}
	for _, c := range schema {
		described.items = append(described.items, flow(model.StandInColumn(c.Name))+": "+flow(struct {
			Type        string `yaml:"type"`
			Description string `yaml:"description,omitempty"`
		}{c.Type.String(), strings.TrimSpace(n.Columns.named(c.Name).Description)}))
	}
	for _, c := range n.Columns {
		if description := strings.TrimSpace(c.Description); schema == nil && description != "" {
			described.items = append(described.items, flow(c.Name)+": "+scalar(description, "    "))
		}
	}
	f.entries = append(f.entries, described, entry{key: "pii", items: sql.Each(n.Columns.pii(schema), flow)})
}
