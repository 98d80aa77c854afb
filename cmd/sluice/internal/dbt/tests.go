package dbt

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// convertTest makes a check of a data test, and another if it warns before it fails.
func (m *importer) convertTest(n *node) {
	m.addTest(n, n.Name)
	if strings.ReplaceAll(n.Config.WarnIf, " ", "") != strings.ReplaceAll(n.Config.ErrorIf, " ", "") && !n.warns() && !m.isLeftOut(n) {
		warning := *n
		warning.Config.Severity = "warn"
		m.addTest(&warning, n.Name+"_warning")
	}
}

func (m *importer) addTest(n *node, name string) {
	subject := m.subjectOf(n)
	if subject == nil {
		m.leaveOut(n, "it tests no table, or one that is disabled")
		return
	}
	rule, builtIn := m.builtInRule(n, subject)
	if !builtIn {
		code, err := m.sqlOf(n)
		if err != nil {
			m.leaveOut(n, err.Error())
			return
		}
		if condition := n.condition(); condition != "" {
			code = fmt.Sprintf("SELECT * FROM (SELECT %s AS failures FROM (\n%s\n)) WHERE failures %s", n.Config.FailCalc, code, condition)
		}
		rule = "name: " + flow(name) + "\n    sql: " + scalar(code, "      ")
	}
	if n.warns() {
		rule += "\n    severity: warn"
	}
	m.addCheck(subject, check{n, rule})
}

func (n *node) warns() bool { return strings.EqualFold(n.Config.Severity, "warn") }

// condition is what a test asks of its number of failures, or "" if any row fails it.
func (n *node) condition() string {
	condition := n.Config.ErrorIf
	if n.warns() {
		condition = n.Config.WarnIf
	}
	if strings.ReplaceAll(n.Config.FailCalc+condition, " ", "") == "count(*)!=0" {
		return ""
	}
	return condition
}

// subjectOf returns the table that a test is written under, or else the one of its tables that is built last.
func (m *importer) subjectOf(n *node) *relation {
	ids := n.DependsOn.Nodes
	if r := m.byID[n.Attached]; r != nil || len(ids) == 0 {
		return r
	}
	subject := ids[len(ids)-1]
	for _, id := range ids {
		if n.Generic.Name == "" && m.manifest.follows(id, subject, map[string]bool{}) {
			subject = id
		}
	}
	return m.byID[subject]
}

// follows reports whether a node is built on another.
func (m *manifest) follows(id, other string, seen map[string]bool) bool {
	n := m.node(id)
	if n == nil || seen[id] {
		return false
	}
	seen[id] = true
	return slices.ContainsFunc(n.DependsOn.Nodes, func(parent string) bool { return parent == other || m.follows(parent, other, seen) })
}

var columnName = regexp.MustCompile(`^\w+$`)

// builtInRule spells one of dbt's own tests, where Sluice has the same.
func (m *importer) builtInRule(n *node, subject *relation) (string, bool) {
	arguments := n.Generic.Arguments
	column, field := strings.Trim(text(arguments["column_name"]), "`"), text(arguments["field"])
	own := slices.Contains(n.DependsOn.Macros, "macro.dbt.test_"+n.Generic.Name) // a project may have its own of that name
	if !own || !columnName.MatchString(column) || n.Config.Where != "" || n.condition() != "" {
		return "", false
	}
	switch n.Generic.Name {
	case "not_null", "unique":
		return n.Generic.Name + ": " + flow(column), true
	case "accepted_values":
		var values []json.RawMessage
		err := json.Unmarshal(arguments["values"], &values)
		texts := sql.Each(values, func(v json.RawMessage) string { return cmp.Or(text(v), string(v)) })
		plain := err == nil && !slices.ContainsFunc(texts, func(v string) bool { return v == "null" || strings.ContainsAny(v, `{'"\`) })
		return fmt.Sprintf("accepted_values: {column: %s, values: %s}", flow(column), flow(texts)), plain
	case "relationships":
		target := subject
		for _, id := range n.DependsOn.Nodes {
			if m.byID[id] != subject {
				target = m.byID[id]
			}
		}
		if target != nil && columnName.MatchString(field) {
			return fmt.Sprintf("references: {column: %s, table: %s, to: %s}", flow(column), target.name, flow(field)), true
		}
	}
	return "", false
}

// addCheck puts a check in its table's file. A table of the Sluice project's own gets a view for its checks.
func (m *importer) addCheck(r *relation, c check) {
	if r.absent {
		m.leaveOut(c.node, r.node.String()+" does not exist")
		return
	}
	if r.file == nil {
		name := table.Name{Dataset: "dbt_sources", Table: plainName(r.node.Source + "_" + r.node.Name)}
		r.file = &file{
			path: "models/" + name.Dataset + "/" + name.Table + ".sql", node: r.node, table: name,
			entries: []entry{{key: "strategy", value: "view", needed: true}}, body: "SELECT * FROM " + m.spell(r.name),
		}
		m.files = append(m.files, r.file)
	}
	if !slices.ContainsFunc(r.file.checks, func(other check) bool { return other.text == c.text }) {
		r.file.checks = append(r.file.checks, c)
	}
}

func (m *importer) convertFreshness(n *node) {
	for i, limit := range []age{n.Freshness.Warn, n.Freshness.Error} {
		severity := []string{"warn", "error"}[i]
		switch {
		case limit.Count == 0 || limit.Period == "" || m.byID[n.ID].absent:
		case m.byID[n.ID].node.Kind == "seed":
			m.omit(n, "the freshness", "it is a seed, whose rows do not arrive")
			return
		case !columnName.MatchString(n.LoadedAt) || n.Freshness.Filter != "":
			m.omit(n, severity+"_after", "newest_row needs a column as loaded_at_field, and no filter")
		default:
			m.addCheck(m.byID[n.ID], check{n, fmt.Sprintf("{name: %s_after, newest_row: {column: %s, max_age: %d%c}, severity: %[1]s}",
				severity, flow(n.LoadedAt), limit.Count, limit.Period[0])})
		}
	}
}
