package sink

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/store"
)

// begin starts a generation, no older than the store's, in one partition. It ends any hold there.
func (s *sink) begin(ctx context.Context, p *partition, b feature.Begin) error {
	if b.Partitions > len(s.partitions) {
		return errRepartitioned
	}
	if b.Table.Generation > s.table.Generation {
		if err := s.flush(ctx); err != nil {
			return err
		}
		b.Table.Name = s.Name // whatever a record says, a sink writes only its own table
		if err := s.define(ctx, b.Table, b.Replace); err != nil {
			if p.held = s.refusal(err); p.held == nil {
				return err
			}
			return nil
		}
	}
	p.Begun, p.held = b.Table.Generation, nil
	return nil
}

// define adopts the definition that the store has once it has been offered t.
func (s *sink) define(ctx context.Context, t store.Table, replace bool) error {
	defined, err := s.Store.Define(ctx, t, replace)
	if err != nil {
		return err
	}
	decoder, err := feature.NewDecoder(s.Registry, defined)
	if err != nil {
		return err
	}
	s.table, s.decoder = defined, decoder
	return nil
}

// refusal adds the remedy to an error of Define that a retry would not cure, and returns nil for any other.
func (s *sink) refusal(err error) error {
	switch {
	case errors.Is(err, store.ErrIncompatible):
		return fmt.Errorf("%w; undo the change, give the export another name, or run `%s --replace` to drop the table and fill it again",
			err, feature.RefillCommand(s.Name))
	case errors.Is(err, store.ErrForeign):
		return fmt.Errorf("%w; give the export another name", err)
	case errors.Is(err, store.ErrLost):
		return needsRefill(s.Name, err)
	default:
		return nil
	}
}

// sweep deletes what a full export did not mention, once all its rows are in the store. So readers never
// miss an entity that exists.
func (s *sink) sweep(ctx context.Context) error {
	generation := s.table.Generation
	unfinished := func(p partition) bool { return p.held != nil || p.Ended != generation }
	unswept := func(p partition) bool { return p.Swept != generation }
	if slices.ContainsFunc(s.partitions, unfinished) || !slices.ContainsFunc(s.partitions, unswept) {
		return nil
	}
	removed, err := s.Store.Sweep(ctx, s.table)
	if err != nil {
		return err
	}
	s.Logger.Info("the store has the whole table", "removed", removed)
	for i := range s.partitions {
		s.partitions[i].Swept = generation
	}
	return nil
}
