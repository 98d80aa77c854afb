// Package bqapi answers the part of BigQuery's REST API that reads, so that BigQuery's own clients can query another warehouse.
// Nothing that it is sent can write. A result is computed once, from one state of the tables, and its pages all come from that.
package bqapi

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"strconv"

	"example.com/sluice/internal/query"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// Prefix begins the routes, and UploadPrefix those of loads, which are refused.
const (
	Prefix       = "/bigquery/v2/"
	UploadPrefix = "/upload" + Prefix
)

// maxRequestBytes is BigQuery's own limit.
const maxRequestBytes = 10 << 20

// Session is one state of the tables.
type Session struct {
	query.Resolver
	// Vet, if set, may refuse to read some tables.
	Vet  func([]table.Name) error
	Read func(context.Context, *sql.Query) iter.Seq2[table.Row, error]
}

// Service is an http.Handler.
type Service struct {
	open func(context.Context) (Session, error)
	jobs *jobs
	mux  *http.ServeMux
}

// New returns a service that opens a session for each request. It keeps results in a folder, or with "", the system's.
func New(open func(context.Context) (Session, error), dir string) *Service {
	s := &Service{open: open, jobs: newJobs(dir), mux: http.NewServeMux()}
	const project = Prefix + "projects/{project}"
	route(s, "GET "+Prefix+"projects", s.listProjects)
	route(s, "GET "+project+"/datasets", s.listDatasets)
	route(s, "GET "+project+"/datasets/{dataset}", s.getDataset)
	route(s, "GET "+project+"/datasets/{dataset}/tables", s.listTables)
	route(s, "GET "+project+"/datasets/{dataset}/tables/{table}", s.getTable)
	route(s, "GET "+project+"/datasets/{dataset}/tables/{table}/data", s.listRows)
	route(s, "POST "+project+"/queries", s.query)
	route(s, "GET "+project+"/queries/{job}", s.getResults)
	route(s, "POST "+project+"/jobs", s.insertJob)
	route(s, "GET "+project+"/jobs", s.listJobs)
	route(s, "GET "+project+"/jobs/{job}", s.getJob)
	route(s, "POST "+project+"/jobs/{job}/cancel", s.cancelJob)
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			WriteError(w, errReadOnly.status, errReadOnly.message)
		} else {
			WriteError(w, http.StatusNotFound, "Sluice answers only for queries, jobs, datasets and tables")
		}
	})
	return s
}

func (s *Service) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

// Close cancels the jobs, waits for them, and forgets their results.
func (s *Service) Close() { s.jobs.close() }

func route[Reply any](s *Service, pattern string, answer func(*http.Request) (Reply, error)) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
		reply, err := answer(r)
		if err != nil {
			asRefusal(err).write(w)
			return
		}
		writeJSON(w, http.StatusOK, reply)
	})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}

func readJSON[T any](r *http.Request) (body T, _ error) {
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return body, invalid("the request cannot be read: %v", err)
	}
	return body, nil
}

// number reads a parameter of the URL.
func number(r *http.Request, name string, otherwise int64) (int64, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, invalid("%s cannot be %s", name, table.Quote(text))
	}
	return n, nil
}

// pageOf returns the items that a request for a list asks for, and the token of the next page.
func pageOf[T any](r *http.Request, items []T) (_ []T, next string, _ error) {
	start, err := number(r, "pageToken", 0)
	size, sizeErr := number(r, "maxResults", 0)
	if items = items[min(start, int64(len(items))):]; size > 0 && size < int64(len(items)) {
		items, next = items[:size], strconv.FormatInt(start+size, 10)
	}
	return items, next, cmp.Or(err, sizeErr)
}
