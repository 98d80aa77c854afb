package document

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/table"
)

// Value is a place in a document, which may be absent. A null counts as absent.
type Value struct {
	doc  *Document
	node *yaml.Node // nil if absent, and never an alias
	at   fault.Position
	// key is the nearest key above the value.
	key, path string
}

// child makes the value of a node. A list or mapping stands where its key does, if it has one.
func (v Value) child(step string, key, n *yaml.Node) Value {
	c := Value{doc: v.doc, node: n, at: v.doc.at(n), key: v.key, path: strings.TrimPrefix(v.path+"."+step, ".")}
	if n.Kind == yaml.AliasNode {
		c.node = n.Alias
	}
	if key != nil {
		c.key = key.Value
		if c.node.Kind != yaml.ScalarNode || c.node.Value == "" {
			c.at = v.doc.at(key)
		}
	}
	if isNull(c.node) {
		c.node = nil
	}
	v.doc.Places[c.path] = c.at
	return c
}

// Given reports whether the value is present.
func (v Value) Given() bool { return v.node != nil }

// IsScalar reports whether the value is present, and neither a list nor a mapping.
func (v Value) IsScalar() bool { return v.Given() && v.node.Kind == yaml.ScalarNode }

// IsQuoted reports whether the value is a scalar that YAML takes for text, whatever it spells.
func (v Value) IsQuoted() bool { return v.IsScalar() && v.node.Style != 0 }

// At returns the value's position, or for an absent one that of what lacks it.
func (v Value) At() fault.Position { return v.at }

// Path is the value's key in Places.
func (v Value) Path() string { return v.path }

// Faultf reports a fault at the value.
func (v Value) Faultf(format string, args ...any) { v.doc.Faults.Addf(v.at, format, args...) }

// Sound calls read, and reports whether that found no fault in the value's document.
func (v Value) Sound(read func()) bool {
	before := len(v.doc.Faults)
	read()
	return len(v.doc.Faults) == before
}

func (v Value) name() string { return cmp.Or(v.key, "the file") }

// is reports whether the value is present and of a kind. Another kind is a fault.
func (v Value) is(kind yaml.Kind) bool {
	if v.Given() && v.node.Kind != kind {
		v.Faultf("expected %s in %s, but found %s", kindNames[kind], v.name(), kindNames[v.node.Kind])
	}
	return v.Given() && v.node.Kind == kind
}

var kindNames = map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.SequenceNode: "a list", yaml.MappingNode: "`key: value` entries"}

// Text returns a scalar as it is written, whether YAML takes it for a string, a number or a date.
func (v Value) Text() string {
	if !v.is(yaml.ScalarNode) {
		return ""
	}
	return v.node.Value
}

// Items returns a list's entries. Any other value is a list of one.
func (v Value) Items() []Value {
	if !v.Given() {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode {
		v.path = strings.TrimPrefix(v.path+".0", ".")
		v.doc.Places[v.path] = v.at
		return []Value{v}
	}
	items := make([]Value, len(v.node.Content))
	for i, n := range v.node.Content {
		items[i] = v.child(strconv.Itoa(i), nil, n)
	}
	return items
}

// Names reads a list of names, or one value that has them between commas.
func (v Value) Names() []string {
	if !v.Given() {
		return nil
	}
	names := []string{}
	for _, item := range v.Items() {
		parts := []string{item.Text()}
		if v.IsScalar() {
			parts = strings.Split(parts[0], ",")
		}
		for _, name := range parts {
			if name = strings.TrimSpace(name); name != "" {
				names = append(names, name)
			} else if item.IsScalar() || !item.Given() {
				item.Faultf("%s has an empty name", v.name())
			}
		}
	}
	return names
}

// Choice reads one of some lower-case words, in any letter case.
func Choice[T ~string](v Value, choices ...T) T {
	text := v.Text()
	if choice := T(strings.ToLower(text)); slices.Contains(choices, choice) {
		return choice
	}
	if v.IsScalar() {
		words := make([]string, len(choices))
		for i, choice := range choices {
			words[i] = string(choice)
		}
		v.Faultf("%s cannot be %s%s", v.name(), table.Quote(text), fault.Hint(text, words))
	}
	return ""
}

// Parsed reads a scalar with a parser whose errors explain themselves.
func Parsed[T any](v Value, parse func(string) (T, error)) (parsed T, ok bool) {
	if !v.is(yaml.ScalarNode) {
		return parsed, false
	}
	result, err := parse(v.node.Value)
	if err != nil {
		v.Faultf("%s: %v", v.name(), err)
		return parsed, false
	}
	return result, true
}
