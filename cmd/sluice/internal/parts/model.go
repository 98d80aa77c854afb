package parts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"example.com/sluice/cmd/sluice/internal/backend"
	"example.com/sluice/cmd/sluice/internal/live"
	"example.com/sluice/internal/control"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/lazy"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/derive"
)

// Models is a version's models, which one scheduler runs.
type Models struct {
	Config derive.Config
	// Faults may have kept some models out.
	Faults fault.List

	env      *Env
	version  *live.Version
	graph    *model.Graph
	subjects func() map[table.Name]map[string]string
	// statuses are taken at once for all, and include the removed models'.
	statuses *lazy.Value[map[table.Name]derive.ModelStatus]
}

// Models compiles a version if need be.
func (e *Env) Models(ctx context.Context, v *live.Version) (*Models, error) {
	pace := e.Backends.Pace()
	config := derive.Config{
		Log: e.Backends.Logger, Workers: v.Derive.Workers, MaxRebuildRows: v.Derive.MaxRebuildRows, Webhook: v.Derive.Webhook.Reveal(),
		MaxJobs: v.Derive.MaxJobs, OutsideSchedule: v.Runner == project.AirflowRunner, LogRetention: v.Warehouse.LogRetention,
		DefaultLag: pace.Lag, TrimInterval: pace.Trim, Watermarks: &e.watermarks,
	}
	compiled, err := v.Graph.Get(ctx)
	if err != nil {
		return nil, err
	}
	config.Graph = compiled.Graph
	if config.Warehouse, config.Analyzer, err = e.Backends.SQL(ctx); err != nil {
		return nil, err
	}
	set := &Models{Config: config, Faults: compiled.Faults, env: e, version: v, graph: config.Graph}
	set.subjects = sync.OnceValue(func() map[table.Name]map[string]string { return v.Subjects(set.graph) })
	set.statuses = lazy.New(func(ctx context.Context) (map[table.Name]derive.ModelStatus, error) {
		all, err := derive.Status(ctx, config)
		byName := make(map[table.Name]derive.ModelStatus, len(all))
		for _, s := range all {
			byName[s.Model] = s
		}
		return byName, err
	})
	return set, nil
}

func (set *Models) list() (list part.List) {
	for _, m := range set.graph.Models() {
		list = append(list, &Model{set: set, model: m})
	}
	return list
}

func (set *Models) exports(models []*model.Model) (exports part.List) {
	for _, m := range models {
		if m.Export != nil {
			exports = append(exports, newModelExport(&Model{set: set, model: m}))
		}
		if m.Changes != nil {
			exports = append(exports, modelChanges{set: set, model: m})
		}
	}
	return exports
}

// Scheduler returns the unit that runs the models in some slots, or with none given, all. It also trims the feeds and
// the metadata log, so it runs where there are no models too.
func (set *Models) Scheduler(own backend.Slots) part.Unit {
	var only func(table.Name) bool
	if own != nil {
		only = func(name table.Name) bool { return own.Cover(name.String()) }
	}
	u := set.scheduler(only)
	u.Settings += marshal(own)
	return u
}

func (set *Models) scheduler(only func(table.Name) bool) part.Unit {
	run := func(ctx context.Context, untilIdle bool) (err error) {
		config := set.Config
		config.Only, config.UntilIdle = only, untilIdle
		config.OutsideSchedule = config.OutsideSchedule && !untilIdle
		if set.version.Runner == project.KubernetesRunner && !untilIdle {
			if config.Jobs, err = set.env.Services.Jobs.Get(ctx); err != nil {
				return err
			}
		}
		return derive.Run(ctx, config)
	}
	id := part.UnitID{Role: part.Derive, Part: part.ID{Kind: part.Model}}
	return part.Unit{UnitID: id, Settings: fmt.Sprint(set.version.Number), Run: run}
}

// Model is one model.
type Model struct {
	set   *Models
	model *model.Model
}

// FindModel returns the model that a user means.
func (e *Env) FindModel(ctx context.Context, name string) (*Model, error) {
	set, err := e.Models(ctx, e.Project.Current())
	if err != nil {
		return nil, err
	}
	m, err := set.graph.Find(strings.TrimPrefix(name, part.Model+":"))
	if err != nil {
		return nil, cmp.Or(set.Faults.Err(), err)
	}
	if m.IsView() {
		return nil, fmt.Errorf("%s is a view, which stores nothing and never runs; name a model that reads it", m.Table.Name)
	}
	return &Model{set: set, model: m}, nil
}

// Name is the model's table's.
func (m *Model) Name() table.Name { return m.model.Table.Name }

// Config returns that of all the models.
func (m *Model) Config() derive.Config { return m.set.Config }

