package console

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/table"
)

const maxPlottedRuns = 100

// ReadCosts returns the figures of a model's newest runs, oldest first.
func ReadCosts(ctx context.Context, read Reader, model string) ([]RunCost, error) {
	rows, err := read(ctx, fmt.Sprintf(`SELECT run_id, status, mode, started_at, finished_at,
		rows_read, bytes_billed, IF(window_end IS NULL, NULL, tick), inputs
		FROM meta.runs WHERE model = %s ORDER BY finished_at DESC LIMIT %d`, text(model), maxPlottedRuns))
	costs := make([]RunCost, len(rows))
	for i, row := range rows {
		costs[i] = runCost(row)
	}
	slices.Reverse(costs)
	return costs, err
}

func runCost(row table.Row) RunCost {
	finished := row[4].Time()
	cost := RunCost{
		ID:       row[0].Text(),
		Failed:   row[1].Text() == "failed",
		Mode:     row[2].Text(),
		Finished: finished,
		Seconds:  finished.Sub(row[3].Time()).Seconds(),
		RowsRead: optional(row[5]),
		Billed:   optional(row[6]),
	}
	if newest := newestData(row[7], row[8]); !cost.Failed && !newest.IsZero() {
		cost.Freshness = new(max(finished.Sub(newest), 0).Seconds())
	}
	return cost
}

// newestData is the end of the last closed window, or else the time of the inputs' last change, which a version is.
func newestData(tick, inputs table.Value) time.Time {
	if !tick.IsNull() {
		return tick.Time()
	}
	var version int64
	for _, input := range inputs.Items() {
		version = max(version, input.Items()[1].Int64())
	}
	if version == 0 {
		return time.Time{}
	}
	return time.UnixMicro(version)
}

func optional(v table.Value) *int64 {
	if v.IsNull() {
		return nil
	}
	return new(v.Int64())
}
