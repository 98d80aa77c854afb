package commands

import (
	"cmp"
	"context"

	"example.com/sluice/cmd/sluice/internal/parts"
	"example.com/sluice/internal/control"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/query"
	"example.com/sluice/internal/sql"
	"example.com/sluice/services/derive"
	"example.com/sluice/services/load"
)

func (h handlers) query(ctx context.Context, request control.QueryRequest, reply control.Reply[control.Rows]) error {
	q, err := h.analyze(ctx, request, reply.Note)
	if err != nil {
		return err
	}
	return control.SendRows(reply, q.Schema, h.env.Backends.Query(ctx, q))
}

// analyze refuses a query over a stale table, unless that is allowed.
func (h handlers) analyze(ctx context.Context, request control.QueryRequest, note notes) (*sql.Query, error) {
	r, err := h.reader(ctx)
	if err != nil {
		return nil, err
	}
	q, err := r.Analyze(ctx, request.SQL)
	if err != nil {
		return nil, err
	}
	return q, load.VetReading(r.Project, r.Catalog, q.Tables(), request.Stale, note)
}

func (h handlers) reader(ctx context.Context) (r query.Reader, err error) {
	version := h.env.Project.Current()
	r.Project = version.Project
	r.Graph = func(ctx context.Context) (*model.Graph, error) {
		compiled, err := version.Graph.Get(ctx)
		return compiled.Graph, err
	}
	if r.Warehouse, r.Analyzer, err = h.env.Backends.SQL(ctx); err == nil {
		r.Catalog, err = r.Warehouse.Catalog(ctx, 0)
	}
	return r, err
}

func (h handlers) runs(ctx context.Context, request control.RunsRequest, _ notes) ([]control.RunRecord, error) {
	r, err := h.reader(ctx)
	if err != nil {
		return nil, err
	}
	var unknown error
	if request.Model != "" {
		var m *parts.Model
		if m, unknown = h.env.FindModel(ctx, request.Model); unknown == nil {
			request.Model = m.Name().String()
		}
	}
	records, err := derive.Runs(ctx, r.All, request)
	if len(records) == 0 { // the log outlives models, so a name that the project lacks may still have runs
		err = cmp.Or(err, unknown)
	}
	return records, err
}
