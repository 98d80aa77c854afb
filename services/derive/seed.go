package derive

import (
	"context"
	"errors"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/warehouse"
)

// commitSeed has the commit's last write read the seed's rows from a stage, since they may be too many for a query's text.
func (s *step) commitSeed(ctx context.Context, c warehouse.Commit, next progress) error {
	seed := s.Spec.Seed
	stage, err := s.cfg.Warehouse.Stage(ctx, s.name, seed.Schema)
	if err != nil {
		return err
	}
	if err = stage.Append(ctx, seed.Rows); err == nil {
		c.Writes[len(c.Writes)-1].Rows = sql.Select(stage.Name(), seed.Schema)
		err = s.commit(ctx, c, next)
	}
	return errors.Join(err, stage.Discard(ctx))
}
