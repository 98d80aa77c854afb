package kafka

import (
	"context"
	"fmt"
	"iter"
	"slices"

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
	// After, unless zero, marks a record before From, and Last one in the span. The log must not have lost them.
	After, Last Mark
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
		if err := confirm(ctx, s.cluster.client, found, s.Partition, s.After); err != nil {
			return nil, err
		}
		s.layout, s.TopicID = &found, found.textID()
	}
	parts, err := fetch(ctx, s.cluster.client, *s.layout, []place{at}, scanning)
	if err != nil {
		s.layout = nil
		return nil, err
	}
	if len(parts) == 0 || parts[0].next <= s.From {
		return nil, s.explainEmpty(ctx)
	}
	records := parts[0].records
	if i := slices.IndexFunc(records, func(r *kgo.Record) bool { return r.Offset == s.Last.Offset }); i >= 0 {
		if !s.Last.isZero() && !s.Last.fits(records[i]) {
			return nil, truncation(ctx, s.cluster.client, *s.layout, s.Partition, s.Last)
		}
	}
	if s.From = parts[0].next; len(records) > 0 && s.From < s.To {
		s.After = MarkOf(records[len(records)-1])
	}
	return records, nil
}

// explainEmpty returns an error, which retry repeats, for a fetch that brought nothing. It is a gap only if the log ends too soon.
func (s *scan) explainEmpty(ctx context.Context) error {
	found := *s.layout
	end, err := listOffset(ctx, s.cluster.client, found, s.Partition, latest)
	switch {
	case err != nil:
		s.layout = nil
		return err
	case end <= s.From: // a new leader's end can trail the old one's for a moment
		return fmt.Errorf("%w: %w", &GapError{Topic: found.name, Partition: s.Partition, Offset: s.From}, kerr.OffsetNotAvailable)
	}
	return fmt.Errorf("partition %d has offset %d, but the broker holds it back, as under a quota or behind an open transaction: %w",
		s.Partition, s.From, kerr.OffsetNotAvailable)
}
