package commands

import (
	"context"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/control"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project"
	"example.com/sluice/services/capture"
	"example.com/sluice/topics"
)

// examineTopics checks that a cluster keeps the records that it has acknowledged.
func (h handlers) examineTopics(ctx context.Context) []control.Result {
	audit, err := h.auditTopics(ctx)
	if err != nil {
		return []control.Result{capture.FindingOf(control.Failed, kafka.DurabilityCheck, err.Error())}
	}
	return audit.Results()
}

// auditTopics looks at the topics that the project names, and those of its captured tables.
func (h handlers) auditTopics(ctx context.Context) (kafka.Audit, error) {
	cluster, err := h.env.Backends.Kafka.Get(ctx)
	if err != nil {
		return kafka.Audit{}, err
	}
	var named []topics.Topic
	p := h.env.Project.Current()
	for _, t := range p.Topics {
		if t.Foreign == "" {
			named = append(named, topics.Topic{Name: t.Name, Declared: !t.Own})
		}
	}
	for _, source := range p.Sources {
		cut, _ := change.LastCut(ctx, cluster, source.Name) // the source's own checks report a failure
		for _, t := range cut.Tables {
			named = append(named, topics.Topic{Name: t.Topic})
		}
	}
	return cluster.Audit(ctx, named...)
}

// examineAccess checks that the cluster lets the project's login do all that the roles will.
func (h handlers) examineAccess(ctx context.Context) []control.Result {
	var results []control.Result
	cluster, err := h.env.Backends.Kafka.Get(ctx)
	if err == nil {
		results, err = cluster.CheckAccess(ctx, usesOf(ctx, cluster, h.env.Project.Current().Project))
	}
	if err != nil {
		return []control.Result{capture.FindingOf(control.Failed, kafka.AccessCheck, err.Error())}
	}
	return results
}

// uses lists topics with what is done to them.
type uses []kafka.Use

func (u *uses) add(spec topics.Spec, of ...string) {
	*u = append(*u, kafka.UseOf(spec, spec.Topic(of...)))
}

func usesOf(ctx context.Context, cluster *kafka.Cluster, p *project.Project) (u uses) {
	u.add(topics.Ledger)
	u.add(topics.Installation)
	if p.RegistryURL == "" {
		u.add(topics.Schemas)
	}
	if len(p.Erasure) > 0 {
		u.add(topics.Erasures)
	}
	if p.OnBigQuery() {
		u.add(topics.Slots)
	}
	for _, source := range p.Sources {
		u.addSource(ctx, cluster, source.Name)
		for _, export := range source.Exports {
			u.addExport(&export.Export, true)
		}
	}
	for _, t := range p.Topics {
		u.addTopic(t)
	}
	for _, m := range p.Models {
		u.addExport(m.Export, false)
		if m.Changes != nil {
			u.add(topics.ModelChanges, m.Changes.Topic)
		}
	}
	if p.Messages != nil {
		u.add(topics.MessageLog)
		u.add(topics.MessageResults)
		u.add(topics.Phases)
	}
	if p.Messages != nil && p.Messages.NextStore != nil {
		u.add(topics.Mirror)
	}
	return u
}

func (u *uses) addSource(ctx context.Context, cluster *kafka.Cluster, source string) {
	u.add(topics.Cuts, source)
	u.add(topics.Owner, source)
	u.add(topics.Requests, source)
	cut, _ := change.LastCut(ctx, cluster, source) // the source's own checks report a failure
	for _, t := range cut.Tables {
		u.add(topics.Changes, t.Topic)
	}
	if len(cut.Tables) == 0 {
		future := kafka.UseOf(topics.Changes, topics.Changes.Topic(source, "NAMESPACE", "TABLE"))
		future.Family = source + "."
		*u = append(*u, future)
	}
}

func (u *uses) addTopic(t project.Topic) {
	switch {
	case t.Foreign != "":
		*u = append(*u, kafka.Use{Topic: topics.Topic{Name: t.Foreign}, Foreign: true, Operations: []topics.Operation{topics.Read}})
	case !t.Own:
		u.add(topics.Events, t.Name)
	}
	if t.Export != nil {
		u.addExport(&t.Export.Export, true)
	}
}

func (u *uses) addExport(export *model.Export, direct bool) {
	if export == nil {
		return
	}
	u.add(topics.Features, export.Name)
	if export.History {
		u.add(topics.Served, export.Name)
	}
	if direct {
		u.add(topics.Exported, export.Name)
	}
}
