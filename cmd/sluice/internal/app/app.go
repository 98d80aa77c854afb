// Package app wires a project's back ends, services and parts into a process: `up`, a command, or a model's Job.
package app

import (
	"context"
	"errors"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"example.com/sluice/cmd/sluice/internal/backend"
	"example.com/sluice/cmd/sluice/internal/folder"
	"example.com/sluice/cmd/sluice/internal/live"
	"example.com/sluice/cmd/sluice/internal/parts"
	"example.com/sluice/cmd/sluice/internal/serving"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/installation"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/supervise"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
	"example.com/sluice/services/derive"
)

// Options is what every way of opening a project needs.
type Options struct {
	// Dir is the project's folder.
	Dir    string
	Logger *slog.Logger
	// Listen and Advertise, if set, stand in for listen and messages.advertise, which differ between instances.
	Listen, Advertise string
	// Sources, by name, stand in for the databases that sluice.yaml points to.
	Sources map[string]capture.Opener
}

// wire opens nothing. The roles are those of `up`, which with untilIdle keeps none of them running.
func (o Options) wire(p *project.Project, faults fault.List, data folder.Data, roles part.Roles, untilIdle bool) *parts.Env {
	backends := backend.New(p.Config, o.Dir, data, o.Logger)
	backends.Memory.LimitHeap()
	current := live.New(backends, p, faults)
	backends.Sources = o.Sources
	backends.Topics = func() []project.Topic { return current.Current().Topics }
	gate := installation.NewGate(installation.Process{
		Config: p.Config, Folder: string(data), Roles: roles, Kafka: backends.Kafka, Warehouse: backends.Warehouse, Store: backends.Store,
		Current: func() (*project.Project, int64) {
			v := current.Current()
			return v.Project, v.Number
		},
	})

	config := supervise.Config{FailuresFile: data.Path("failures.json"), Logger: o.Logger}
	config.Run = func(ctx context.Context, u part.Unit, untilIdle bool) error { return runUnit(ctx, gate, u, untilIdle) }
	if !untilIdle {
		config.Roles, config.Elsewhere = roles, backends.RunsElsewhere
	}
	return &parts.Env{
		Backends: backends, Project: current, Gate: gate, Services: serving.New(backends, current, gate), Supervisor: supervise.New(config),
	}
}

var unitFailures = promauto.NewCounterVec(prometheus.CounterOpts{
	Name: "sluice_failures_total", Help: "Times that a role's work on a part has stopped with an error.",
}, []string{"role", "kind", "name"})

// runUnit runs a unit once the installation owns the names that its role works on.
func runUnit(ctx context.Context, gate *installation.Gate, u part.Unit, untilIdle bool) error {
	failures := unitFailures.WithLabelValues(string(u.Role), u.Part.Kind, u.Part.Name)
	err := gate.Role(ctx, u.Role)
	if err == nil {
		err = u.Run(ctx, untilIdle)
	}
	if err != nil && ctx.Err() == nil {
		failures.Inc()
	}
	return err
}

// Work brings one model up to date, and does nothing else. It is what a Kubernetes Job runs, and needs
// only the warehouse: not Kafka, the store, the sources or their secrets.
func Work(ctx context.Context, options Options, name string) (err error) {
	roles := part.Roles{part.Derive}
	p, faults := project.Load(options.Dir)
	if err := live.Concerning(roles, faults).Err(); err != nil {
		return err
	}
	if at := p.Warehouse.BigQuery; at == nil || at.Project == "" {
		return errors.Join(errors.New("a job shares the warehouse with its scheduler, so it needs warehouse.bigquery"), p.Unset.Err())
	}
	env := options.wire(p, nil, "", nil, true)
	defer func() { err = errors.Join(err, env.Backends.Close()) }()
	if err := env.Project.FollowSchemas(ctx, roles); err != nil {
		return err
	}
	m, err := env.FindModel(ctx, name)
	if err != nil {
		return err
	}
	config := m.Config()
	config.Only, config.UntilIdle = func(other table.Name) bool { return other == m.Name() }, true
	return errors.Join(derive.Run(ctx, config), ctx.Err())
}

// RefreshSnapshots is [live.RefreshSnapshots] for a project that need not have run.
func RefreshSnapshots(ctx context.Context, options Options, p *project.Project, all bool) (changed []string, err error) {
	return live.RefreshSnapshots(ctx, backend.New(p.Config, options.Dir, "", options.Logger), p, all)
}
