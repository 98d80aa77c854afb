package parts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/capture"
	"example.com/sluice/services/derive"
	"example.com/sluice/services/features"
	"example.com/sluice/services/load"
)

// Status tells how each part stands, and after them, whatever else needs attention.
func (e *Env) Status(ctx context.Context) ([]control.Part, error) {
	list, err := e.List(ctx)
	if err != nil {
		return nil, err
	}
	catalog, err := e.Backends.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	unclaimed, err := e.countOutboxLetters(ctx, list)
	if err != nil {
		return nil, err
	}
	set, err := e.Models(ctx, e.Project.Current())
	if err != nil {
		return nil, err
	}
	tables := load.Leftovers(set.version.Project, catalog, func(source string) string { return e.Orphan(ctx, source) })
	left := slices.Concat(unclaimed, tables, derive.Uncompiled(set.version.Models, set.graph, set.Faults))
	files := control.Part{Kind: "project", Name: "files", State: control.Failing, Next: "sluice check"}
	if len(set.Faults) > 0 {
		files.Detail = set.Faults[0].String()
	} else {
		removed, err := set.removed(ctx)
		if err != nil {
			return nil, err
		}
		findings, err := derive.Findings(ctx, set.Config)
		if err != nil {
			return nil, err
		}
		left = slices.Concat(left, findings, removed, e.leftoverExports(ctx))
	}
	if e.Project.Rejected() != nil {
		files.Detail = "the edited project is not valid, so the old one keeps running"
	}
	if files.Detail != "" {
		left = append(left, files)
	}
	if erasure.Unfinished(catalog) {
		left = append(left, control.Part{Kind: "erasure", Name: "subjects", State: control.Waiting, Detail: "an erasure has yet to finish", Next: "sluice erase"})
	}
	if e.Backends.Config.OnBigQuery() {
		left = append(left, derive.BudgetStatus(catalog.Budget, e.Backends.Pace().Commit, time.Now()))
	}
	for _, status := range left {
		list = append(list, part.Leftover(status))
	}
	return list.Status(ctx, catalog, e.process()), nil
}

// rejectedIn returns the first fault in some files that has kept an edit from being adopted, if any has.
func (e *Env) rejectedIn(files ...string) error {
	faults, _ := errors.AsType[fault.List](e.Project.Rejected())
	for _, f := range faults {
		if slices.Contains(files, f.File) {
			return fmt.Errorf("it runs as it was, since %s; `sluice check` lists all faults", f)
		}
	}
	return nil
}

// OutboxLetters counts the outboxes' waiting dead letters by the topic that they name.
func (e *Env) OutboxLetters(ctx context.Context) (map[string]int64, error) {
	config, err := e.LettersConfig(ctx)
	if err != nil {
		return nil, err
	}
	return load.OutboxLetters(ctx, config)
}

// LettersConfig is enough to read dead letters, and to dismiss those that no loader looks after.
func (e *Env) LettersConfig(ctx context.Context) (config load.Config, err error) {
	config.Logger = e.Backends.Logger
	config.Warehouse, config.Analyzer, err = e.Backends.SQL(ctx)
	return config, err
}

// countOutboxLetters tells each topic of its own, and gives a status for those that name no loaded topic.
// A project with no outbox is spared the query.
func (e *Env) countOutboxLetters(ctx context.Context, list part.List) ([]control.Part, error) {
	if !slices.ContainsFunc(e.Project.Current().Sources, func(s project.Source) bool { return s.Outbox.Table != "" }) {
		return nil, nil
	}
	counts, err := e.OutboxLetters(ctx)
	for _, p := range list {
		if topic, ok := p.(*Topic); ok && topic.isLoaded() {
			topic.outboxLetters = counts[topic.config.Name]
			delete(counts, topic.config.Name)
		}
	}
	return load.ReportStrays(counts), err
}

// Orphan says what a source that the project no longer has has left in its database, if Kafka knows of anything.
func (e *Env) Orphan(ctx context.Context, source string) string {
	ctx, cancel := context.WithTimeout(ctx, leftoverTimeout)
	defer cancel()
	cluster, err := e.reachKafka(ctx)
	if _, declared := e.Project.Current().Source(source); declared || err != nil {
		return ""
	}
	state, _ := capture.Status(ctx, cluster, source) // other parts report a Kafka that does not answer
	return state.Orphan(source)
}

// removed has the models whose tables outlast their files.
func (set *Models) removed(ctx context.Context) (left []control.Part, err error) {
	all, err := set.statuses.Get(ctx)
	for _, name := range slices.SortedFunc(maps.Keys(all), table.Name.Compare) {
		if all[name].State == derive.Removed {
			left = append(left, all[name].Part())
		}
	}
	return left, err
}

// leftoverTimeout bounds what a back end that is down adds to a status.
const leftoverTimeout = 5 * time.Second

// leftoverExports leaves it to other parts to report a store that does not answer.
func (e *Env) leftoverExports(ctx context.Context) (left []control.Part) {
	ctx, cancel := context.WithTimeout(ctx, leftoverTimeout)
	defer cancel()
	s, err := e.Backends.Store.Get(ctx)
	if err != nil {
		return nil
	}
	tables, _ := features.Removed(ctx, s, e.Project.Current().Project)
	for _, t := range tables {
		if e.Gate.Export(ctx, t.Name) != nil { // others may share the store
			continue
		}
		left = append(left, control.Part{
			Kind: part.Export, Name: t.Name, State: control.Removed, Next: feature.DropCommand(t.Name),
			Detail: "the project does not have it, so it is not served, but the store has its rows",
		})
	}
	return left
}
