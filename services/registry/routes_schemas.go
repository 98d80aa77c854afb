package registry

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type schemaBody struct {
	Schema string `json:"schema"`
}

func (r *Registry) getSchema(req *http.Request) (schemaBody, error) {
	text, err := r.Fetch(req.Context(), pathID(req))
	return schemaBody{text}, err
}

func (r *Registry) getSchemaText(req *http.Request) (json.RawMessage, error) {
	text, err := r.Fetch(req.Context(), pathID(req))
	return json.RawMessage(text), err
}

// pathID gives 0, which no schema has, for what is not a number.
func pathID(req *http.Request) int {
	id, _ := strconv.Atoi(req.PathValue("id"))
	return id
}

func listSchemas(s *state, req *http.Request) ([]version, error) {
	prefix, latestOnly := req.URL.Query().Get("subjectPrefix"), flag(req, "latestOnly")
	all, listed := s.all(flag(req, "deleted")), []version{}
	for i, v := range all {
		latest := i == len(all)-1 || all[i+1].Subject != v.Subject
		if strings.HasPrefix(v.Subject, prefix) && (latest || !latestOnly) {
			listed = append(listed, v)
		}
	}
	return listed, nil
}

type use struct {
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

func versionsOfID(s *state, req *http.Request) ([]use, error) {
	id, uses := pathID(req), []use{}
	for _, v := range s.all(flag(req, "deleted")) {
		if v.ID == id {
			uses = append(uses, use{v.Subject, v.Version})
		}
	}
	_, err := s.text(id)
	return uses, err
}

func subjectsOfID(s *state, req *http.Request) ([]string, error) {
	uses, err := versionsOfID(s, req)
	subjects := make([]string, len(uses))
	for i, u := range uses {
		subjects[i] = u.Subject
	}
	return slices.Compact(subjects), err
}
