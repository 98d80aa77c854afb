package sink

import (
	"context"
	"slices"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/store"
)

const (
	// batchRows bounds the decoded rows in memory, and one call of Store.Apply.
	batchRows = 5000
	// fillRows is how many rows of a full export are written between two looks at its rate.
	fillRows = 500
)

// batch holds each entity's newest write alone. The store makes a batch's writes in any order,
// and a direct export sends an entity's older states after its newest.
type batch struct {
	writes []store.Write
	places map[string]int
	// filling says that some writes are of a full export.
	filling  bool
	confirms []confirmation
}

type confirmation struct {
	*partition
	feature.Confirm
}

func (b *batch) add(framedKey []byte, w store.Write, filling bool) {
	_, key, _ := avro.Unframe(framedKey) // the schema's id differs between generations
	if b.places == nil {
		b.places = map[string]int{}
	}
	b.filling = b.filling || filling
	switch i, repeated := b.places[string(key)]; {
	case !repeated:
		b.places[string(key)], b.writes = len(b.writes), append(b.writes, w)
	case w.Stamp > b.writes[i].Stamp || w.Stamp == b.writes[i].Stamp && w.Delete:
		b.writes[i] = w
	}
}

func (s *sink) flush(ctx context.Context) error {
	b, step := s.pending, batchRows
	if s.pending = (batch{}); b.filling {
		step = fillRows
	}
	for writes := range slices.Chunk(b.writes, step) {
		if b.filling {
			if err := s.fillRate.WaitN(s.stop, len(writes)); err != nil {
				return err
			}
		}
		if err := s.Store.Apply(ctx, s.table, writes); err != nil {
			return err
		}
		s.metrics.written.Add(float64(len(writes)))
		if err := s.history.log(ctx, writes); err != nil {
			return err
		}
	}
	for _, c := range b.confirms {
		if err := s.confirm(ctx, c.partition, c.Confirm); err != nil {
			return err
		}
	}
	return nil
}