func (m *Model) id() part.ID { return part.ID{Kind: part.Model, Name: m.Name().String()} }

// Describe implements part.Part.
func (m *Model) Describe() part.Description {
	d := part.Description{ID: m.id(), Aliases: []string{m.Name().Table}, Owner: m.model.Spec.Owner, Output: m.Name()}
	for _, name := range m.model.Inputs {
		d.Inputs = append(d.Inputs, part.Input{Table: name})
	}
	d.Checked = m.model.Checked
	return d
}

// Units implements part.Part.
func (m *Model) Units(*warehouse.Catalog) []part.Unit { return []part.Unit{m.set.scheduler(nil)} }

// Status implements part.Part.
func (m *Model) Status(ctx context.Context, _ *warehouse.Catalog) (part.Status, error) {
	all, err := m.set.statuses.Get(ctx)
	status := part.Status{Part: all[m.Name()].Part(), Idle: err == nil}
	if err == nil && status.Well() {
		err = m.set.env.rejectedIn(m.model.Spec.Origin.File)
	}
	return status, err
}

func (m *Model) measure(ctx context.Context, meter *meter, status control.Part) {
	if all, err := m.set.statuses.Get(ctx); err == nil && status.State != "" {
		meter.lag(status)
		meter.gauge(overdueMetric, m.id(), all[m.Name()].Behind.Seconds())
	}
}

// SetPaused implements part.Pauser.
func (m *Model) SetPaused(ctx context.Context, paused bool) error {
	if paused {
		return derive.Pause(ctx, m.set.Config, m.Name(), false)
	}
	return derive.Resume(ctx, m.set.Config, m.Name())
}

// Verify implements part.Verifier. It goes on to the model's export.
func (m *Model) Verify(ctx context.Context, _ string, reply control.Reply[control.Verdict]) error {
	catalog, err := m.set.env.Backends.Catalog(ctx)
	if err != nil {
		return err
	}
	if stale := catalog.StaleInput(m.Name()); stale != nil {
		return fmt.Errorf("verify %s: %w", m.Name(), stale)
	}
	difference, err := derive.Verify(ctx, m.set.Config, m.Name())
	if err != nil {
		return err
	}
	err = reply.Send(control.Verdict{Table: m.Name().String(), Against: "its query", Difference: difference})
	if err != nil || m.model.Export == nil {
		return err
	}
	return newModelExport(m).Verify(ctx, "", reply)
}

// AwaitTick waits until the model's inputs are complete up to its last tick by a time.
func (m *Model) AwaitTick(ctx context.Context, through time.Time, note func(string)) error {
	kept, err := m.set.env.Supervisor.Kept(ctx, part.Load)
	if err == nil && !kept {
		err = errors.New("--through waits for inputs to be loaded, which needs a running `sluice up`")
	}
	if err != nil {
		return err
	}
	return derive.AwaitTick(ctx, m.set.Config, m.Name(), through, note)
}

// Run orders a run, waits for it, and returns how many windows a backfill took. Where no process runs the models, it
// does what one would: it runs what the model needs, what follows from it, and their exports.
func (m *Model) Run(ctx context.Context, request derive.Request, note func(string)) (windows int, err error) {
	set, involved := m.set, m.set.graph.Involved(m.Name())
	windows, err = m.runAmong(ctx, involved, request, note)
	if kept, keptErr := set.env.Supervisor.Kept(ctx, part.Exporter); keptErr != nil || kept {
		return windows, errors.Join(err, keptErr)
	}
	return windows, errors.Join(err, set.env.catchUp(ctx, part.AllRoles(), set.exports(involved)...))
}

// runAmong is Run for a given set of models, and none of their exports.
func (m *Model) runAmong(ctx context.Context, models []*model.Model, request derive.Request, note func(string)) (windows int, err error) {
	set := m.set
	ticket, err := derive.Submit(ctx, set.Config, request)
	if err != nil {
		return 0, err
	}
	names := map[table.Name]bool{}
	for _, other := range models {
		names[other.Table.Name] = true
	}
	scheduler := set.scheduler(func(name table.Name) bool { return names[name] })
	err = set.env.Supervisor.Await(ctx, []part.Unit{scheduler}, func(ctx context.Context) error {
		return derive.Await(ctx, set.Config, ticket, func(s derive.ModelStatus) {
			windows = s.Backfilled
			if s.State == derive.Building || s.State == derive.Backfilling || s.State == derive.Waiting {
				note(fmt.Sprintf("%s is %s: %s", s.Model, s.State, s.Detail))
			}
		})
	})
	return windows, err
}

// Request reads a request for a run as it was typed.
func (m *Model) Request(typed control.RunRequest) (_ derive.Request, through time.Time, err error) {
	return derive.ParseRequest(m.model, typed)
}
