package dbt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// convertUnitTest makes a file in tests/.
func (m *importer) convertUnitTest(n *node) {
	f, err := m.unitTest(n)
	if err != nil {
		m.leaveOut(n, err.Error())
		return
	}
	m.files = append(m.files, f)
}

func (m *importer) unitTest(n *node) (*file, error) {
	for kind, overrides := range n.Overrides {
		for name, value := range overrides {
			if name != "is_incremental" || string(value) != "false" {
				return nil, fmt.Errorf("it overrides %s among its %s, and the model is compiled once", name, kind)
			}
		}
	}
	if len(n.DependsOn.Nodes) == 0 || m.byID[n.DependsOn.Nodes[0]] == nil {
		return nil, errors.New("it tests no model")
	}
	tested := m.byID[n.DependsOn.Nodes[0]]
	given := entry{key: "given", mapping: true, needed: true}
	for _, input := range n.Given {
		r := m.inputOf(tested.node, input.Input)
		if r == nil {
			return nil, fmt.Errorf("it gives rows for %s, which is none of the model's inputs", input.Input)
		}
		rows, err := input.spell()
		if err != nil {
			return nil, err
		}
		given.items = append(given.items, r.name.String()+":"+strings.ReplaceAll(rows, "\n", "\n  "))
	}
	expected, err := n.Expect.spell()
	f := &file{path: fmt.Sprintf("tests/%s/%s__%s.yaml", tested.name.Dataset, tested.name.Table, plainName(n.Name)), node: n}
	f.entries = []entry{
		{key: "name", value: flow(n.Name), needed: true}, {key: "model", value: tested.name.String(), needed: true}, given,
		{key: "expect", value: expected, needed: true},
	}
	return f, err
}

var (
	quotedWord   = regexp.MustCompile(`['"]([^'"]+)['"]`)
	versionGiven = regexp.MustCompile(`,\s*v(?:ersion)?\s*=\s*['"]?([^'")\s]+)['"]?`)
)

// inputOf finds the input of a model that a call of ref or source names.
func (m *importer) inputOf(model *node, call string) *relation {
	var version string
	if given := versionGiven.FindStringSubmatch(call); given != nil {
		version, call = given[1], strings.Replace(call, given[0], "", 1)
	}
	words := quotedWord.FindAllStringSubmatch(call, -1)
	for _, id := range model.DependsOn.Nodes {
		input := m.manifest.node(id)
		if input == nil || len(words) == 0 || input.Name != words[len(words)-1][1] {
			continue
		}
		if strings.Trim(string(input.Version), `"`) != cmp.Or(version, strings.Trim(string(input.Latest), `"`)) {
			continue
		}
		if isSource := strings.Contains(call, "source("); isSource && input.Source == words[0][1] || !isSource && input.Kind != "source" {
			return m.byID[id]
		}
	}
	return nil
}

// spell gives a fixture's rows as what follows a key's colon.
func (f fixture) spell() (string, error) {
	var rows []json.RawMessage
	if err := json.Unmarshal(f.Rows, &rows); err != nil {
		return "", errors.New("its rows are SQL; write them as a dictionary or as CSV")
	}
	if len(rows) == 0 {
		return " []", nil
	}
	var spelt strings.Builder
	for _, row := range rows {
		spelt.WriteString("\n  - " + string(row))
	}
	return spelt.String(), nil
}
