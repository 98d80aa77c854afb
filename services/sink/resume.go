package sink

import (
	"context"
	"errors"
	"slices"

	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/store"
)

type sink struct {
	Config
	// table is the store's definition. Until it has one, the generation is 0 and decoder is nil.
	table      store.Table
	decoder    *feature.Decoder
	partitions []partition
	pending    []store.Write
}

type partition struct {
	store.Checkpoint
	saved store.Checkpoint
	// held is why the partition waits for the next full export, or nil.
	held error
}

// locate says where in the topic the store stands, and returns its definition if it has one.
func locate(ctx context.Context, cfg Config, extent kafka.Extent) (store.Table, []partition, error) {
	tables, err := cfg.Store.Tables(ctx)
	if err != nil {
		return store.Table{}, nil, err
	}
	t, defined := store.Find(tables, cfg.Name)
	saved, err := cfg.Store.Checkpoints(ctx, cfg.Name)
	if err != nil {
		return store.Table{}, nil, err
	}
	partitions := make([]partition, len(extent.End))
	for i := range partitions {
		c := store.Checkpoint{Partition: int32(i), TopicID: extent.ID}
		// A checkpoint beyond the end is from a log that has since lost records, so offsets have been used twice.
		if found := slices.IndexFunc(saved, func(s store.Checkpoint) bool {
			return s.Partition == c.Partition && s.TopicID == c.TopicID && s.Offset <= extent.End[i]
		}); found >= 0 && defined {
			c = saved[found]
		}
		p := partition{Checkpoint: c, saved: c}
		if c.Offset < extent.Start[i] {
			gap := &kafka.GapError{Topic: cfg.Kafka.Name(feature.Topic(cfg.Name)), Partition: c.Partition, Offset: c.Offset}
			p.Offset, p.held = extent.Start[i], needsRefill(cfg.Name, gap)
		}
		partitions[i] = p
	}
	return t, partitions, nil
}

func resume(ctx context.Context, cfg Config, extent kafka.Extent) (*sink, error) {
	t, partitions, err := locate(ctx, cfg, extent)
	if err != nil {
		return nil, err
	}
	s := &sink{Config: cfg, partitions: partitions}
	if t.Generation == 0 {
		return s, nil
	}
	err = s.define(ctx, t, false) // changes nothing, but finds out whether the table is still there
	if remedy := s.refusal(err); remedy != nil {
		for i := range s.partitions {
			s.partitions[i].held = remedy
		}
		return s, nil
	}
	return s, err
}

func (s *sink) holding() bool {
	return slices.ContainsFunc(s.partitions, func(p partition) bool { return p.held != nil })
}

// stuck returns the reason of a held partition that has nothing more to read.
func (s *sink) stuck(ctx context.Context, reader *kafka.Reader) error {
	if !s.holding() {
		return nil
	}
	extent, err := s.Kafka.Extent(ctx, feature.Topic(s.Name))
	if err != nil {
		return err
	}
	if len(extent.End) != len(s.partitions) {
		return errRepartitioned
	}
	for i, p := range s.partitions {
		if p.held != nil && reader.Next(p.Partition) >= extent.End[i] {
			return p.held
		}
	}
	return nil
}

var errRepartitioned = errors.New("its topic's partitions have changed; the next run reads them all")
