package query

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/sluice/internal/access"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Reader reads one state of the warehouse's catalog, for one project. It implements Catalog.
type Reader struct {
	Warehouse warehouse.Warehouse
	Analyzer  sql.Analyzer
	Catalog   *warehouse.Catalog
	Project   *project.Project
	// Graph is called only for a view, since compiling a project takes time.
	Graph func(context.Context) (*model.Graph, error)
}

// Resolver returns the one for the reader's tables, and a request's caller.
func (r Reader) Resolver(ctx context.Context) Resolver {
	resolver := Resolver{Analyzer: r.Analyzer, Catalog: r, Library: r.Project.Library}
	if r.Project.OnBigQuery() {
		resolver.Project = r.Project.Warehouse.BigQuery.Project
	}
	if !access.SeesPII(ctx) {
		resolver.Withheld = r.personal
	}
	return resolver
}

// Analyze resolves a query's text.
func (r Reader) Analyze(ctx context.Context, text string) (*sql.Query, error) {
	q, err := r.Resolver(ctx).Resolve(ctx, Request{Text: text})
	if _, located := errors.AsType[*sql.Error](err); located {
		return nil, fmt.Errorf("query:%w", err)
	}
	return q, err
}

// All returns the rows of a query whose result is known to be small.
func (r Reader) All(ctx context.Context, text string) ([]table.Row, error) {
	q, err := r.Analyze(ctx, text)
	if err != nil {
		return nil, err
	}
	return warehouse.ReadAll(ctx, r.Warehouse, q)
}

func (r Reader) shows(name table.Name) bool {
	state, exists := r.Catalog.Tables[name]
	return exists && name.Dataset != warehouse.WorkDataset && (state.Version > 0 || !r.needsFirstWrite(name))
}

// needsFirstWrite reports a captured table or a model. Until it is first written, it would be taken for an empty result.
func (r Reader) needsFirstWrite(name table.Name) bool {
	_, captured := r.Project.Source(name.Dataset)
	return captured || slices.ContainsFunc(r.Project.Models, func(spec *model.Spec) bool { return spec.Name == name })
}

// Names implements Catalog.
func (r Reader) Names() (names []table.Name) {
	for name := range r.Catalog.Tables {
		if r.shows(name) {
			names = append(names, name)
		}
	}
	for _, external := range r.Project.External {
		names = append(names, external.Name)
	}
	for _, spec := range r.Project.Models {
		if spec.Strategy == model.View {
			names = append(names, spec.Name)
		}
	}
	slices.SortFunc(names, table.Name.Compare)
	return slices.Compact(names)
}

// IsView implements Catalog.
func (r Reader) IsView(name table.Name) bool {
	return slices.ContainsFunc(r.Project.Models, func(spec *model.Spec) bool { return spec.Name == name && spec.Strategy == model.View })
}

// Find implements Catalog.
func (r Reader) Find(ctx context.Context, name table.Name) (Table, error) {
	if r.IsView(name) {
		return r.view(ctx, name)
	}
	if i := slices.IndexFunc(r.Project.External, func(e project.External) bool { return e.Name == name }); i >= 0 {
		return Table{Table: warehouse.Table{Name: name, Schema: r.Project.External[i].Schema}}, nil
	}
	switch state := r.Catalog.Tables[name]; {
	case r.shows(name):
		state.Schema = state.Schema.Visible()
		return Table{Table: state.Table, Size: state.Size.Rows, Version: state.Version}, nil
	case r.Project.Declares(name):
		return Table{}, &NotFoundError{name, name.String() +
			" is not in the warehouse yet; `sluice up` fills it, and `sluice status` shows what it waits for, or why it fails"}
	default:
		return Table{}, &NotFoundError{Table: name}
	}
}

func (r Reader) view(ctx context.Context, name table.Name) (Table, error) {
	graph, err := r.Graph(ctx)
	if err != nil {
		return Table{}, err
	}
	if graph.View(name) == nil {
		return Table{}, &NotFoundError{name, "view " + name.String() + " cannot be read; `sluice check` says why"}
	}
	return Table{Table: graph.Model(name).Table, View: graph.View(name)}, nil
}
