package app

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project"
	"example.com/sluice/services/capture"
	"example.com/sluice/services/capture/postgres"
	"example.com/sluice/services/derive"
	"example.com/sluice/services/export"
	"example.com/sluice/services/features"
	"example.com/sluice/services/ingest"
	"example.com/sluice/services/load"
	"example.com/sluice/services/sink"
)

// The functions here turn a project's settings into each service's Config.

// sourceConfig has all that capture needs to reach the database, but no Kafka.
func (o Options) sourceConfig(source project.Source) (capture.Config, error) {
	config := capture.Config{
		Name: source.Name, Open: o.Sources[source.Name], Tables: source.Tables,
		Partitions: int32(source.Partitions), Retention: source.Retention, Logger: o.Logger,
	}
	switch scheme, _, _ := strings.Cut(source.URL.Reveal(), "://"); {
	case config.Open != nil:
	case len(source.Unset) > 0:
		return config, source.Unset
	case scheme == "postgres" || scheme == "postgresql":
		config.Open = postgres.Opener(postgres.Config{URL: source.URL.Reveal(), AsString: source.AsString})
	default:
		return config, fmt.Errorf("the url of source %s does not begin with postgres://", source.Name)
	}
	return config, nil
}

func (n *node) captureConfig(ctx context.Context, source project.Source) (capture.Config, error) {
	config, err := n.sourceConfig(source)
	if err == nil {
		config.Kafka, config.Registry, err = n.streams(ctx)
	}
	return config, err
}

func (n *node) loadConfig(ctx context.Context) (config load.Config, err error) {
	config = load.Config{Logger: n.Logger, CommitInterval: n.config.Warehouse.CommitInterval}
	if config.Kafka, config.Registry, err = n.streams(ctx); err != nil {
		return config, err
	}
	if config.Warehouse, err = n.warehouse.get(ctx); err != nil {
		return config, err
	}
	config.Analyzer, err = Analyzer()
	return config, err
}

func (n *node) deriveConfig(ctx context.Context, v *version) (config derive.Config, err error) {
	config = derive.Config{Log: n.Logger, Workers: v.Derive.Workers, MaxRebuildRows: v.Derive.MaxRebuildRows, Webhook: v.Derive.Webhook.Reveal()}
	if config.Graph, err = v.graph.get(ctx); err != nil {
		return config, err
	}
	if config.Warehouse, err = n.warehouse.get(ctx); err != nil {
		return config, err
	}
	config.Analyzer, err = Analyzer()
	return config, err
}

// findModel returns the config of the present project, and the model that a user means.
func (n *node) findModel(ctx context.Context, name string) (derive.Config, *model.Model, error) {
	config, err := n.deriveConfig(ctx, n.project())
	if err != nil {
		return config, nil, err
	}
	m, err := config.Graph.Find(name)
	return config, m, err
}

func (n *node) exportConfig(ctx context.Context, spec export.Spec) (export.Config, error) {
	l, err := n.loadConfig(ctx)
	return export.Config{Spec: spec, Warehouse: l.Warehouse, Analyzer: l.Analyzer, Kafka: l.Kafka, Registry: l.Registry, Logger: n.Logger}, err
}

func (n *node) sinkConfig(ctx context.Context, name string) (config sink.Config, err error) {
	config = sink.Config{Name: name, Logger: n.Logger}
	if config.Kafka, config.Registry, err = n.streams(ctx); err != nil {
		return config, err
	}
	config.Store, err = n.store.get(ctx)
	return config, err
}

func (n *node) openFeatures(ctx context.Context) (*features.Service, error) {
	s, err := n.store.get(ctx)
	if err != nil {
		return nil, err
	}
	return features.New(features.Config{Store: s}), nil
}

// openIngest also creates the project's topics.
func (n *node) openIngest(ctx context.Context) (service *ingest.Service, err error) {
	v := n.project()
	if n.data == "" {
		return nil, errors.New("there is no project here")
	}
	if err := faultsOutside(v.faults, "models", "tests"); err != nil {
		return nil, err
	}
	config := ingest.Config{Topics: ingestTopics(v.Project), Logger: n.Logger, SpoolDir: string(n.data)}
	if config.Kafka, config.Registry, err = n.streams(ctx); err != nil {
		return nil, err
	}
	if service, err = ingest.Open(ctx, config); err == nil {
		n.atClose(infallible(service.Close))
	}
	return service, err
}

func ingestTopics(p *project.Project) []ingest.Topic {
	topics := make([]ingest.Topic, len(p.Topics))
	for i, t := range p.Topics {
		topics[i] = ingest.Topic{Name: t.Name, Schema: t.Schema, Key: t.Key, Partitions: int32(t.Partitions), Retention: t.Retention}
	}
	return topics
}
