package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

// batchRows bounds the decoded rows in memory, and one call of Store.Apply.
const batchRows = 5000

// apply takes in what a poll returned, sweeps if that completes a full export, and checkpoints.
func (s *sink) apply(ctx context.Context, records []*kgo.Record, reader *kafka.Reader) error {
	for _, r := range records {
		if err := s.take(ctx, &s.partitions[r.Partition], r); err != nil {
			return err
		}
	}
	if err := s.flush(ctx); err != nil {
		return err
	}
	if err := s.sweep(ctx); err != nil {
		return err
	}
	var moved []store.Checkpoint
	for i := range s.partitions {
		p := &s.partitions[i]
		if p.Offset = reader.Next(p.Partition); p.held == nil && p.Checkpoint != p.saved {
			moved, p.saved = append(moved, p.Checkpoint), p.Checkpoint
		}
	}
	if len(moved) == 0 {
		return nil
	}
	return s.Store.SaveCheckpoints(ctx, s.Name, moved)
}

func (s *sink) take(ctx context.Context, p *partition, r *kgo.Record) error {
	h, err := feature.ParseHeader(r.Headers)
	switch {
	case errors.Is(err, feature.ErrNewerFormat):
		return at(r, err)
	case err != nil:
		s.hold(p, r, err)
	case h.Stamp < s.table.Generation:
		// Void: a later full export stands for it. A sweep cannot have left a tombstone for a row that it never saw.
		if !slices.ContainsFunc(s.partitions, func(p partition) bool { return p.Begun == s.table.Generation }) {
			s.hold(p, r, fmt.Errorf("it is older than the store's last full export, made at %s, which this topic lacks. "+
				"If that time is yet to come, check the clocks", table.Timestamp(s.table.Generation)))
		}
	case h.Begin != nil:
		return s.begin(ctx, p, *h.Begin)
	case p.held != nil:
	case s.decoder == nil || p.Begun != s.table.Generation:
		s.hold(p, r, errors.New("the full export that it builds on is missing"))
	case h.End:
		p.Ended = h.Stamp
	case h.Confirm != nil:
		p.Confirmed, p.TTL = max(p.Confirmed, h.Confirm.At), h.Confirm.TTL
	default:
		w, err := s.decoder.Decode(ctx, r, h.Stamp)
		if errors.Is(err, avro.ErrUndecodable) {
			s.hold(p, r, err)
			return nil
		}
		if err != nil {
			return at(r, err)
		}
		if s.pending = append(s.pending, w); len(s.pending) == batchRows {
			return s.flush(ctx)
		}
	}
	return nil
}

func (s *sink) hold(p *partition, r *kgo.Record, cause error) {
	if p.held == nil {
		p.held = needsRefill(s.Name, at(r, cause))
	}
}

func at(r *kgo.Record, err error) error {
	return fmt.Errorf("the record at offset %d of partition %d of topic %s: %w", r.Offset, r.Partition, r.Topic, err)
}

func (s *sink) flush(ctx context.Context) error {
	if len(s.pending) == 0 {
		return nil
	}
	err := s.Store.Apply(ctx, s.table, s.pending)
	s.pending = slices.Delete(s.pending, 0, len(s.pending))
	return err
}
