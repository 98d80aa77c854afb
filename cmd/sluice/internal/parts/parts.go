// Package parts makes a part.Part of each source, topic, model, export and service of a project. Each kind has a file,
// which joins the project's settings and the process's back ends to the services that do the work.
package parts

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"example.com/sluice/cmd/sluice/internal/backend"
	"example.com/sluice/cmd/sluice/internal/live"
	"example.com/sluice/cmd/sluice/internal/serving"
	"example.com/sluice/internal/installation"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/supervise"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/derive"
	"example.com/sluice/services/load"
)

// Env is what a process's parts work with.
type Env struct {
	Backends   *backend.Set
	Project    *live.Project
	Services   *serving.Set
	Gate       *installation.Gate
	Supervisor *supervise.Supervisor

	watermarks derive.Watermarks
	exported   exportWatermarks
	probe      kafkaProbe
	// erasing lets one erasure run at a time.
	erasing sync.Mutex
}

// Skipper is a part with a topic that is loaded, whose gaps a user may choose to go on without.
type Skipper interface {
	Loaded(context.Context) (load.Topic, error)
}

// List returns the parts of the project as it is now. Each looks at the models at most once, so a list is for one use.
func (e *Env) List(ctx context.Context) (part.List, error) { return e.ListFor(ctx, part.AllRoles()) }

// ListFor leaves out the models and their exports unless one of the roles has a use for them.
func (e *Env) ListFor(ctx context.Context, roles part.Roles) (part.List, error) {
	v := e.Project.Current()
	var list, exports part.List
	for _, config := range v.Sources {
		source := &Source{env: e, version: v, config: config}
		list = append(list, source)
		exports = append(exports, source.exports()...)
	}
	if e.Backends.Config.Messages != nil {
		list = append(list, messageService{e})
	}
	for _, config := range v.Topics {
		topic := &Topic{env: e, config: config}
		list = append(list, topic)
		exports = append(exports, topic.exports()...)
	}
	keepsHistory := func(m *model.Spec) bool { return m.Export != nil && m.Export.History }
	if live.NeedModels(roles) || roles.Has(part.Load) && slices.ContainsFunc(v.Models, keepsHistory) {
		if set, err := e.Models(ctx, v); err == nil {
			list = append(list, set.list()...)
			exports = append(exports, set.exports(set.graph.Models())...)
		} else if live.NeedModels(roles) {
			return nil, err
		}
	}
	return append(list, exports...), nil
}

// ListAt is ListFor with the catalog, which is empty for roles that do not use the warehouse.
func (e *Env) ListAt(ctx context.Context, roles part.Roles) (_ part.List, catalog *warehouse.Catalog, err error) {
	catalog = &warehouse.Catalog{}
	if roles.NeedWarehouse() {
		if catalog, err = e.Backends.Catalog(ctx); err != nil {
			return nil, nil, err
		}
	}
	list, err := e.ListFor(ctx, roles)
	return list, catalog, err
}

// Find returns the part of one of the kinds that a user means.
func (e *Env) Find(ctx context.Context, name string, kinds ...string) (part.Part, error) {
	list, err := e.List(ctx)
	if err != nil {
		return nil, err
	}
	found, err := list.Find(name, kinds...)
	if err != nil { // a fault may have kept it out
		return nil, cmp.Or(e.Project.Current().Check(ctx, part.AllRoles()), err)
	}
	return found, nil
}

// units lists the units of some parts that are not paused.
func (e *Env) units(ctx context.Context, roles part.Roles, list ...part.Part) ([]part.Unit, error) {
	catalog, err := e.Backends.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return part.List(list).Units(catalog, roles)
}

// catchUp runs, until they are idle, those units of some parts that no process keeps running.
func (e *Env) catchUp(ctx context.Context, roles part.Roles, list ...part.Part) error {
	units, err := e.units(ctx, roles, list...)
	if err == nil {
		_, err = e.Supervisor.CatchUp(ctx, units)
	}
	return err
}

// RefusePaused is refusePaused by the catalog as it is now.
func (e *Env) RefusePaused(ctx context.Context, id part.ID) error {
	catalog, err := e.Backends.Catalog(ctx)
	if err != nil {
		return err
	}
	return refusePaused(catalog, id)
}

// refusePaused returns an error that says how to resume a part, if it is paused.
func refusePaused(catalog *warehouse.Catalog, id part.ID) error {
	paused, err := part.IsPaused(catalog, id)
	if paused {
		return fmt.Errorf("%s %s is paused; run `sluice resume %s` first", id.Kind, id.Name, id)
	}
	return err
}

// marshal gives settings as text, for telling whether they have changed.
func marshal[T any](settings T) string {
	text, _ := json.Marshal(settings) // settings hold only plain values
	return string(text)
}
