package kafka

import (
	"context"
	"fmt"
	"iter"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Span is the offsets from From up to, but not including, To in one partition.
type Span struct {
	Topic string
	// TopicID, unless empty, is the Extent.ID that the topic must have.
	TopicID   string
	Partition int32
	From, To  int64
}

// Scan yields the committed records of a span that has already been written, holding one fetch
// in memory at a time. An error ends the sequence; if part of the span is gone, it is a *GapError.
func (c *Cluster) Scan(ctx context.Context, span Span) iter.Seq2[*kgo.Record, error] {
	return func(yield func(*kgo.Record, error) bool) {
		s := scan{cluster: c, Span: span}
		for s.From < s.To {
			var records []*kgo.Record
			err := retry(ctx, func() (err error) {
				records, err = s.advance(ctx)
				return err
			})
			if err != nil {
				yield(nil, fmt.Errorf("read topic %s: %w", c.Name(s.Topic), err))
				return
			}
			for _, record := range records {
				if record.Offset >= s.To || !yield(record, nil) {
					return
				}
			}
		}
	}
}

type scan struct {
	Span
	cluster *Cluster
	layout  *layout // nil if it has to be looked up
}

func (s *scan) advance(ctx context.Context) ([]*kgo.Record, error) {
	at := place{s.Partition, s.From}
	if s.layout == nil {
		found, err := s.cluster.locate(ctx, s.Topic, s.TopicID)
		if err != nil {
			return nil, err
		}
		if err := found.holds(at); err != nil {
			return nil, err
		}
		s.layout, s.TopicID = &found, found.textID()
	}
	parts, err := fetch(ctx, s.cluster.client, *s.layout, []place{at}, 0)
	if err != nil {
		s.layout = nil
		return nil, err
	}
	if len(parts) == 0 || parts[0].next <= s.From {
		// A new leader's end can trail the old one's for a moment.
		return nil, fmt.Errorf("%w: %w", &GapError{Topic: s.layout.name, Partition: s.Partition, Offset: s.From}, kerr.OffsetNotAvailable)
	}
	s.From = parts[0].next
	return parts[0].records, nil
}
