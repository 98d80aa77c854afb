package derive

import (
	"context"
	"fmt"
	"time"

	"example.com/sluice/internal/model"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// estimate asks a metered warehouse how many bytes a build would read. It returns nil if the warehouse
// is not metered, or does not yet have an input with the columns that the model reads.
func (p *plan) estimate(ctx context.Context, cfg Config, catalog *warehouse.Catalog) (*int64, error) {
	metered, ok := cfg.Warehouse.(warehouse.Metered)
	if !ok {
		return nil, nil
	}
	for _, ref := range p.Query.Refs {
		have := catalog.Tables[ref.Name].Schema
		for _, c := range ref.Schema {
			if i := have.Index(c.Name); !isExternal(cfg.Graph, ref.Name) && (i < 0 || !have[i].Type.Equal(c.Type)) {
				return nil, nil
			}
		}
	}
	q := p.result(cfg.now())
	if p.keepsWindows() { // one window as long as all of them
		q = p.Query.With(map[string]table.Value{
			model.WindowStart: table.Instant(latest(p.calendar.opening(), time.Unix(0, 0))), model.WindowEnd: table.Instant(cfg.now()),
		})
	}
	bytes, err := metered.Estimate(ctx, q)
	if err != nil {
		return nil, fmt.Errorf("estimate what %s would read: %w", p.name, err)
	}
	return &bytes, nil
}
