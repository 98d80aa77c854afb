package bqapi

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	bq "google.golang.org/api/bigquery/v2"

	"example.com/sluice/internal/table"
)

// jobResource is bq.Job with the query as it was sent.
type jobResource struct {
	Kind          string            `json:"kind"`
	ID            string            `json:"id"`
	Reference     *bq.JobReference  `json:"jobReference"`
	Configuration jobConfig         `json:"configuration"`
	State         string            `json:"state,omitempty"`
	Status        *bq.JobStatus     `json:"status"`
	Statistics    *bq.JobStatistics `json:"statistics"`
}

type jobConfig struct {
	Type      string       `json:"jobType"`
	Query     *queryConfig `json:"query"`
	DryRun    bool         `json:"dryRun,omitempty"`
	TimeoutMs milliseconds `json:"jobTimeoutMs,omitempty"`
}

var jobID = regexp.MustCompile(`^[\w-]{1,256}$`)

func (s *Service) insertJob(r *http.Request) (jobResource, error) {
	request, err := readJSON[jobResource](r)
	if err != nil {
		return request, err
	}
	config := request.Configuration.Query
	if config == nil || config.Destination != nil && config.Destination.DatasetId != resultsDataset {
		return request, errReadOnly
	}
	config.project, config.timeout = r.PathValue("project"), durationOf(request.Configuration.TimeoutMs, 0)
	if request.Configuration.DryRun {
		return s.estimate(r.Context(), *config)
	}
	id := cmp.Or(cmp.Or(request.Reference, &bq.JobReference{}).JobId, "job_"+rand.Text())
	if !jobID.MatchString(id) {
		return request, invalid("a job's id has up to 256 letters, digits, hyphens and underscores")
	}
	j, isNew, err := s.start(r.Context(), id, *config)
	if err != nil {
		return request, err
	} else if !isNew {
		return request, &refusal{http.StatusConflict, "duplicate", "Already Exists: Job " + id}
	}
	return j.resource(), nil
}

func (s *Service) estimate(ctx context.Context, config queryConfig) (jobResource, error) {
	q, err := s.dryRun(ctx, config)
	if err != nil {
		return jobResource{}, err
	}
	now := time.Now()
	j := &job{config: config, created: now, ended: now, done: make(chan struct{}), result: &result{schema: q.Schema}}
	close(j.done)
	reply := j.resource()
	reply.Configuration.DryRun, reply.Configuration.Query.Destination = true, nil
	for _, name := range q.Tables() {
		reply.Statistics.Query.ReferencedTables = append(reply.Statistics.Query.ReferencedTables, tableReference(config.project, name))
	}
	return reply, nil
}

func (j *job) reference() *bq.JobReference {
	return &bq.JobReference{ProjectId: j.config.project, JobId: j.id, Location: location}
}

func (j *job) resource() jobResource {
	config := j.config
	config.Destination = tableReference(config.project, table.Name{Dataset: resultsDataset, Table: j.id})
	reply := jobResource{
		Kind: "bigquery#job", ID: config.project + ":" + location + "." + j.id, Reference: j.reference(),
		Configuration: jobConfig{Type: "QUERY", Query: &config}, Status: &bq.JobStatus{State: "RUNNING"},
		Statistics: &bq.JobStatistics{CreationTime: j.created.UnixMilli(), StartTime: j.created.UnixMilli()},
	}
	if !j.finished() {
		return reply
	}
	reply.Status.State, reply.Statistics.EndTime, reply.Statistics.ForceSendFields = "DONE", j.ended.UnixMilli(), []string{"TotalBytesProcessed"}
	if j.err != nil {
		reply.Status.ErrorResult = asRefusal(j.err).proto()
		reply.Status.Errors = []*bq.ErrorProto{reply.Status.ErrorResult}
		return reply
	}
	reply.Statistics.Query = &bq.JobStatistics2{
		StatementType: "SELECT", Schema: schemaOf(j.result.schema), ForceSendFields: []string{"TotalBytesProcessed", "TotalBytesBilled"},
	}
	return reply
}

func (s *Service) getJob(r *http.Request) (jobResource, error) {
	j, err := s.jobs.find(r.Context(), r.PathValue("job"))
	if err != nil {
		return jobResource{}, err
	}
	return j.resource(), nil
}

func (s *Service) cancelJob(r *http.Request) (map[string]jobResource, error) {
	j, err := s.jobs.find(r.Context(), r.PathValue("job"))
	if err != nil {
		return nil, err
	}
	j.cancel(errCancelled)
	j.await(r.Context(), time.Second)
	return map[string]jobResource{"job": j.resource()}, nil
}

type jobList struct {
	Jobs []jobResource `json:"jobs"`
	Next string        `json:"nextPageToken,omitempty"`
}

func (s *Service) listJobs(r *http.Request) (list jobList, err error) {
	states := r.URL.Query()["stateFilter"]
	for _, j := range slices.Backward(s.jobs.all(r.Context())) {
		resource := j.resource()
		resource.State = resource.Status.State
		if r.URL.Query().Get("parentJobId") == "" && (states == nil || slices.Contains(states, strings.ToLower(resource.State))) {
			list.Jobs = append(list.Jobs, resource)
		}
	}
	list.Jobs, list.Next, err = pageOf(r, list.Jobs)
	return list, err
}
