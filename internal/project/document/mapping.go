package document

import (
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/table"
)

// Entry is a key of a mapping, and its value.
type Entry struct {
	Key   string
	At    fault.Position // of the key
	Value Value
}

// Faultf reports a fault at the key.
func (e Entry) Faultf(format string, args ...any) { e.Value.doc.Faults.Addf(e.At, format, args...) }

// Entries returns a mapping's entries, each key once: its own, and then those that << merges into it.
func (v Value) Entries() []Entry {
	if !v.is(yaml.MappingNode) {
		return nil
	}
	var entries []Entry
	lines := map[string]int{}
	for key, n := range pairs(v.node) {
		switch line, seen := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			v.doc.Faults.Addf(v.doc.at(key), "a key must be plain text; put quotes around a value that begins with { or [")
		case key.ShortTag() == "!!merge":
			v.doc.Faults.Addf(v.doc.at(key), "<< takes an alias of a mapping, or a list of them")
		case !seen:
			lines[key.Value] = key.Line
			entries = append(entries, Entry{Key: key.Value, At: v.doc.at(key), Value: v.child(key.Value, key, n)})
		default:
			v.doc.Faults.Addf(v.doc.at(key), "key %s is also given on line %d; keep one", table.Quote(key.Value), line)
		}
	}
	return entries
}

// pairs yields a mapping's keys and values with its merges done. It yields a << only if that is malformed.
func pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		var merged []*yaml.Node
		taken := map[string]bool{}
		for pair := range slices.Chunk(mapping.Content, 2) {
			if sources, ok := mergeSources(pair[0], pair[1]); ok {
				merged = append(merged, sources...)
			} else if taken[pair[0].Value] = true; !yield(pair[0], pair[1]) {
				return
			}
		}
		for _, source := range merged {
			for key, value := range pairs(source) {
				if !taken[key.Value] && !yield(key, value) {
					return
				}
				taken[key.Value] = true
			}
		}
	}
}

func mergeSources(key, value *yaml.Node) (sources []*yaml.Node, ok bool) {
	if key.ShortTag() != "!!merge" {
		return nil, false
	}
	if sources = slices.Clone(value.Content); value.Kind != yaml.SequenceNode {
		sources = []*yaml.Node{value}
	}
	for i, source := range sources {
		if source.Kind == yaml.AliasNode {
			sources[i] = source.Alias
		}
	}
	return sources, !slices.ContainsFunc(sources, func(n *yaml.Node) bool { return n.Kind != yaml.MappingNode })
}

// Fields is a mapping whose keys are fixed.
type Fields struct {
	of      Value
	entries []Entry
	known   []string
	needed  []need
}

type need struct{ key, what string }

// Fields calls read, which must ask for every key that the mapping may have, and then reports the
// others. An absent value reads as a mapping with no keys.
func (v Value) Fields(read func(*Fields)) {
	f := &Fields{of: v, entries: v.Entries()}
	if read(f); v.doc.Known != nil && v.Given() {
		v.doc.Known(v.path, f.known)
	}
	for _, e := range f.entries {
		if slices.Contains(f.known, e.Key) {
			continue
		}
		meant, _ := fault.Closest(e.Key, f.known)
		f.needed = slices.DeleteFunc(f.needed, func(n need) bool { return n.key == meant })
		if strings.ContainsAny(e.Key, ":@/=") { // it may be part of a URL, so it is not shown
			e.Faultf("this is not a key of %s; put a space after a key's colon, and quotes around a value that holds a comma", v.name())
		} else {
			e.Faultf("unknown key %s%s", table.Quote(e.Key), fault.Hint(e.Key, f.known))
		}
	}
	if !v.Given() || v.node.Kind == yaml.MappingNode {
		for _, n := range f.needed {
			v.Faultf("%s needs %s, %s", v.name(), n.key, n.what)
		}
	}
}

// Get returns a key's value.
func (f *Fields) Get(key string) Value {
	f.known = append(f.known, key)
	if i := f.index(key); i >= 0 {
		return f.entries[i].Value
	}
	return Value{doc: f.of.doc, at: f.of.at, key: key}
}

// Need is Get for a key that must have a value. what describes that value.
func (f *Fields) Need(key, what string) Value {
	v := f.Get(key)
	if !v.Given() || v.IsScalar() && strings.TrimSpace(v.node.Value) == "" {
		f.needed, v.node = append(f.needed, need{key, what}), nil
	}
	return v
}

// Entries returns those of the mapping.
func (f *Fields) Entries() []Entry { return f.entries }

// Knows reports whether a key has been asked for.
func (f *Fields) Knows(key string) bool { return slices.Contains(f.known, key) }

// Has reports whether the key is there, even if it has no value.
func (f *Fields) Has(key string) bool { return f.index(key) >= 0 }

func (f *Fields) index(key string) int {
	return slices.IndexFunc(f.entries, func(e Entry) bool { return e.Key == key })
}
