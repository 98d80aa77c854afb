package document

import (
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v4"
)

// AppendJSON writes the value as JSON. A number keeps its digits, and one that JSON cannot spell becomes a string.
func (v Value) AppendJSON(dst []byte) []byte {
	switch {
	case !v.Given():
		return append(dst, "null"...)
	case v.node.Kind == yaml.SequenceNode:
		dst = append(dst, '[')
		for i, item := range v.Items() {
			dst = item.AppendJSON(comma(dst, i))
		}
		return append(dst, ']')
	case v.node.Kind == yaml.MappingNode:
		dst = append(dst, '{')
		for i, e := range v.Entries() {
			dst = e.Value.AppendJSON(append(quote(comma(dst, i), e.Key), ':'))
		}
		return append(dst, '}')
	case v.node.Style == 0 && jsontext.Value(v.node.Value).IsValid():
		return append(dst, v.node.Value...)
	default:
		return quote(dst, v.node.Value)
	}
}

func comma(dst []byte, i int) []byte {
	if i > 0 {
		return append(dst, ',')
	}
	return dst
}

func quote(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // the parser has refused invalid UTF-8
	return dst
}
