package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/sluice/internal/access"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// refusePII fails if a query uses a personal column in any way, since a filter on one gives it away too.
// A view's own use of one does not count, just as a model's does not.
func (s scope) refusePII(ctx context.Context, q *sql.Query) error {
	read := sql.Schemas{}
	q.Reads(read)
	for _, written := range slices.SortedFunc(maps.Keys(read), table.Name.Compare) {
		t := s.tables[written]
		if t.Rows != nil {
			continue
		}
		personal, err := s.Withheld(ctx, t)
		if err != nil {
			return err
		}
		used := slices.DeleteFunc(read[written].Names(), func(name string) bool { return !slices.Contains(personal, name) })
		if len(used) > 0 {
			list := strings.Join(used, ", ")
			return &access.PIIError{
				What:    fmt.Sprintf("the query reads %s of %s, which may be personal data", list, t.Name),
				Instead: "leave that out, as by SELECT * EXCEPT (" + list + ")",
			}
		}
	}
	return nil
}

// personal names the columns of a table that are tagged pii, and those of which the project cannot tell.
func (r Reader) personal(ctx context.Context, t Table) ([]string, error) {
	switch {
	case !r.Project.HasPII(), t.Name.Dataset == feature.HistoryTable("").Dataset: // an export has only what it is allowed
		return nil, nil
	case t.Name == warehouse.DeadLettersTable:
		return []string{"key", "value"}, nil
	case t.Name.Dataset == warehouse.MetaDataset:
		return nil, nil
	}
	graph, err := r.Graph(ctx)
	if err != nil {
		return nil, err
	}
	source, _ := r.Project.Source(t.Name.Dataset)
	if source.Outbox.Table == strings.TrimSuffix(t.Name.Table, "_history") && project.PersonalRecords(r.Project.Topics, nil) {
		return append(slices.Clip(graph.PII(t.Name)), cmp.Or(source.Outbox.PayloadColumn, "payload")), nil
	}
	declared, _ := graph.Schema(t.Name)
	return slices.DeleteFunc(t.Schema.Names(), func(name string) bool {
		isTagged := slices.ContainsFunc(graph.PII(t.Name), func(tagged string) bool { return strings.EqualFold(tagged, name) })
		return declared.Index(name) >= 0 && !isTagged
	}), nil
}
