// Package serving opens the services that answer requests. A process has one of each, from its first use.
package serving

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"

	"github.com/prometheus/client_golang/prometheus"

	"example.com/sluice/cmd/sluice/internal/backend"
	"example.com/sluice/cmd/sluice/internal/live"
	"example.com/sluice/internal/admission"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/installation"
	"example.com/sluice/internal/kube"
	"example.com/sluice/internal/lazy"
	"example.com/sluice/internal/part"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/store"
	"example.com/sluice/services/features"
	"example.com/sluice/services/ingest"
	"example.com/sluice/services/messages"
)

// Set is a process's services.
type Set struct {
	// URL is the server's. It is set before any service opens.
	URL string
	// Metrics has the collectors that belong to this project rather than to the process.
	Metrics *prometheus.Registry

	// Ingest creates the project's topics when it opens.
	Ingest    *lazy.Value[*ingest.Service]
	Features  *lazy.Value[*features.Service]
	Messages  *lazy.Value[*messages.Service]
	NextStore *lazy.Value[store.Features]
	Jobs      *lazy.Value[*kube.Jobs]

	backends *backend.Set
	project  *live.Project
	gate     *installation.Gate
	// requests is the memory that all the services' requests share.
	requests *admission.Pool
}

// New opens nothing yet.
func New(backends *backend.Set, p *live.Project, gate *installation.Gate) *Set {
	s := &Set{Metrics: prometheus.NewRegistry(), backends: backends, project: p, gate: gate}
	s.requests = admission.NewPool(backends.Memory.Requests)
	s.Ingest = lazy.New(s.openIngest)
	s.Features = lazy.New(s.openFeatures)
	s.Messages = lazy.New(s.openMessages)
	s.NextStore = lazy.New(s.openNextStore)
	s.Jobs = lazy.New(s.openJobs)
	return s
}

// Open opens all that some roles work with, and sees that it answers.
func (s *Set) Open(ctx context.Context, roles part.Roles) error {
	b := s.backends
	hasMessages := roles.Has(part.Messages) && b.Config.Messages != nil
	if hasMessages || roles.Has(part.Features, part.Sink) {
		if _, err := b.Store.Get(ctx); err != nil {
			return err
		}
	}
	if roles.NeedWarehouse() {
		if _, err := b.Catalog(ctx); err != nil {
			return err
		}
	}
	if hasMessages || roles.Has(part.Capture, part.Registry, part.Ingest, part.Load, part.Exporter, part.Sink) {
		if _, _, err := b.Streams(ctx); err != nil {
			return err
		}
		if err := b.ReachKafka(ctx); err != nil {
			return err
		}
	}
	if roles.Has(part.Ingest) {
		if _, err := s.Ingest.Get(ctx); err != nil {
			return err
		}
	}
	if hasMessages {
		_, err := s.Messages.Get(ctx)
		return err
	}
	return nil
}

func (s *Set) openFeatures(ctx context.Context) (*features.Service, error) {
	from, err := s.backends.Store.Get(ctx)
	if err != nil {
		return nil, err
	}
	exports := func(ctx context.Context) (*features.Exports, error) { return s.project.Current().Exports.Get(ctx) }
	return features.New(features.Config{Store: from, Exports: exports, Memory: s.requests}), nil
}

func (s *Set) openIngest(ctx context.Context) (*ingest.Service, error) {
	v, b := s.project.Current(), s.backends
	if b.Data == "" {
		return nil, errors.New("there is no project here")
	}
	if err := live.Concerning(part.Roles{part.Ingest}, v.Faults).Err(); err != nil {
		return nil, err
	}
	if err := s.gate.Ingest(ctx); err != nil {
		return nil, err
	}
	cluster, registry, err := b.Streams(ctx)
	if err != nil {
		return nil, err
	}
	service, err := ingest.Open(ctx, ingest.Config{
		Kafka: cluster, Registry: registry, Topics: ingest.TopicsOf(v.Project), Logger: b.Logger, SpoolDir: string(b.Data),
		Borrowed: s.gate.Borrowed, Memory: s.requests,
	})
	if err == nil {
		b.AtClose(service.Close)
	}
	return service, err
}

