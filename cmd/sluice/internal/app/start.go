package app

import (
	"context"
	"errors"
	"net"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/project"
)

// reachTimeout is how long a start waits for a back end before it goes on without it.
const reachTimeout = 10 * time.Second

// start adopts the project. If Kafka or BigQuery is down, or goes down meanwhile, it serves what it can, and leaves the
// rest to the units, which try again.
func (up *process) start(ctx context.Context, p *project.Project, faults fault.List) error {
	if up.options.UntilIdle {
		return up.adopt(ctx, p, faults)
	}
	err := up.reach(ctx)
	if !isDown(err) {
		reached := err == nil
		if err = up.adopt(ctx, p, faults); !reached || !up.wentDown(err) {
			return err
		}
	}
	up.options.Logger.Error("a back end is down; what needs it is tried again, and the rest is served", "error", err)
	return nil
}

// reach calls each back end that the roles need and that is not embedded.
func (up *process) reach(ctx context.Context) error {
	b, roles := up.env.Backends, up.options.Roles
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	var err error
	if !b.Config.HasBroker() && roles.NeedKafka() {
		err = b.ReachKafka(ctx)
	}
	if err == nil && b.Config.OnBigQuery() && roles.NeedWarehouse() {
		_, err = b.Catalog(ctx)
	}
	return err
}

// isDown reports the error of a back end that is down, and not that of one which refuses the process.
func isDown(err error) bool {
	dial, ok := errors.AsType[*net.OpError](err)
	return ok && dial.Op == "dial" || errors.Is(err, context.DeadlineExceeded)
}

// wentDown reports the error of a back end that had answered. A fault in the project is none, even if a source was down too.
func (up *process) wentDown(err error) bool {
	if _, faulty := errors.AsType[fault.List](err); faulty {
		return false
	}
	return isDown(err) || !up.env.Backends.Config.HasBroker() && kafka.Unavailable(err)
}
