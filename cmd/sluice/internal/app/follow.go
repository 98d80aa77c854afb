package app

import (
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/sluice/cmd/sluice/internal/backend"
	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
)

// follow keeps the units in step with the project and its orders until ctx ends, and then waits for them.
func (up *process) follow(ctx context.Context) {
	env, log := up.env, up.options.Logger
	defer env.Supervisor.Wait()
	seen, complaint := env.Project.Current().Stamp, ""
	for pause := time.Duration(0); drain.Sleep(ctx, pause) == nil; {
		began := time.Now()
		stamp := project.StampOf(up.options.Dir)
		// Looking at a large project's files is allowed a fiftieth of the time.
		pause = max(env.Backends.Pace().Look, 50*time.Since(began))
		if stamp != seen && stamp != env.Project.Current().Stamp {
			seen = stamp
			err := up.reload(ctx)
			env.Project.Reject(err)
			if err != nil && ctx.Err() == nil {
				log.Error("the edited project is not valid, so the old one keeps running", "error", err)
			}
		}
		err := errors.Join(up.followSchemas(ctx), up.reconcile(ctx))
		if err != nil && err.Error() != complaint && ctx.Err() == nil {
			complaint = err.Error()
			log.Error("the services cannot follow the project", "error", err)
		}
	}
}

// reconcile leaves the units as they are if it cannot tell which should run.
func (up *process) reconcile(ctx context.Context) error {
	units, incomplete := up.units(ctx)
	if units == nil && incomplete != nil {
		return incomplete
	}
	own, err := up.ownShare(ctx, units)
	if err != nil {
		return fmt.Errorf("share the work with other processes: %w", err)
	}
	up.env.Supervisor.Reconcile(ctx, own)
	return incomplete
}

// ownShare leaves out the work that falls to other processes.
func (up *process) ownShare(ctx context.Context, units []part.Unit) (own []part.Unit, err error) {
	members, err := up.members.Get(ctx)
	if err != nil {
		return nil, err
	}
	for _, u := range units {
		member, shared := members[u.Role]
		if !shared {
			own = append(own, u)
			continue
		}
		slots := backend.Slots(member.Share().Partitions)
		if u.Role == part.Derive && len(slots) > 0 {
			models, err := up.env.Models(ctx, up.env.Project.Current())
			if err != nil {
				return nil, err
			}
			own = append(own, models.Scheduler(slots))
		} else if slots.Cover(u.Part.Name) {
			own = append(own, u)
		}
	}
	return own, nil
}

func (up *process) reload(ctx context.Context) error {
	p, faults := up.options.load()
	if err := faults.Outside("tests").Err(); err != nil {
		return err
	}
	if up.env.Backends.Config.NeedsRestartFor(p.Config) {
		up.options.Logger.Warn("sluice.yaml changes an address, a back end, security or messages, " +
			"which takes effect when `sluice up` next starts")
	}
	if err := up.adopt(ctx, p, faults); err != nil {
		return err
	}
	up.options.Logger.Info("reloaded the project")
	return nil
}

// adopt makes p the project that runs, if its names are its own, its models compile and its topics can be set up.
func (up *process) adopt(ctx context.Context, p *project.Project, faults fault.List) error {
	env, roles := up.env, up.options.Roles
	if err := env.Gate.Project(ctx, p); err != nil {
		return err
	}
	var unanswered error
	if roles.Has(part.Capture) {
		p, unanswered = env.Project.DescribeSources(ctx, p)
	}
	v := env.Project.NewVersion(p, faults)
	if err := v.Check(ctx, roles); err != nil {
		return errors.Join(unanswered, err)
	}
	if roles.Has(part.Ingest, part.Load) {
		if err := env.Services.SetTopics(ctx, p); err != nil {
			return err
		}
	}
	env.Project.Adopt(v)
	return nil
}
