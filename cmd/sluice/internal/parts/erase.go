package parts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// maxErased bounds the keys of one command.
const maxErased = 10_000

// erasures is for the settings of a unit that has subjects, so that each erasure starts it again.
func erasures(catalog *warehouse.Catalog, subjects int) string {
	if subjects == 0 {
		return ""
	}
	return fmt.Sprint(erasure.Version(catalog))
}

// erasedKeys returns none if there are no columns to find them in.
func (e *Env) erasedKeys(ctx context.Context, columns erasure.Columns) (erasure.Set, error) {
	if len(columns) == 0 {
		return nil, nil
	}
	config, err := e.Backends.LoadConfig(ctx)
	if err != nil {
		return nil, err
	}
	if version, err := erasure.Sync(ctx, config.Kafka, config.Warehouse); err != nil || version == 0 {
		return nil, err
	}
	return erasure.Read(ctx, config.Warehouse)
}

// ResumeErasure finishes one that was cut short, or that a new warehouse has yet to hear of, and reports whether there was one.
func (e *Env) ResumeErasure(ctx context.Context) (bool, error) {
	if len(e.Project.Current().Erasure) == 0 {
		return false, nil
	}
	config, err := e.Backends.LoadConfig(ctx)
	if err != nil {
		return false, err
	}
	if _, err := erasure.Sync(ctx, config.Kafka, config.Warehouse); err != nil {
		return false, err
	}
	if catalog, err := e.Backends.Catalog(ctx); err != nil || !erasure.Unfinished(catalog) {
		return false, err
	}
	_, err = e.Erase(ctx, control.EraseRequest{}, func(string) {})
	return true, err
}

// Erase records some keys as erased, and takes all erased keys out of everything. Each step can be repeated.
func (e *Env) Erase(ctx context.Context, request control.EraseRequest, note func(string)) (done control.Erasure, err error) {
	e.erasing.Lock()
	defer e.erasing.Unlock()
	r := &eraser{Env: e, note: note, through: map[table.Name]int64{}, letters: map[string]int64{}}
	if r.models, err = e.Models(ctx, e.Project.Current()); err != nil {
		return done, err
	}
	if err := errors.Join(e.Project.Rejected(), r.models.Faults.Err()); err != nil {
		return done, fmt.Errorf("the project's files have faults, which could keep a table from being erased; mend them first:\n%w", err)
	}
	digests, err := digestsOf(r.models.version.Project, request)
	if err != nil {
		return done, err
	}
	if err := e.Gate.Role(ctx, part.Load); err != nil {
		return done, err
	}
	if r.config, err = e.Backends.LoadConfig(ctx); err != nil {
		return done, err
	}
	if len(digests) == 0 {
		if version, err := erasure.Sync(ctx, r.config.Kafka, r.config.Warehouse); err != nil || version == 0 {
			return done, cmp.Or(err, errors.New("no one has been erased yet; name a kind of subject and a key"))
		}
	}
	before, err := r.count(ctx, digests)
	if err != nil {
		return done, err
	}
	if err := erasure.Record(ctx, r.config.Kafka, digests); err != nil {
		return done, fmt.Errorf("record the erasure: %w", err)
	}
	if err := r.carryOut(ctx); err != nil {
		return done, fmt.Errorf("%w\nthe erasure stands, and is not finished; `sluice erase` goes on with it", err)
	}
	return r.report(ctx, digests, before)
}

// digestsOf quotes no key in its errors.
func digestsOf(p *project.Project, request control.EraseRequest) ([]string, error) {
	kinds := slices.Compact(sql.Each(p.Erasure, func(s project.Subject) string { return s.Kind }))
	switch {
	case len(kinds) == 0:
		return nil, errors.New("sluice.yaml does not say where subjects appear; add such as `erasure: {user: [events.clicks.user_id]}`")
	case request.Kind == "" && len(request.Keys) == 0:
	case !slices.Contains(kinds, request.Kind):
		return nil, fmt.Errorf("name the kind of subject first, which is %s, and then its keys", strings.Join(kinds, " or "))
	case len(request.Keys) == 0 || slices.Contains(request.Keys, ""):
		return nil, fmt.Errorf("give the key of each %s to erase; none may be empty", request.Kind)
	case len(request.Keys) > maxErased:
		return nil, fmt.Errorf("one command takes up to %d keys", maxErased)
	}
	return sql.Each(request.Keys, func(key string) string { return erasure.Digest(request.Kind, key) }), nil
}
