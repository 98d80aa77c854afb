package bigquery

import (
	"context"
	"fmt"
	"strings"
	"time"

	bq "cloud.google.com/go/bigquery"

	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/bigquery/script"
)

const (
	// formatLabel is on every table that Sluice makes through the API. On the catalog it gives the version of all stored state.
	formatLabel = "sluice_format"
	format      = "1"
)

// install creates what every warehouse has. The catalog comes last, and so shows that the rest is there.
func (w *Warehouse) install(ctx context.Context) error {
	catalog, err := w.metadata(ctx, w.ledger.path)
	if err != nil {
		return err
	}
	if catalog == nil {
		for _, t := range warehouse.MetaTables() {
			if err := w.installMeta(ctx, t); err != nil {
				return fmt.Errorf("create %s: %w", t.Name, err)
			}
		}
		if err := w.createExpiring(ctx, pulses, pulseLife); err != nil {
			return err
		}
		if catalog, err = w.create(ctx, w.ledger.path, &bq.TableMetadata{Schema: catalogSchema}); err != nil {
			return err
		}
	}
	if have := catalog.Labels[formatLabel]; have != format {
		return fmt.Errorf("%s has format %q, and this version reads %q; upgrade Sluice, or choose another dataset_prefix", w.ledger.path, have, format)
	}
	if want := w.config.Location; want != "" && catalog.Location != "" && !strings.EqualFold(want, catalog.Location) {
		return fmt.Errorf("the warehouse is in %s, not %s; correct warehouse.bigquery.location, or choose another dataset_prefix", catalog.Location, want)
	}
	return nil
}

func (w *Warehouse) installMeta(ctx context.Context, t warehouse.Table) error {
	view, log := w.path(t.Name), w.logPath(t.Name)
	taken, err := w.metadata(ctx, view)
	if err != nil {
		return err
	}
	if taken != nil {
		// Sluice makes the log first.
		if made, err := w.metadata(ctx, log); err != nil || made != nil && made.Labels[formatLabel] != "" {
			return err
		}
		return fmt.Errorf("%s: %w; set dataset_prefix", view, warehouse.ErrForeign)
	}
	stored := t
	stored.Schema, stored.Description = flatten(logSchema(t)), "The rows behind the view "+t.Name.Table+", some of them more than once"
	made, err := w.create(ctx, log, describe(stored))
	if err != nil {
		return err
	}
	if made.Labels[formatLabel] == "" {
		return fmt.Errorf("%s: %w; set dataset_prefix", log, warehouse.ErrForeign)
	}
	return w.exec(ctx, statement("create", t.Name.String(), script.MetaView(t, view, log)))
}

// metadata returns nil for a table that does not exist.
func (w *Warehouse) metadata(ctx context.Context, path script.Path) (*bq.TableMetadata, error) {
	found, err := call(ctx, func(ctx context.Context) (*bq.TableMetadata, error) { return w.handle(path).Metadata(ctx) })
	if missing(err) {
		return nil, nil
	}
	return found, err
}

// create makes a table, and its dataset, unless it exists. It returns the table that is there, whoever made it.
func (w *Warehouse) create(ctx context.Context, path script.Path, want *bq.TableMetadata) (*bq.TableMetadata, error) {
	if found, err := w.metadata(ctx, path); found != nil || err != nil {
		return found, err
	}
	if err := w.createDataset(ctx, path.Dataset); err != nil {
		return nil, err
	}
	if err := admit(ctx, w.creating); err != nil {
		return nil, err
	}
	if want.Labels == nil {
		want.Labels = map[string]string{}
	}
	want.Labels[formatLabel] = format
	err := do(ctx, func(ctx context.Context) error { return w.handle(path).Create(ctx, want) })
	if !exists(err) {
		return want, err
	}
	return call(ctx, func(ctx context.Context) (*bq.TableMetadata, error) { return w.handle(path).Metadata(ctx) })
}

// createExpiring makes a partitioned table whose rows are kept for a time.
func (w *Warehouse) createExpiring(ctx context.Context, t warehouse.Table, life time.Duration) error {
	metadata := describe(t)
	metadata.TimePartitioning.Expiration = life
	if _, err := w.create(ctx, w.path(t.Name), metadata); err != nil {
		return fmt.Errorf("create %s: %w", w.path(t.Name), err)
	}
	return nil
}

// createDataset looks first, so that an account which may not create datasets can use those made for it.
func (w *Warehouse) createDataset(ctx context.Context, name string) error {
	dataset := w.client.Dataset(name)
	_, err := call(ctx, func(ctx context.Context) (*bq.DatasetMetadata, error) { return dataset.Metadata(ctx) })
	if missing(err) {
		err = do(ctx, func(ctx context.Context) error {
			return dataset.Create(ctx, &bq.DatasetMetadata{Location: w.config.Location})
		})
	}
	if err != nil && !exists(err) {
		return fmt.Errorf("create the dataset %s: %w", name, err)
	}
	return nil
}

func (w *Warehouse) remove(ctx context.Context, path script.Path) error {
	if err := do(ctx, w.handle(path).Delete); !missing(err) {
		return err
	}
	return nil
}
