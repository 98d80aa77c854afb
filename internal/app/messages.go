package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/messages"
)

const messagesKind = "service"

var messagesPart = part{messagesKind, "messages"}

func (n *node) openMessages(ctx context.Context) (*messages.Service, error) {
	m := n.config.Messages
	if m == nil {
		return nil, errors.New("the project has no message service; add `messages: {}` to sluice.yaml, and start `sluice up` again")
	}
	config := messages.Config{
		Partitions: int32(m.Partitions), Retention: m.Retention, Advertise: cmp.Or(m.Advertise, n.url), CacheBytes: m.CacheBytes,
		ChannelQueries: m.ChannelQueries, Queries: m.Queries, SkipGaps: m.SkipGaps, Logger: n.Logger,
	}
	s, err := n.store.get(ctx)
	if err != nil {
		return nil, err
	}
	if len(n.config.Kafka.Brokers) > 0 {
		config.Group = s.Identity()
	}
	if at, err := url.Parse(config.Advertise); err == nil && config.Group != "" && net.ParseIP(at.Hostname()).IsUnspecified() {
		return nil, errors.New("this instance listens on every address; set messages.advertise to the URL at which the others reach it")
	}
	if config.Store, err = s.Messages(ctx); err != nil {
		return nil, err
	}
	if config.Kafka, config.Registry, err = n.streams(ctx); err != nil {
		return nil, err
	}
	service, err := messages.Open(ctx, config)
	if err != nil {
		return nil, err
	}
	n.atClose(infallible(service.Close))
	return service, n.metrics.Register(service)
}

func (n *node) messagesUnit() unit {
	return unit{unitID{messagesRole, messagesPart}, "", func(ctx context.Context, untilIdle bool) error {
		service, err := n.messages.get(ctx)
		if err != nil {
			return err
		}
		if untilIdle {
			return service.CatchUp(ctx)
		}
		return service.Run(ctx)
	}}
}

// messagesStatus tells of this instance alone.
func (n *node) messagesStatus(ctx context.Context, _ *warehouse.Catalog, status *control.Part) error {
	if !n.supervisor.busy(unitID{messagesRole, messagesPart}) {
		status.State, status.Detail = stopped, "it does not run in this process"
		return nil
	}
	service, err := n.messages.get(ctx)
	if err != nil {
		return err
	}
	s := service.Status()
	status.Messages = &s
	status.Detail = fmt.Sprintf("serves %d of %d shards; %d requests, %d store queries", s.Serving, n.config.Messages.Partitions, s.Requests, s.Queries)
	var hottest []string
	for _, h := range s.Hottest {
		hottest = append(hottest, fmt.Sprintf("%d (%.1f/s)", h.Channel, h.PerSecond))
	}
	if len(hottest) > 0 {
		status.Detail += "; hottest channels: " + strings.Join(hottest, ", ")
	}
	if s.Serving < s.Assigned {
		status.State = updating
	}
	return s.Failure
}