// SetTopics creates or updates a project's topics, and has them published to from then on.
func (s *Set) SetTopics(ctx context.Context, p *project.Project) error {
	service, err := s.Ingest.Get(ctx)
	if err != nil {
		return err
	}
	return service.SetTopics(ctx, ingest.TopicsOf(p))
}

func (s *Set) openJobs(context.Context) (*kube.Jobs, error) {
	if !s.backends.Config.OnBigQuery() {
		return nil, errors.New("runner is kubernetes, and jobs cannot share the embedded warehouse; " +
			"set warehouse.bigquery, or choose another runner")
	}
	return kube.Connect(s.backends.Logger)
}

func (s *Set) openMessages(ctx context.Context) (_ *messages.Service, err error) {
	b := s.backends
	m, security := b.Config.Messages, b.Config.Security
	if m == nil {
		return nil, errors.New("the project has no message service; add `messages: {}` to sluice.yaml, and start `sluice up` again")
	}
	config := messages.Config{
		Partitions: int32(m.Partitions), Retention: m.Retention, Advertise: cmp.Or(m.Advertise, s.URL), Memory: s.requests,
		CacheBytes:     cmp.Or(m.CacheBytes, min(messages.DefaultCacheBytes, b.Memory.Cache)),
		ChannelQueries: m.ChannelQueries, Queries: m.Queries, SkipGaps: m.SkipGaps, Logger: b.Logger,
		Store: messageStore(b.Store), NextStore: messageStore(s.NextStore), Group: s.messagesGroup(),
		Peers: messages.PeerSecurity{TLS: security.TLS.Files(b.Dir), Tokens: security.Tokens != nil, AllowInsecure: security.AllowInsecure},
	}
	if at, err := url.Parse(config.Advertise); err == nil && config.Group != "" && net.ParseIP(at.Hostname()).IsUnspecified() {
		return nil, errors.New("this instance listens on every address; set messages.advertise to the URL at which the others reach it")
	}
	if config.Kafka, config.Registry, err = b.Streams(ctx); err != nil {
		return nil, err
	}
	service, err := messages.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	b.AtClose(service.Close)
	return service, s.Metrics.Register(service)
}

// messagesGroup is empty if the instance can have no others. It is the same on any CQL cluster, so that instances stay
// together while messages move between two.
func (s *Set) messagesGroup() string {
	if s.backends.Config.HasBroker() || len(s.backends.Config.Store.Hosts) == 0 {
		return ""
	}
	return "cql"
}

// OwnedShards counts the message shards that other instances have.
func (s *Set) OwnedShards(ctx context.Context) (int, error) {
	if s.messagesGroup() == "" {
		return 0, nil
	}
	cluster, err := s.backends.Kafka.Get(ctx)
	if err != nil {
		return 0, err
	}
	return messages.OwnedShards(ctx, cluster, s.messagesGroup(), int32(s.backends.Config.Messages.Partitions))
}

func messageStore(in *lazy.Value[store.Features]) func(context.Context) (chat.Store, error) {
	return lazy.New(func(ctx context.Context) (chat.Store, error) {
		s, err := in.Get(ctx)
		if err != nil {
			return nil, err
		}
		return s.Messages(ctx)
	}).Get
}

// ErrNoNextStore means that the messages have nowhere to move to.
var ErrNoNextStore = errors.New("sluice.yaml names no messages.next_store")

// openNextStore goes by the project as it is now, so that a migration needs no restart.
func (s *Set) openNextStore(ctx context.Context) (store.Features, error) {
	m := s.project.Current().Messages
	if m == nil || m.NextStore == nil {
		return nil, ErrNoNextStore
	}
	next, err := s.backends.OpenCQL(ctx, *m.NextStore)
	if err != nil {
		return nil, err
	}
	if err := s.gate.NextStore(ctx, next); err != nil {
		return nil, errors.Join(err, next.Close())
	}
	return next, nil
}
