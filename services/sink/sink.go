// Package sink applies an export's topic to the serving store. It checkpoints in that store, after the
// writes, and writes are stamped: so a crash, a replay or a second sink repeats work and changes nothing.
//
// A partition that cannot be followed, because records are gone or the store refuses a definition, is
// held. The sink reads on without applying or checkpointing it, since a later full export makes all
// before it needless, and stops with the remedy if the partition ends first.
package sink

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/store"
)

// Store is the part of store.Features that a sink needs.
type Store interface {
	Define(ctx context.Context, t store.Table, replace bool) (store.Table, error)
	Tables(ctx context.Context) ([]store.Table, error)
	Apply(ctx context.Context, t store.Table, writes []store.Write) error
	Sweep(ctx context.Context, t store.Table) (int64, error)
	Checkpoints(ctx context.Context, export string) ([]store.Checkpoint, error)
	SaveCheckpoints(ctx context.Context, export string, checkpoints []store.Checkpoint) error
}

// Config is one export's sink and what it runs on.
type Config struct {
	// Name is the export's.
	Name string
	// Partitions is for a topic that does not exist yet. 0 is feature.DefaultPartitions.
	Partitions int32
	// UntilIdle makes Run return once it has applied all that the topic held when it started.
	UntilIdle bool

	Kafka    *kafka.Cluster
	Registry avro.Registry
	Store    Store
	Logger   *slog.Logger
}

// Run applies the topic until ctx ends, then finishes its batch and returns nil. After an error, run it again.
func Run(ctx context.Context, cfg Config) error {
	cfg.Logger = cfg.Logger.With("export", cfg.Name)
	if err := run(ctx, cfg); err != nil && ctx.Err() == nil {
		return fmt.Errorf("sink %s: %w", cfg.Name, err)
	}
	return nil
}

func run(ctx context.Context, cfg Config) error {
	extent, err := feature.EnsureTopic(ctx, cfg.Kafka, cfg.Name, cfg.Partitions)
	if err != nil {
		return err
	}
	s, err := resume(ctx, cfg, extent)
	if err != nil {
		return err
	}
	from := map[int32]int64{}
	for _, p := range s.partitions {
		from[p.Partition] = p.Offset
	}
	reader, err := cfg.Kafka.Read(feature.Topic(cfg.Name), extent.ID, from)
	if err != nil {
		return err
	}
	defer reader.Close()
	work, stop := drain.Context(ctx)
	defer stop()
	for ctx.Err() == nil {
		if err := s.stuck(ctx, reader); err != nil {
			return err
		}
		if cfg.UntilIdle && reader.Reached(extent.End) && !s.holding() {
			return nil
		}
		records, err := reader.Poll(ctx)
		if gap, ok := errors.AsType[*kafka.GapError](err); ok && !gap.Recreated {
			return needsRefill(cfg.Name, gap)
		}
		if err != nil {
			return err
		}
		if err := s.apply(work, records, reader); err != nil {
			return err
		}
	}
	return nil
}

func needsRefill(export string, cause error) error {
	return fmt.Errorf("%w; run `%s` to export the whole table again", cause, feature.RefillCommand(export))
}
