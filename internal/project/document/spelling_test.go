package document

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// FuzzSpelling checks that each character of every string is found in the file, and that any document is JSON too.
func FuzzSpelling(f *testing.F) {
	for _, seed := range []string{
		"a: |+2 # c\n    x é\n\n  y\nb: >-\n  p -- q\r\n  r\r\n",
		"- 'it''s\n  so'\n- \"a\\tb\\x20\\u00e9\\\n  c\\\"\"\n- plain\n  more",
		"a: &x # c\n  !!str text\nb: *x\nc: &m {d: [1, 1.50, 0x1, ~]}\ne: {<<: *m, f: 2}",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if len(text) > 500 || !utf8.ValidString(text) || strings.Contains(text, "\ufeff") { // a reader strips the BOM first
			return
		}
		root := Parse("f", text).Root()
		if spelt := root.AppendJSON(nil); !json.Valid(spelt) {
			t.Errorf("invalid JSON: %s", spelt)
		}
		checkSpellings(t, text, root)
	})
}

func checkSpellings(t *testing.T, text string, v Value) {
	switch {
	case !v.Given():
	case v.node.Kind == yaml.SequenceNode:
		for _, item := range v.Items() {
			checkSpellings(t, text, item)
		}
	case v.node.Kind == yaml.MappingNode:
		for _, e := range v.Entries() {
			checkSpellings(t, text, e.Value)
		}
	default:
		s := v.Spelling()
		if strings.ReplaceAll(s.Unfolded(), "\n", " ") != strings.ReplaceAll(v.Text(), "\n", " ") {
			t.Errorf("%q unfolds to %q", v.Text(), s.Unfolded())
		}
		for offset, want := range v.Text() {
			at := s.At(offset)
			got, _ := utf8.DecodeRuneInString(text[offsetOf(text, at.Line, at.Column):])
			if !unicode.IsSpace(want) && got != want && (got != '\\' || v.node.Style&yaml.DoubleQuotedStyle == 0) {
				t.Fatalf("%q at offset %d of %q is placed at %v, which has %q", want, offset, v.Text(), at, got)
			}
		}
	}
}
