// Package query resolves users' GoogleSQL against the tables and views that they may see.
package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Table is what users see of a table or a view.
type Table struct {
	warehouse.Table
	// View is a view's own query. Rows, if set, is read in place of a table that no warehouse has.
	View, Rows *sql.Query
	// Size is 0 where it is not known, and Version is the table's.
	Size, Version int64
}

// Catalog is one state of all that users may read.
type Catalog interface {
	// Names lists the tables and views in order.
	Names() []table.Name
	// IsView is quicker than Find.
	IsView(name table.Name) bool
	// Find fails with a *NotFoundError for a name that is not listed.
	Find(ctx context.Context, name table.Name) (Table, error)
}

// NotFoundError is for a table that is not there. Why is empty unless there is more to say.
type NotFoundError struct {
	Table table.Name
	Why   string
}

func (e *NotFoundError) Error() string { return cmp.Or(e.Why, "table "+e.Table.String()+" not found") }

// Request is a query with what its text leaves open.
type Request struct {
	Text string
	// Params have no names if they are positional.
	Params []Param
	// Dataset, if set, is that of the tables that are named without one.
	Dataset string
	// Project, if set, is the one that INFORMATION_SCHEMA tells of.
	Project string
}

// Param is a parameter's value.
type Param struct {
	Name  string
	Type  table.Type
	Value table.Value
}

// Resolver analyses queries.
type Resolver struct {
	Analyzer sql.Analyzer
	Catalog  Catalog
	Library  sql.Library
	// Project, if set, is the only one that a table's name may begin with. Otherwise any will do.
	Project string
	// Withheld, if set, names the columns of a table that the caller may not use.
	Withheld func(context.Context, Table) ([]string, error)
}

// Resolve returns a query that reads only tables, and has the present as its clock. A fault in the text is an *sql.Error.
func (r Resolver) Resolve(ctx context.Context, request Request) (*sql.Query, error) {
	outline, err := r.Analyzer.Outline(request.Text)
	if err != nil {
		return nil, err
	}
	s := scope{Resolver: r, request: request, tables: map[table.Name]Table{}}
	for _, mention := range outline.Tables {
		if err := s.add(ctx, mention.Name); err != nil {
			return nil, err
		}
	}
	text, params, err := request.named(outline.Positional)
	if err != nil {
		return nil, err
	}
	env := sql.Env{Tables: s, Params: map[string]table.Type{}, Library: sql.Library{Functions: r.Library.Functions, Vars: maps.Clone(r.Library.Vars)}}
	values := map[string]table.Value{}
	for _, p := range params {
		env.Params[p.Name], values[p.Name] = p.Type, p.Value
		delete(env.Library.Vars, p.Name)
	}
	q, err := r.Analyzer.Analyze(text, env)
	if err == nil && r.Withheld != nil {
		err = s.refusePII(ctx, q)
	}
	if err != nil {
		return nil, err
	}
	if q, err = r.Analyzer.Unfold(q, func(name table.Name) *sql.Query { return s.tables[name].View }, env); err != nil {
		return nil, err
	}
	for _, written := range q.Tables() {
		if q = q.Rename(written, s.tables[written].Name); s.tables[written].Rows != nil {
			q = q.Bind(s.tables[written].Name, s.tables[written].Rows)
		}
	}
	return q.With(values).At(time.Now()), nil
}

// named returns the text and the parameters, with names in lower case also for those that were positional.
func (r Request) named(positional []int) (string, []Param, error) {
	params, text := slices.Clone(r.Params), r.Text
	unnamed := len(params) > 0 && params[0].Name == ""
	if (unnamed || len(positional) > 0) && (!unnamed || len(params) != len(positional)) {
		return "", nil, fmt.Errorf("the query has %s, and needs a parameter with no name for each", english.Plural(len(positional), "question mark", ""))
	}
	for i := range params {
		params[i].Name = strings.ToLower(params[i].Name)
	}
	for i, at := range slices.Backward(positional) {
		params[i].Name = fmt.Sprint(table.HiddenPrefix, i)
		text = text[:at] + "@" + params[i].Name + " " + text[at+1:]
	}
	return text, params, nil
}

// scope has the tables of one query, by the names that it and its views give them.
type scope struct {
	Resolver
	request Request
	tables  map[table.Name]Table
}

// add leaves it to the analyzer to report a table that is simply not there.
func (s scope) add(ctx context.Context, written table.Name) error {
	if _, seen := s.tables[written]; seen {
		return nil
	}
	t, err := s.find(ctx, written)
	if missing, ok := errors.AsType[*NotFoundError](err); ok && missing.Why == "" {
		return nil
	} else if err != nil {
		return err
	}
	if s.tables[written] = t; t.View == nil {
		return nil
	}
	for _, name := range t.View.Tables() {
		if err := s.add(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (s scope) find(ctx context.Context, written table.Name) (Table, error) {
	path := strings.Split(cmp.Or(written.Dataset, s.request.Dataset), ".")
	meta := strings.EqualFold(path[len(path)-1], informationSchema)
	if meta {
		path = path[:len(path)-1]
	}
	if len(path) == 2 && (s.Project == "" || path[0] == s.Project) {
		path = path[1:]
	}
	if meta {
		return s.describe(ctx, strings.Join(path, "."), written)
	}
	return s.Catalog.Find(ctx, table.Name{Dataset: strings.Join(path, "."), Table: written.Table})
}

// Schema implements sql.Catalog.
func (s scope) Schema(name table.Name) (table.Schema, bool) {
	t, found := s.tables[name]
	return t.Schema, found
}

// Names implements sql.Catalog.
func (s scope) Names() []table.Name { return s.Catalog.Names() }
