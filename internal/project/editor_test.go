package project

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/model/unittest"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/schemas/editor"
)

// TestEditorSchemas gives each reader a file with every key of its schema, and compares the keys that it asks for.
func TestEditorSchemas(t *testing.T) {
	l := &loader{folder: list(fstest.MapFS{}), project: &Project{}, zones: map[string]*time.Location{}}
	readers := map[string]func(*document.Document){
		"sluice.json": func(doc *document.Document) {
			doc.Root().Fields((&Project{origin: model.Origin{Texts: map[string]model.Text{}}}).read)
		},
		"topic.json": func(doc *document.Document) { l.readTopic(doc, "", &Topic{}) },
		"test.json": func(doc *document.Document) {
			doc.Root().Items()[0].Fields(func(f *document.Fields) { readTest(f, &unittest.Test{}) })
		},
		"model.json": func(doc *document.Document) {
			doc.Root().Fields(func(f *document.Fields) {
				l.readSpec(f, &model.Spec{Origin: model.Origin{Texts: map[string]model.Text{}}})
			})
		},
	}
	reference := referencePages(t)
	for file, read := range readers {
		t.Run(file, func(t *testing.T) {
			p := &probe{t: t, keys: map[string][]string{}}
			text := p.value(p.load(file), file, "")
			doc, asked := document.Parse(file, text), map[string][]string{}
			doc.Known = func(path string, keys []string) { asked[path] = slices.Compact(slices.Sorted(slices.Values(keys))) }
			read(doc)
			// A check's rules exclude each other, so the reader opens only the first in the file.
			for at := range p.keys {
				if check, rule := path.Split(strings.ReplaceAll(at, ".", "/")); strings.Contains(check, "checks/") && strings.HasSuffix(check, "/0/") {
					alone := document.Parse(file, `{"`+rule+`": {}}`)
					alone.Known = func(inner string, keys []string) { doc.Known(strings.TrimSuffix(at, rule)+inner, keys) }
					readCheck(alone.Root(), model.Origin{})
					delete(asked, strings.TrimSuffix(at, rule))
				}
			}
			for _, at := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(asked)), maps.Keys(p.keys))))) {
				if !slices.Equal(asked[at], p.keys[at]) {
					t.Errorf("at %q the reader knows\n  %v\nand schemas/editor has\n  %v", at, asked[at], p.keys[at])
				}
				for _, key := range asked[at] {
					if !regexp.MustCompile("[`.{ ]" + key + "[`.:,}]").MatchString(reference) {
						t.Errorf("docs/configuration.md and the pages that it links to lack %s, of %q", key, at)
					}
				}
			}
		})
	}
}

// referencePages returns the reference, with the pages that it leaves some keys to.
func referencePages(t *testing.T) (text string) {
	for _, name := range []string{"configuration.md", "messages.md"} {
		page, err := os.ReadFile("../../docs/" + name)
		if err != nil {
			t.Fatal(err)
		}
		text += string(page)
	}
	return text
}

// jsonSchema is as much of one as decides a value's keys.
type jsonSchema struct {
	Ref                     string `json:"$ref"`
	Properties, Definitions map[string]*jsonSchema
	AdditionalProperties    json.RawMessage
	Items, PropertyNames    *jsonSchema
	AnyOf                   []*jsonSchema
	Examples                []string
}

// probe writes a document from a schema, and notes the keys of each mapping by its path.
type probe struct {
	t    *testing.T
	keys map[string][]string
}

func (p *probe) load(file string) *jsonSchema {
	text, err := editor.Schemas.ReadFile(file)
	if err != nil {
		p.t.Fatal(err)
	}
	return p.parse(text)
}

func (p *probe) parse(text []byte) (s *jsonSchema) {
	if err := json.Unmarshal(text, &s); err != nil {
		p.t.Fatal(err)
	}
	return s
}

func (p *probe) value(s *jsonSchema, file, at string) string {
	under := func(key string) string { return strings.TrimPrefix(at+"."+key, ".") }
	switch {
	case strings.HasSuffix(at, "fields.0.fields"): // columns nest without end
		return "null"
	case s.Ref != "":
		other, name, _ := strings.Cut(s.Ref, "#")
		file = cmp.Or(other, file)
		return p.value(p.load(file).Definitions[path.Base(name)], file, at)
	case s.AnyOf != nil:
		return p.value(s.AnyOf[0], file, at)
	case s.Items != nil:
		return "[" + p.value(s.Items, file, under("0")) + "]"
	case s.Properties != nil:
		if string(s.AdditionalProperties) != "false" {
			p.t.Errorf("%s allows unknown keys at %q", file, at)
		}
		var entries []string
		p.keys[at] = slices.Sorted(maps.Keys(s.Properties))
		for _, key := range p.keys[at] {
			entries = append(entries, key+": "+p.value(s.Properties[key], file, under(key)))
		}
		return "{" + strings.Join(entries, ", ") + "}"
	case s.AdditionalProperties != nil:
		key := "some"
		if s.PropertyNames != nil {
			key = s.PropertyNames.Examples[0]
		}
		return "{" + key + ": " + p.value(p.parse(s.AdditionalProperties), file, under(key)) + "}"
	default:
		return "x"
	}
}
