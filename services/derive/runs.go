package derive

import (
	"context"
	"fmt"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

const maxRuns = 100_000

// Runs returns the newest rows of meta.runs, which it reads by a query's text. A model goes by its table's name.
func Runs(ctx context.Context, read func(context.Context, string) ([]table.Row, error), request control.RunsRequest) ([]control.RunRecord, error) {
	if request.Limit < 1 || request.Limit > maxRuns {
		return nil, fmt.Errorf("the limit must be from 1 to %d; query meta.runs for more", maxRuns)
	}
	where := sql.HasWords("model", request.Search)
	if request.Model != "" {
		where += " AND model = " + sql.Literal(table.Of(table.KindString), table.String(request.Model))
	}
	if request.Failed {
		where += " AND status = 'failed'"
	}
	rows, err := read(ctx, fmt.Sprintf(`SELECT run_id, model, status, mode, reason, window_start, window_end, started_at, finished_at,
		inputs, version, rows_added, rows_removed, bytes_processed, error, method, rows_read
		FROM meta.runs WHERE %s ORDER BY finished_at DESC LIMIT %d`, where, request.Limit))
	records := make([]control.RunRecord, len(rows))
	for i, row := range rows {
		records[i] = runRecord(row)
	}
	return records, err
}

func runRecord(row table.Row) control.RunRecord {
	instant := func(v table.Value) time.Time {
		if v.IsNull() {
			return time.Time{}
		}
		return v.Time()
	}
	r := control.RunRecord{
		ID: row[0].Text(), Model: row[1].Text(), Status: row[2].Text(), Mode: row[3].Text(), Reason: row[4].Text(),
		WindowStart: instant(row[5]), WindowEnd: instant(row[6]), Started: instant(row[7]), Finished: instant(row[8]),
		Inputs:  []control.InputVersion{},
		Version: row[10].Int64(), Added: row[11].Int64(), Removed: row[12].Int64(), Bytes: row[13].Int64(), Error: row[14].Text(),
		Method: row[15].Text(), RowsRead: row[16].Int64(),
	}
	for _, input := range row[9].Items() {
		r.Inputs = append(r.Inputs, control.InputVersion{Name: input.Items()[0].Text(), Version: input.Items()[1].Int64()})
	}
	return r
}
