package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"example.com/sluice/cmd/sluice/internal/folder"
	"example.com/sluice/cmd/sluice/internal/live"
	"example.com/sluice/cmd/sluice/internal/parts"
	"example.com/sluice/cmd/sluice/internal/server"
	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/lazy"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/services/derive"
)

// UpOptions say what Up runs.
type UpOptions struct {
	Options
	// Roles are the ones to run.
	Roles part.Roles
	// UntilIdle makes Up return once it has caught up with all that existed at its start.
	UntilIdle bool
	// Ready, if set, is given the server's URL once it answers.
	Ready func(url string)
}

// process is a running `up`.
type process struct {
	options UpOptions
	env     *parts.Env
	// members has its place in the group of each role whose work it shares with other processes.
	members *lazy.Value[map[part.Role]*kafka.Member]
}

// Up runs a project's services. When ctx ends it lets them finish what they have begun, and returns nil.
func Up(ctx context.Context, options UpOptions) (err error) {
	p, faults := options.load()
	if err := live.Concerning(options.Roles, faults).Err(); err != nil {
		return err
	}
	if err := faults.Err(); err != nil {
		options.Logger.Error("the project has faults, which do not keep these roles from running", "error", err)
	}
	at, err := p.ListenAddress()
	if err != nil {
		return err
	}
	data, err := folder.Open(options.Dir, options.Logger)
	if err != nil {
		return err
	}
	release, err := data.HoldForUp(ctx, options.Logger)
	if err != nil {
		return err
	}
	defer release()
	env := options.wire(p, faults, data, options.Roles, options.UntilIdle)
	defer func() { err = errors.Join(err, env.Backends.Close()) }()
	up := &process{options: options, env: env}
	up.members = lazy.New(func(ctx context.Context) (map[part.Role]*kafka.Member, error) {
		return env.Backends.JoinGroups(ctx, options.Roles)
	})
	if err := up.start(ctx, p, faults); err != nil {
		return err
	}

	listeners, err := server.Listen(p.Config, at, options.Dir, options.Logger)
	if err != nil {
		return err
	}
	s := server.Start(env, options.Roles, listeners...)
	defer func() {
		grace, cancel := context.WithTimeout(context.Background(), drain.Grace/2)
		defer cancel()
		err = errors.Join(err, s.Stop(grace))
	}()
	if err := data.Announce(s.Address); err != nil {
		return err
	}
	if options.Ready != nil {
		options.Ready(s.Address.URL)
	}
	if options.UntilIdle {
		return up.catchUp(ctx)
	}
	var resuming sync.WaitGroup
	defer resuming.Wait()
	resuming.Go(func() {
		if err := up.resumeErasure(ctx); err != nil && ctx.Err() == nil {
			options.Logger.Error("an erasure could not be finished", "error", err)
		}
	})
	up.follow(ctx)
	return nil
}

// load reads the project, with a fault for each variable that the roles need and the environment lacks.
func (o UpOptions) load() (*project.Project, fault.List) {
	p, faults := project.Load(o.Dir)
	faults = slices.Concat(faults, p.UnsetExcept(o.Roles.SpareSecrets()), p.Security.Unset)
	p.Listen = cmp.Or(o.Listen, p.Listen)
	if p.Messages != nil {
		p.Messages.Advertise = cmp.Or(o.Advertise, p.Messages.Advertise)
	}
	for _, source := range p.Sources {
		if o.Roles.Has(part.Capture) && o.Sources[source.Name] == nil {
			faults = append(faults, source.Unset...)
		}
	}
	return p, faults.Sorted()
}

// catchUp takes all that exists through the pipeline. Loading can show columns or tables that the
// models were not compiled with, so it looks at the project again in between.
func (up *process) catchUp(ctx context.Context) error {
	models := part.UnitID{Role: part.Derive}.Stage()
	run := func(wanted func(stage int) bool) error {
		units, err := up.units(ctx)
		_, failure := up.env.Supervisor.CatchUp(ctx, slices.DeleteFunc(units, func(u part.Unit) bool { return !wanted(u.Stage()) }))
		return errors.Join(err, failure)
	}
	loading := run(func(stage int) bool { return stage < models })
	compiling := up.followSchemas(ctx)
	deriving := run(func(stage int) bool { return stage >= models })
	if ctx.Err() != nil {
		return errors.New("stopped before catching up; run it again to go on")
	}
	up.notePaused(ctx)
	return errors.Join(loading, up.holds(ctx), compiling, deriving, up.resumeErasure(ctx))
}

// resumeErasure leaves it to `sluice erase` where the roles run apart, since a process may then lack a back end.
func (up *process) resumeErasure(ctx context.Context) error {
	for _, role := range []part.Role{part.Load, part.Derive, part.Exporter, part.Sink} {
		if !up.options.Roles.Has(role) {
			return nil
		}
	}
	resumed, err := up.env.ResumeErasure(ctx)
	if resumed && err == nil {
		up.options.Logger.Info("finished an erasure")
	}
	return err
}

// holds names the tables that could not be brought up to date.
func (up *process) holds(ctx context.Context) (err error) {
	for _, source := range up.env.Sources() {
		err = errors.Join(err, source.Holds(ctx, up.options.Roles))
	}
	return err
}

// notePaused names the parts that catching up has passed over.
func (up *process) notePaused(ctx context.Context) {
	list, catalog, _ := up.env.ListAt(ctx, up.options.Roles) // catching up has met any error too
	for _, p := range list {
		id := p.Describe().ID
		if paused, _ := part.IsPaused(catalog, id); paused || id.Kind == part.Model && derive.IsPaused(catalog, p.Describe().Output) {
			up.options.Logger.Warn("a paused part was left as it is", "kind", id.Kind, "name", id.Name)
		}
	}
}

// units lists the work that the roles have now. With an error, it may lack some.
func (up *process) units(ctx context.Context) ([]part.Unit, error) {
	list, catalog, err := up.env.ListAt(ctx, up.options.Roles)
	if err != nil {
		return nil, err
	}
	units, unreadable := list.Units(catalog, up.options.Roles)
	units = slices.DeleteFunc(units, func(u part.Unit) bool { return u.Role == part.Derive })
	if !up.options.Roles.Has(part.Derive) {
		return units, unreadable
	}
	models, err := up.env.Models(ctx, up.env.Project.Current())
	if err != nil {
		return nil, err
	}
	return append(units, models.Scheduler(nil)), unreadable
}

func (up *process) followSchemas(ctx context.Context) error {
	if !up.options.Roles.NeedWarehouse() {
		return nil
	}
	return up.env.Project.FollowSchemas(ctx, up.options.Roles)
}
