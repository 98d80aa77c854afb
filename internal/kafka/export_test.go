package kafka

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
)

// FetchOnce is one attempt of a Scan, which would repeat it for half a minute.
func (c *Cluster) FetchOnce(ctx context.Context, span Span) error {
	_, err := (&scan{cluster: c, Span: span}).advance(ctx)
	return err
}

// Through returns a view of the cluster that sends its requests by another client.
func (c *Cluster) Through(client *kgo.Client) *Cluster {
	view := *c
	view.client = client
	return &view
}
