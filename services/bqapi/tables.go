package bqapi

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	bq "google.golang.org/api/bigquery/v2"

	"example.com/sluice/internal/query"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// ownProject is what a list of projects has. Any name stands for it.
const ownProject = "sluice"

func (s *Service) listProjects(*http.Request) (*bq.ProjectList, error) {
	project := &bq.ProjectListProjects{
		Kind: "bigquery#project", Id: ownProject, NumericId: 1, FriendlyName: "Sluice", ProjectReference: &bq.ProjectReference{ProjectId: ownProject},
	}
	return &bq.ProjectList{Kind: "bigquery#projectList", TotalItems: 1, Projects: []*bq.ProjectListProjects{project}}, nil
}

func (s *Service) listDatasets(r *http.Request) (*bq.DatasetList, error) {
	session, err := s.open(r.Context())
	if err != nil {
		return nil, err
	}
	names, next, err := pageOf(r, query.Datasets(session.Catalog.Names()))
	list, project := &bq.DatasetList{Kind: "bigquery#datasetList", NextPageToken: next}, r.PathValue("project")
	for _, name := range names {
		list.Datasets = append(list.Datasets, &bq.DatasetListDatasets{
			Kind: "bigquery#dataset", Id: project + ":" + name, Location: location, DatasetReference: &bq.DatasetReference{ProjectId: project, DatasetId: name},
		})
	}
	return list, err
}

// dataset returns the tables of the one that a request names.
func (s *Service) dataset(r *http.Request) (Session, []table.Name, error) {
	session, err := s.open(r.Context())
	if err != nil {
		return session, nil, err
	}
	names := slices.DeleteFunc(session.Catalog.Names(), func(name table.Name) bool { return name.Dataset != r.PathValue("dataset") })
	if len(names) == 0 {
		err = notFound("Dataset " + r.PathValue("dataset"))
	}
	return session, names, err
}

func (s *Service) getDataset(r *http.Request) (*bq.Dataset, error) {
	_, _, err := s.dataset(r)
	project, name := r.PathValue("project"), r.PathValue("dataset")
	return &bq.Dataset{
		Kind: "bigquery#dataset", Id: project + ":" + name, Location: location, DatasetReference: &bq.DatasetReference{ProjectId: project, DatasetId: name},
	}, err
}

func tableReference(project string, name table.Name) *bq.TableReference {
	return &bq.TableReference{ProjectId: project, DatasetId: name.Dataset, TableId: name.Table}
}

func (s *Service) listTables(r *http.Request) (*bq.TableList, error) {
	session, names, err := s.dataset(r)
	if err != nil {
		return nil, err
	}
	list, project := &bq.TableList{Kind: "bigquery#tableList", TotalItems: int64(len(names))}, r.PathValue("project")
	names, list.NextPageToken, err = pageOf(r, names)
	for _, name := range names {
		list.Tables = append(list.Tables, &bq.TableListTables{
			Kind: "bigquery#table", Id: project + ":" + name.String(), TableReference: tableReference(project, name), Type: kindOf(session.Catalog.IsView(name)),
		})
	}
	return list, err
}

func kindOf(isView bool) string {
	if isView {
		return "VIEW"
	}
	return "TABLE"
}

// table returns the table that a request names, which may be a job's result.
func (s *Service) table(r *http.Request) (query.Table, error) {
	name := table.Name{Dataset: r.PathValue("dataset"), Table: r.PathValue("table")}
	if name.Dataset != resultsDataset {
		session, err := s.open(r.Context())
		if err != nil {
			return query.Table{}, err
		}
		return session.Catalog.Find(r.Context(), name)
	}
	j, err := s.jobs.find(r.Context(), name.Table)
	if err != nil || !j.finished() || j.err != nil {
		return query.Table{}, notFound("Table " + name.String())
	}
	return query.Table{Table: warehouse.Table{Name: name, Schema: j.result.schema}, Size: j.result.rows, Version: j.ended.UnixMicro()}, nil
}

func (s *Service) getTable(r *http.Request) (*bq.Table, error) {
	t, err := s.table(r)
	if err != nil {
		return nil, err
	}
	project := r.PathValue("project")
	reply := &bq.Table{
		Kind: "bigquery#table", Id: project + ":" + t.Name.String(), TableReference: tableReference(project, t.Name), Type: kindOf(t.View != nil),
		Location: location, Description: t.Description, Schema: schemaOf(t.Schema), Etag: strconv.FormatInt(t.Version, 10),
		NumRows: uint64(t.Size), LastModifiedTime: uint64(t.Version / 1000), ForceSendFields: []string{"NumRows", "NumBytes"},
	}
	if t.View != nil {
		reply.View = &bq.ViewDefinition{Query: t.View.Text, ForceSendFields: []string{"UseLegacySql"}}
	}
	if p := t.Partition; p.ByTime() {
		reply.TimePartitioning = &bq.TimePartitioning{Field: p.Column, Type: p.Granularity}
	}
	if len(t.Cluster) > 0 {
		reply.Clustering = &bq.Clustering{Fields: t.Cluster}
	}
	return reply, nil
}

// listRows pages through a job that reads the table, so that no change moves rows between pages. A token names that job.
func (s *Service) listRows(r *http.Request) (results, error) {
	id, token, _ := strings.Cut(r.URL.Query().Get("pageToken"), ":")
	w, err := windowOf(r, token)
	if err != nil {
		return results{}, err
	}
	if id == "" && r.PathValue("dataset") == resultsDataset {
		id = r.PathValue("table")
	}
	var j *job
	if id != "" {
		j, err = s.jobs.find(r.Context(), id)
	} else {
		j, err = s.readTable(r)
	}
	if err != nil {
		return results{}, err
	}
	reply := results{}
	for !reply.Complete && err == nil {
		if reply, err = j.results(r.Context(), "bigquery#tableDataList", w, maxWait); err == nil {
			err = r.Context().Err()
		}
	}
	if reply.PageToken != "" {
		reply.PageToken = j.id + ":" + reply.PageToken
	}
	return reply, err
}

func (s *Service) readTable(r *http.Request) (*job, error) {
	t, err := s.table(r)
	if err != nil {
		return nil, err
	}
	columns := "*"
	if selected := r.URL.Query().Get("selectedFields"); selected != "" {
		columns = strings.Join(sql.Each(strings.Split(selected, ","), sql.Ident), ", ")
	}
	config := queryConfig{Query: "SELECT " + columns + " FROM " + sql.From(t.Name), project: r.PathValue("project")}
	id := "read_" + rand.Text()
	if t.Version > 0 { // a table that has not changed is read once
		id = fmt.Sprintf("read_%.16x", sha256.Sum256(fmt.Append(nil, t.Version, config.Query)))
	}
	j, isNew, err := s.start(r.Context(), id, config)
	if err == nil && !isNew && j.finished() && j.err != nil {
		j, _, err = s.start(r.Context(), "read_"+rand.Text(), config)
	}
	return j, err
}
