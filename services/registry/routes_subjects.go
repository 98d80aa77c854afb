package registry

import (
	"encoding/json"
	"net/http"
	"slices"
)

func listSubjects(s *state, req *http.Request) ([]string, error) {
	versions, err := listSchemas(s, req)
	subjects := make([]string, len(versions))
	for i, v := range versions {
		subjects[i] = v.Subject
	}
	return slices.Compact(subjects), err
}

func listVersions(s *state, req *http.Request) ([]int, error) {
	versions, err := s.existing(req.PathValue("subject"), flag(req, "deleted"))
	return numbers(versions), err
}

func getVersion(s *state, req *http.Request) (version, error) {
	return s.version(req.PathValue("subject"), req.PathValue("version"), flag(req, "deleted"))
}

func getVersionText(s *state, req *http.Request) (json.RawMessage, error) {
	v, err := getVersion(s, req)
	return json.RawMessage(v.Schema), err
}

// referencedBy is always empty, since readSchema refuses references.
func referencedBy(s *state, req *http.Request) ([]int, error) {
	_, err := getVersion(s, req)
	return []int{}, err
}

func deleteSubject(s *state, req *http.Request) ([]int, *entry, error) {
	return s.deleteSubject(req.PathValue("subject"), flag(req, "permanent"))
}

func deleteVersion(s *state, req *http.Request) (int, *entry, error) {
	return s.deleteVersion(req.PathValue("subject"), req.PathValue("version"), flag(req, "permanent"))
}

func (r *Registry) registerSchema(req *http.Request) (version, error) {
	schema, err := readSchema(req)
	if err != nil {
		return version{}, err
	}
	return change(req.Context(), r, func(s *state) (version, *entry, error) { return s.register(req.PathValue("subject"), schema) })
}

func (r *Registry) lookUpSchema(req *http.Request) (version, error) {
	schema, err := readSchema(req)
	if err != nil {
		return version{}, err
	}
	return view(req.Context(), r, func(s *state) (version, error) {
		return s.lookUp(req.PathValue("subject"), schema, flag(req, "deleted"))
	})
}

type submission struct {
	Schema     string            `json:"schema"`
	Type       string            `json:"schemaType"`
	References []json.RawMessage `json:"references"`
	ID         int               `json:"id"`
}

func readSchema(req *http.Request) (schema, error) {
	switch body, err := readBody[submission](req); {
	case err != nil:
		return schema{}, err
	case body.Type != "" && body.Type != "AVRO":
		return schema{}, refuse(codeBadSchema, "this registry holds Avro schemas only, not %s", body.Type)
	case len(body.References) > 0:
		return schema{}, refuse(codeBadSchema, "this registry has no schema references; define the named types inside the schema")
	case body.ID > 0:
		return schema{}, refuse(codeNotPermitted, "this registry chooses ids itself; leave out \"id\"")
	default:
		return parseSchema(body.Schema)
	}
}
