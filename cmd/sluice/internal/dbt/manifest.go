package dbt

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"example.com/sluice/internal/table"
)

// manifest is what matters here of dbt's manifest.json.
type manifest struct {
	Metadata struct {
		Invocation string `json:"invocation_id"`
		Project    string `json:"project_name"`
	}
	Nodes, Sources, Exposures, Metrics, Functions map[string]*node
	UnitTests                                     map[string]*node    `json:"unit_tests"`
	SemanticModels                                map[string]*node    `json:"semantic_models"`
	Children                                      map[string][]string `json:"child_map"`
}

// node is a model, seed, source, test or other resource.
type node struct {
	ID                               string `json:"unique_id"`
	Kind                             string `json:"resource_type"`
	Package                          string `json:"package_name"`
	File                             string `json:"original_file_path"`
	Name, Schema, Alias, Description string
	Path                             []string `json:"fqn"`
	Database, Language               string
	Config                           nodeConfig
	Columns                          columns
	Raw                              string `json:"raw_code"`
	Compiled                         string `json:"compiled_code"`
	// Ephemerals are the WITH queries that dbt has put into Compiled.
	Ephemerals []struct{ SQL string }           `json:"extra_ctes"`
	DependsOn  struct{ Nodes, Macros []string } `json:"depends_on"`

	// A model that has versions has these.
	Version json.RawMessage
	Latest  json.RawMessage `json:"latest_version"`

	// A seed has these.
	Root string `json:"root_path"`

	// A source has these.
	Source     string `json:"source_name"`
	Identifier string
	LoadedAt   string `json:"loaded_at_field"`
	Freshness  struct {
		Warn   age `json:"warn_after"`
		Error  age `json:"error_after"`
		Filter string
	}

	// A data test has these.
	Attached string `json:"attached_node"`
	Generic  struct {
		Name, Namespace string
		Arguments       map[string]json.RawMessage `json:"kwargs"`
	} `json:"test_metadata"`

	// A unit test has these.
	Given     []fixture
	Expect    fixture
	Overrides map[string]map[string]json.RawMessage
}

type nodeConfig struct {
	Materialized, Severity, Where, Delimiter string
	FailCalc                                 string            `json:"fail_calc"`
	WarnIf                                   string            `json:"warn_if"`
	ErrorIf                                  string            `json:"error_if"`
	SQLHeader                                string            `json:"sql_header"`
	PreHook                                  []json.RawMessage `json:"pre-hook"`
	PostHook                                 []json.RawMessage `json:"post-hook"`
	ColumnTypes                              map[string]string `json:"column_types"`
	Partition                                json.RawMessage   `json:"partition_by"`
	Cluster                                  json.RawMessage   `json:"cluster_by"`
	UniqueKey                                json.RawMessage   `json:"unique_key"`
	Grants, Meta                             map[string]json.RawMessage
}

// columns are those that a node documents, in its order.
type columns []column

// UnmarshalJSON reads a mapping by name.
func (cs *columns) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var c column
		if _, err = decoder.Token(); err == nil {
			err = decoder.Decode(&c)
		}
		*cs = append(*cs, c)
	}
	return err
}

// named returns the zero column if there is none.
func (cs columns) named(name string) column {
	if i := slices.IndexFunc(cs, func(c column) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return cs[i]
	}
	return column{}
}

// pii names those of a schema's columns that are personal, or have a field that is.
func (cs columns) pii(schema table.Schema) (names []string) {
	for _, c := range cs {
		name, _, _ := strings.Cut(c.Name, ".")
		if c.isPII() && (schema == nil || schema.Index(name) >= 0) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

type column struct {
	Name, Description string
	Type              string `json:"data_type"`
	Tags              []string
	PolicyTags        []string `json:"policy_tags"`
	Meta              map[string]json.RawMessage
	Constraints       []constraint
}

type constraint struct{ Type string }

func (c column) isPII() bool {
	tagged := slices.ContainsFunc(c.Tags, func(tag string) bool { return strings.EqualFold(tag, "pii") })
	return tagged || len(c.PolicyTags) > 0 || affirms(c.Meta["pii"]) || affirms(c.Meta["contains_pii"])
}

// affirms takes any value but a denial, since projects also write a class of data there.
func affirms(value json.RawMessage) bool {
	return !slices.Contains([]string{"", "null", "false", "no", "n", "none", "0"}, strings.ToLower(strings.Trim(string(value), `"`)))
}

type age struct {
	Count  int
	Period string
}

type fixture struct {
	Input, Format string
	Rows          json.RawMessage
}

func (n *node) String() string {
	return strings.ReplaceAll(n.Kind, "_", " ") + " " + strings.TrimPrefix(n.Source+"."+n.Name, ".")
}

// relation is the node's dataset and table in dbt.
func (n *node) relation() table.Name {
	return table.Name{Dataset: n.Schema, Table: cmp.Or(n.Identifier, n.Alias, n.Name)}
}

func readJSON[T any](path string) (*T, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var value T
	if err := json.Unmarshal(text, &value); err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return &value, nil
}

func (m *manifest) groups() []map[string]*node {
	return []map[string]*node{m.Nodes, m.Sources, m.UnitTests, m.Exposures, m.Metrics, m.SemanticModels, m.Functions}
}

// node returns nil for an id that is of no kind above.
func (m *manifest) node(id string) *node {
	for _, group := range m.groups() {
		if n := group[id]; n != nil {
			return n
		}
	}
	return nil
}

// all lists the nodes of a kind, or with "", of every kind, in the order of their ids.
func (m *manifest) all(kind string) (nodes []*node) {
	for _, group := range m.groups() {
		for _, n := range group {
			if kind == "" || n.Kind == kind {
				nodes = append(nodes, n)
			}
		}
	}
	slices.SortFunc(nodes, func(a, b *node) int { return cmp.Compare(a.ID, b.ID) })
	return nodes
}

// text returns a JSON value if it is a string, and otherwise "".
func text(value json.RawMessage) (s string) {
	_ = json.Unmarshal(value, &s) // any other leaves it empty
	return s
}
