package builtin

import (
	"fmt"
	"slices"

	"example.com/sluice/internal/table"
)

// maxJSONIndex is BigQuery's limit on the length to which a JSON array is padded.
const maxJSONIndex = 1_000_000

var jsonMutators = family{
	"json_set":          mutator(setJSON),
	"json_array_append": mutator(appendJSON),
	"json_array_insert": mutator(insertJSON),
	"json_remove": changing(func(root *node, _ *Signature, a args) error {
		for _, text := range slices.DeleteFunc(slices.Clone(a[1:]), table.Value.IsNull) {
			path, err := standardPath(text.Text())
			if err != nil || len(path) == 0 {
				return fmt.Errorf("%s is not the path of something to remove", table.Quote(text.Text()))
			}
			if parent := root.find(path[:len(path)-1]); parent != nil {
				if i := parent.position(path[len(path)-1]); i >= 0 {
					parent.items = slices.Delete(parent.items, i, i+1)
				}
			}
		}
		return nil
	}),
	"json_strip_nulls": changing(func(root *node, _ *Signature, a args) error {
		if slices.ContainsFunc(a, table.Value.IsNull) {
			return nil
		}
		path, err := standardPath(optional(a, 1, table.String("$")).Text())
		if n := root.find(path); n != nil && n.strip(optional(a, 2, table.Bool(true)).Bool(), optional(a, 3, table.Bool(false)).Bool()) {
			n.become(nullNode())
		}
		return err
	}),
}

// changing defines a function that changes the JSON in its first argument, and sees NULL in the others.
func changing(change func(root *node, s *Signature, a args) error) definition {
	return lenient(func(s *Signature, a args) (table.Value, error) {
		if a[0].IsNull() {
			return table.Null, nil
		}
		root, err := parseJSON(a[0].Text())
		if err == nil {
			root.normalize()
			err = change(root, s, a)
		}
		return root.value(), err
	})
}

// mutator defines a function of JSON, then pairs of a path and a value, then an option that is by default TRUE.
func mutator(apply func(root *node, path []step, v *node, fromArray, option bool)) definition {
	return changing(func(root *node, s *Signature, a args) error {
		option := table.Bool(true)
		if len(a)%2 == 0 {
			option = a[len(a)-1]
		}
		for i := 1; i+1 < len(a) && !option.IsNull(); i += 2 {
			if a[i].IsNull() {
				continue
			}
			path, err := standardPath(a[i].Text())
			if err != nil {
				return err
			}
			if slices.ContainsFunc(path, func(s step) bool { return s.index >= maxJSONIndex }) {
				return fmt.Errorf("a JSON array cannot grow past %d elements", maxJSONIndex)
			}
			v, err := encodeJSON(s.Args[i+1], a[i+1], asNumbers)
			if err != nil {
				return err
			}
			apply(root, path, v, a[i+1].Kind() == table.KindArray, option.Bool())
		}
		return nil
	})
}

func (n *node) become(v *node) { n.kind, n.text, n.items = v.kind, v.text, v.items }

// ready turns a null into an empty container, and reports whether n is then of that kind.
func (n *node) ready(kind jsonKind) bool {
	if n.kind == jsonNull {
		n.become(&node{kind: kind})
	}
	return n.kind == kind
}

func (n *node) pad(length int) {
	for len(n.items) < length {
		n.items = append(n.items, nullNode())
	}
}

func setJSON(n *node, path []step, v *node, _, create bool) {
	if !create && n.find(path) == nil {
		return
	}
	for _, s := range path {
		switch {
		case s.index >= 0 && n.ready(jsonArray):
			n.pad(s.index + 1)
		case s.index >= 0 || !n.ready(jsonObject):
			return
		case n.position(s) < 0:
			n.items = append(n.items, &node{kind: jsonNull, key: s.key})
		}
		n = n.items[n.position(s)]
	}
	n.become(v)
}

func elements(v *node, spread bool) []*node {
	if spread {
		return v.items
	}
	return []*node{v}
}

func appendJSON(root *node, path []step, v *node, fromArray, each bool) {
	if n := root.find(path); n != nil && n.ready(jsonArray) {
		n.items = append(n.items, elements(v, fromArray && each)...)
	}
}

func insertJSON(root *node, path []step, v *node, fromArray, each bool) {
	if len(path) == 0 {
		return
	}
	at := path[len(path)-1].index
	if n := root.find(path[:len(path)-1]); n != nil && at >= 0 && n.ready(jsonArray) {
		n.pad(at)
		n.items = slices.Insert(n.items, at, elements(v, fromArray && each)...)
	}
}

// strip removes the nulls within n, and reports whether n itself should go.
func (n *node) strip(inArrays, empties bool) bool {
	removes := n.kind == jsonObject || inArrays
	n.items = slices.DeleteFunc(n.items, func(item *node) bool { return item.strip(inArrays, empties) && removes })
	return n.kind == jsonNull || empties && !n.scalar() && len(n.items) == 0 && removes
}
