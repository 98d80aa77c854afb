package bqapi

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"example.com/sluice/internal/access"
	"example.com/sluice/internal/query"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
)

const (
	location = "US"
	// resultsDataset stands for the one in which BigQuery keeps results, each in a table that is named like its job.
	resultsDataset = "_results"
	// usualWait and maxWait are how long a request waits for its job.
	usualWait, maxWait = 10 * time.Second, time.Minute
)

// queryConfig is what jobs.query and jobs.insert have in common.
type queryConfig struct {
	Query          string               `json:"query"`
	Parameters     []parameter          `json:"queryParameters,omitempty"`
	DefaultDataset *bq.DatasetReference `json:"defaultDataset,omitempty"`
	UseLegacySQL   bool                 `json:"useLegacySql"`
	Destination    *bq.TableReference   `json:"destinationTable,omitempty"`
	CreateSession  bool                 `json:"createSession,omitempty"`

	project string
	timeout time.Duration
}

// milliseconds is a duration, which clients send as a number or as a string.
type milliseconds = json.Number

func durationOf(ms milliseconds, otherwise time.Duration) time.Duration {
	if n, err := ms.Int64(); err == nil && n >= 0 && n < math.MaxInt32 {
		return time.Duration(n) * time.Millisecond
	}
	return otherwise
}

// prepare returns a query that may be run.
func (s *Service) prepare(ctx context.Context, config queryConfig) (Session, *sql.Query, error) {
	switch {
	case config.Destination != nil && config.Destination.DatasetId != resultsDataset:
		return Session{}, nil, errReadOnly
	case config.UseLegacySQL || config.CreateSession:
		return Session{}, nil, invalid("Sluice has neither legacy SQL nor sessions; send one GoogleSQL query")
	}
	request := query.Request{Text: config.Query, Project: config.project}
	if config.DefaultDataset != nil {
		request.Dataset = config.DefaultDataset.DatasetId
	}
	for _, p := range config.Parameters {
		param, err := p.read()
		if err != nil {
			return Session{}, nil, err
		}
		request.Params = append(request.Params, param)
	}
	session, err := s.open(ctx)
	if err != nil {
		return session, nil, err
	}
	q, err := session.Resolve(ctx, request)
	if err == nil && session.Vet != nil {
		err = session.Vet(q.Tables())
	}
	return session, q, err
}

func (s *Service) start(ctx context.Context, id string, config queryConfig) (*job, bool, error) {
	return s.jobs.start(access.CallerOf(ctx), id, config, func(ctx context.Context) (table.Schema, iter.Seq2[table.Row, error], error) {
		session, q, err := s.prepare(ctx, config)
		if err != nil {
			return nil, nil, err
		}
		return q.Schema, session.Read(ctx, q), nil
	})
}

// dryRun also finds what the warehouse would refuse to compute, without a row being read.
func (s *Service) dryRun(ctx context.Context, config queryConfig) (*sql.Query, error) {
	_, q, err := s.prepare(ctx, config)
	if err == nil {
		_, err = render.DuckDB(q, func(name table.Name) (string, error) { return sql.Path(name), nil })
	}
	return q, err
}

// results answers jobs.query and jobs.getQueryResults.
type results struct {
	Kind      string            `json:"kind"`
	Job       *bq.JobReference  `json:"jobReference,omitempty"`
	Complete  bool              `json:"jobComplete"`
	Schema    *bq.TableSchema   `json:"schema,omitempty"`
	TotalRows string            `json:"totalRows,omitempty"`
	Bytes     string            `json:"totalBytesProcessed,omitempty"`
	PageToken string            `json:"pageToken,omitempty"`
	Rows      []json.RawMessage `json:"rows,omitempty"`
}

func (s *Service) query(r *http.Request) (results, error) {
	request, err := readJSON[struct {
		queryConfig
		DryRun        bool
		MaxResults    json.Number
		TimeoutMs     milliseconds
		JobTimeoutMs  milliseconds
		RequestID     string
		FormatOptions bq.DataFormatOptions
	}](r)
	if err != nil {
		return results{}, err
	}
	config := request.queryConfig
	config.project, config.timeout = r.PathValue("project"), durationOf(request.JobTimeoutMs, 0)
	if request.DryRun {
		q, err := s.dryRun(r.Context(), config)
		if err != nil {
			return results{}, err
		}
		reference := &bq.JobReference{ProjectId: config.project, Location: location}
		return results{Kind: "bigquery#queryResponse", Job: reference, Complete: true, Schema: schemaOf(q.Schema), Bytes: "0"}, nil
	}
	id := rand.Text()
	if request.RequestID != "" { // a request that is sent again finds its job
		id = fmt.Sprintf("%.16x", sha256.Sum256([]byte(request.RequestID+"\x00"+config.Query)))
	}
	j, _, err := s.start(r.Context(), "job_"+id, config)
	if err != nil {
		return results{}, err
	}
	w := window{count: math.MaxInt64, micros: request.FormatOptions.UseInt64Timestamp}
	if count, err := request.MaxResults.Int64(); err == nil {
		w.count = count
	}
	return j.results(r.Context(), "bigquery#queryResponse", w, durationOf(request.TimeoutMs, usualWait))
}

func (s *Service) getResults(r *http.Request) (results, error) {
	j, err := s.jobs.find(r.Context(), r.PathValue("job"))
	if err != nil {
		return results{}, err
	}
	w, err := windowOf(r, r.URL.Query().Get("pageToken"))
	if err != nil {
		return results{}, err
	}
	return j.results(r.Context(), "bigquery#getQueryResultsResponse", w, durationOf(milliseconds(r.URL.Query().Get("timeoutMs")), usualWait))
}

// windowOf reads which rows a request asks for. A token, if there is one, is the number of the first.
func windowOf(r *http.Request, token string) (w window, err error) {
	w.micros = strings.EqualFold(r.URL.Query().Get("formatOptions.useInt64Timestamp"), "true")
	if token == "" {
		w.start, err = number(r, "startIndex", 0)
	} else if w.start, err = strconv.ParseInt(token, 10, 64); err != nil || w.start < 0 {
		err = invalid("%s is no page's token", table.Quote(token))
	}
	if err == nil {
		w.count, err = number(r, "maxResults", math.MaxInt64)
	}
	return w, err
}

func (j *job) results(ctx context.Context, kind string, w window, wait time.Duration) (reply results, err error) {
	reply = results{Kind: kind, Job: j.reference(), Complete: j.await(ctx, min(wait, maxWait))}
	if !reply.Complete {
		return reply, nil
	} else if j.err != nil {
		return reply, j.err
	}
	reply.Schema, reply.TotalRows, reply.Bytes = schemaOf(j.result.schema), strconv.FormatInt(j.result.rows, 10), "0"
	reply.Rows, err = j.result.page(w)
	if next := w.start + int64(len(reply.Rows)); next < j.result.rows {
		reply.PageToken = strconv.FormatInt(next, 10)
	}
	return reply, err
}
