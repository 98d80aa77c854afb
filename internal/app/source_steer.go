package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/project"
	"example.com/sluice/services/capture"
)

// findSource splits SOURCE or SOURCE.TABLE.
func (n *node) findSource(ctx context.Context, text string) (source project.Source, table string, err error) {
	name, table, _ := strings.Cut(strings.TrimPrefix(text, sourceKind+":"), ".")
	sources := n.project().Sources
	if i := slices.IndexFunc(sources, func(s project.Source) bool { return s.Name == name }); i >= 0 {
		return sources[i], table, nil
	}
	if _, err = n.findPart(ctx, name, sourceKind); err == nil {
		err = fmt.Errorf("the project has no source named %q", name)
	}
	return source, "", err
}

func (n *node) findWholeSource(ctx context.Context, text string) (project.Source, error) {
	source, table, err := n.findSource(ctx, text)
	if err == nil && table != "" {
		err = fmt.Errorf("this acts on a whole source; write %s", source.Name)
	}
	return source, err
}

func (n *node) snapshot(ctx context.Context, target control.Target, reply control.Reply[string]) error {
	source, table, err := n.findSource(ctx, target.Name)
	if err != nil {
		return err
	}
	cluster, err := n.kafka.get(ctx)
	if err == nil {
		err = capture.RequestSnapshot(ctx, cluster, source.Name, table)
	}
	if err != nil {
		return err
	}
	n.supervisor.retryNow(part{sourceKind, source.Name})
	for _, e := range source.Exports {
		n.supervisor.retryNow(part{exportKind, e.Name})
	}
	return reply.Send(target.Name + " will be read again" + n.when())
}

func (n *node) skip(ctx context.Context, target control.Target, reply control.Reply[string]) error {
	source, err := n.findWholeSource(ctx, target.Name)
	if err != nil {
		return err
	}
	cluster, err := n.kafka.get(ctx)
	if err != nil {
		return err
	}
	hold, err := capture.RequestSkip(ctx, cluster, source.Name)
	if err != nil {
		return err
	}
	n.supervisor.retryNow(part{sourceKind, source.Name})
	return reply.Send(fmt.Sprintf("%s will go on%s without that transaction's faulty changes to %[1]s.%[3]s", source.Name, n.when(), hold.Table))
}

func (n *node) detach(ctx context.Context, target control.Target, reply control.Reply[string]) error {
	source, table, err := n.findSource(ctx, target.Name)
	if err != nil {
		return err
	}
	if table == "" {
		return fmt.Errorf("name one table, as %[1]s.TABLE; `sluice pause %[1]s` holds them all", source.Name)
	}
	cluster, err := n.kafka.get(ctx)
	if err == nil {
		err = capture.RequestDetach(ctx, cluster, source.Name, table)
	}
	if err != nil {
		return err
	}
	n.supervisor.retryNow(part{sourceKind, source.Name})
	return reply.Send(fmt.Sprintf("%s will be detached%s; the warehouse keeps its rows as they are, until `sluice snapshot %[1]s`", target.Name, n.when()))
}

// teardownPatience is how long capture, in whichever process, gets to notice a pause and let go.
const teardownPatience = 30 * time.Second

func (n *node) teardown(ctx context.Context, target control.Target, reply control.Reply[string]) error {
	source, err := n.findWholeSource(ctx, target.Name)
	if err != nil {
		return err
	}
	config, err := n.captureConfig(ctx, source)
	if err != nil {
		return err
	}
	if err := n.setPaused(ctx, part{sourceKind, source.Name}, true); err != nil {
		return err
	}
	reply.Note(fmt.Sprintf("paused source %s; take it out of sluice.yaml, or start it again with `sluice resume source:%[1]s`", source.Name))
	// A capture that had yet to attach could otherwise do so after the removal.
	for n.supervisor.busy(unitID{captureRole, part{sourceKind, source.Name}}) && sleep(ctx, lockPoll) {
	}
	removed, err := capture.Remove(ctx, config)
	for began := time.Now(); errors.Is(err, capture.ErrAttached) && time.Since(began) < teardownPatience && sleep(ctx, reloadInterval); {
		removed, err = capture.Remove(ctx, config)
	}
	switch {
	case err != nil:
		return err
	case len(removed) == 0:
		return reply.Send("the database has nothing of " + source.Name + "'s to remove")
	default:
		return reply.Send("removed " + strings.Join(removed, ", "))
	}
}
