package bigquery

import (
	"context"
	"fmt"
	"slices"

	bq "cloud.google.com/go/bigquery"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/sql/render"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// viewLabel marks the view of a model that stores nothing.
const viewLabel = "sluice_view"

// ShowView implements warehouse.Metered. A view is changed in place, so that it keeps its grants.
func (w *Warehouse) ShowView(ctx context.Context, t warehouse.Table, q *sql.Query) error {
	text, err := render.GoogleSQL(q, w.resolve)
	if err != nil {
		return err
	}
	path, description := w.path(t.Name), shorten(t.Description, maxTableDescription)
	found, err := w.create(ctx, path, &bq.TableMetadata{ViewQuery: text, Description: description, Labels: map[string]string{viewLabel: "1"}})
	if err != nil {
		return fmt.Errorf("create view %s: %w", path, err)
	}
	if found.Labels[viewLabel] == "" {
		return fmt.Errorf("create view %s: %w", path, warehouse.ErrForeign)
	}
	var updates []bq.TableMetadataToUpdate
	if found.ViewQuery != text || found.Description != description {
		updates = append(updates, bq.TableMetadataToUpdate{ViewQuery: text, UseLegacySQL: false, Description: description})
	}
	isDescribed := func(c table.Column) bool { return c.Description != "" }
	if slices.ContainsFunc(t.Schema, isDescribed) || len(found.Schema) > 0 { // only a view that is there takes them
		updates = append(updates, bq.TableMetadataToUpdate{Schema: fields(t.Schema)})
	}
	for _, update := range updates {
		if _, err := call(ctx, func(ctx context.Context) (*bq.TableMetadata, error) { return w.handle(path).Update(ctx, update, "") }); err != nil {
			return fmt.Errorf("change view %s: %w", path, err)
		}
	}
	return nil
}

// DropView implements warehouse.Metered.
func (w *Warehouse) DropView(ctx context.Context, name table.Name) error {
	found, err := w.metadata(ctx, w.path(name))
	if err == nil && found != nil && found.Labels[viewLabel] != "" {
		err = w.remove(ctx, w.path(name))
	}
	if err != nil {
		return fmt.Errorf("drop view %s: %w", name, err)
	}
	return nil
}
