package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/cmd/sluice/internal/backend"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
	"example.com/sluice/services/load"
)

// Models compile against three accounts of a source's tables: the database's own, the snapshot in
// schemas/sources/, and the warehouse's, which also keeps the columns that the source has dropped.

const describeTimeout = 10 * time.Second

// describe asks a source for its tables. The cluster may be nil.
func describe(
	ctx context.Context, backends *backend.Set, p *project.Project, source project.Source, cluster *kafka.Cluster,
) ([]project.SourceTable, error) {
	config, err := backends.CaptureConfig(p, source)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	config.Kafka = cluster
	config.Outbox = nil // check and capture report its faults
	selection, err := capture.Describe(ctx, config)
	var tables []project.SourceTable
	for _, t := range selection.Tables {
		tables = append(tables, project.SourceTable{Name: t.As, Schema: t.Schema.Visible(), Key: t.Key, Inputs: t.InputsAsCaptured()})
		if slices.Contains(source.History, t.As) {
			history := load.HistoryOf(table.Name{Dataset: source.Name, Table: t.As}, t.Schema.Visible())
			earlier := project.SourceTable{Name: history.Name.Table, Schema: config.Known[history.Name.Table]}
			now := project.SourceTable{Name: history.Name.Table, Schema: history.Schema}
			tables = append(tables, project.MergeTables([]project.SourceTable{earlier}, []project.SourceTable{now})...)
		}
	}
	return tables, err
}

// RefreshSnapshots writes the schemas of a project's sources to schemas/sources/, and returns the sources
// whose files changed. Unless all is set, it asks only the sources that have a URL and no file yet.
func RefreshSnapshots(ctx context.Context, backends *backend.Set, p *project.Project, all bool) (changed []string, err error) {
	for _, source := range p.Sources {
		if _, known := p.Snapshots[source.Name]; !all && (known || len(source.Unset) > 0) {
			continue
		}
		wrote := false
		tables, failure := describe(ctx, backends, p, source, nil)
		if failure == nil {
			wrote, failure = project.WriteSnapshot(backends.Dir, source.Name, tables)
		}
		if wrote {
			changed = append(changed, source.Name)
		}
		err = errors.Join(err, failure)
	}
	return changed, err
}

// DescribeSources brings the snapshots of the sources that answer up to date. One that does not
// is left to capture, which tries again, so its error only helps to explain others.
func (l *Project) DescribeSources(ctx context.Context, p *project.Project) (_ *project.Project, unanswered error) {
	for _, source := range p.Sources {
		cluster, err := l.backends.Kafka.Get(ctx)
		if err != nil {
			return p, err
		}
		tables, err := describe(ctx, l.backends, p, source, cluster)
		if err != nil {
			unanswered = errors.Join(unanswered, err)
			continue
		}
		p = l.SaveSnapshot(p, source.Name, tables)
		delete(l.loadedSchemas, source.Name) // the database cannot tell of stale tables, so FollowSchemas has to
	}
	return p, unanswered
}

// SaveSnapshot writes a source's file in schemas/sources/, and returns the project with those tables.
func (l *Project) SaveSnapshot(p *project.Project, source string, tables []project.SourceTable) *project.Project {
	dir := l.backends.Dir
	unedited := project.StampOf(dir) == p.Stamp
	changed, err := project.WriteSnapshot(dir, source, tables)
	if err != nil {
		l.backends.Logger.Warn("the source's schemas were not saved", "source", source, "error", err)
	}
	p = p.WithSnapshot(source, tables)
	if changed && unedited {
		p.Stamp = project.StampOf(dir) // our own write calls for no reload
	}
	return p
}

// FollowSchemas compiles the project again if a source's tables have changed in the warehouse since the last call.
func (l *Project) FollowSchemas(ctx context.Context, roles part.Roles) error {
	catalog, err := l.backends.Catalog(ctx)
	if err != nil {
		return err
	}
	before := l.Current()
	p := before.Project
	for _, source := range p.Sources {
		current := load.WithoutRetired(catalog, source.Name, load.Schemas(catalog, source.Name))
		if last, seen := l.loadedSchemas[source.Name]; seen && project.SameTables(last, current) {
			continue
		}
		l.loadedSchemas[source.Name] = current
		if tables, changed := load.FollowSchemas(catalog, source.Name, p.Snapshots[source.Name]); changed {
			p = l.SaveSnapshot(p, source.Name, tables)
		}
	}
	if p == before.Project {
		return nil
	}
	v := l.NewVersion(p, before.Faults)
	if err := v.Check(ctx, roles); err != nil {
		return fmt.Errorf("a source's tables changed, and the models no longer fit them:\n%w", err)
	}
	l.Adopt(v)
	return nil
}
