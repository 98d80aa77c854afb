package dbt

import (
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"example.com/sluice/internal/table"
)

// file is one that the import writes.
type file struct {
	path string
	node *node
	// table is the one that it defines, if any.
	table table.Name
	// entries and checks are its YAML, and body is its SQL or CSV.
	entries []entry
	checks  []check
	body    string
}

// entry is a key of a file, with a value on its line or else items on theirs.
type entry struct {
	key, value string
	items      []string
	// mapping says that the items have keys, and no dashes. Needed says that the file is of no use without it.
	mapping, needed bool
}

// check is a test as an item of checks, in one or more lines.
type check struct {
	node *node
	text string
}

func (f *file) set(key, value string) {
	if value != "" {
		f.entries = append(f.entries, entry{key: key, value: scalar(value, "  ")})
	}
}

func (f *file) setList(key string, values []string) {
	if len(values) > 0 {
		f.entries = append(f.entries, entry{key: key, value: flow(values)})
	}
}

func isCSV(path string) bool { return strings.HasSuffix(path, ".csv") }

// part is what a line of a file belongs to: an entry's item, a whole entry or a check. -1 stands for none.
type part struct{ entry, item, check int }

// render returns the file's text, and the part that each of its first lines has.
func (f *file) render() (string, []part) {
	if isCSV(f.path) {
		return f.body, nil
	}
	var lines []string
	var parts []part
	add := func(text string, of part) {
		for line := range strings.SplitSeq(text, "\n") {
			lines, parts = append(lines, line), append(parts, of)
		}
	}
	none := part{-1, -1, -1}
	if f.body != "" {
		add("/*", none)
	}
	add("# From "+strings.NewReplacer("*", "", "\n", "").Replace(f.node.Package+"/"+f.node.File)+", by `sluice import dbt`.", none)
	for i, e := range f.entries {
		if e.value != "" || len(e.items) > 0 {
			add(strings.TrimSpace(strings.Replace(e.key+": "+e.value, ": \n", ":\n", 1)), part{i, -1, -1})
		}
		for j, item := range e.items {
			if !e.mapping {
				item = "- " + item
			}
			add("  "+item, part{i, j, -1})
		}
	}
	if len(f.checks) > 0 {
		add("checks:", none)
	}
	for i, c := range f.checks {
		add("  - "+c.text, part{-1, -1, i})
	}
	if f.body != "" {
		add("*/", none)
		lines = append(lines, f.body)
	}
	return strings.Join(lines, "\n") + "\n", parts
}

var unsafeInBlock = regexp.MustCompile(`\*/|^\s|[^\n\P{Cc}]|[\x{2028}\x{2029}\x{feff}]`)

// scalar spells a text in YAML that may stand in a SQL comment. Several lines are a block with some indentation.
func scalar(text, indent string) string {
	if !strings.Contains(text, "\n") || unsafeInBlock.MatchString(text) {
		return flow(text)
	}
	return "|-\n" + indent + strings.ReplaceAll(text, "\n", "\n"+indent)
}

// flow spells a value on one line of YAML that may stand in a SQL comment.
func flow[T any](value T) string {
	var root yaml.Node
	_ = root.Encode([]T{value}) // it is made of strings; in a list they are quoted as a flow needs
	var style func(*yaml.Node)
	style = func(n *yaml.Node) {
		if n.Kind != yaml.ScalarNode {
			n.Style = yaml.FlowStyle
		} else if strings.Contains(n.Value, "\n") || strings.Contains(n.Value, "*/") {
			n.Style = yaml.DoubleQuotedStyle
		}
		for _, child := range n.Content {
			style(child)
		}
	}
	style(&root)
	text, _ := yaml.Dump(&root, yaml.WithLineWidth(-1))
	list := strings.TrimSpace(string(text))
	return strings.ReplaceAll(list[1:len(list)-1], "*/", `*\/`)
}
