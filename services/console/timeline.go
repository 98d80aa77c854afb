package console

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// A timeline's size is bounded, however many models and runs there are.
const (
	maxLanes   = 40
	maxBars    = 150
	maxWindows = 60
	maxSeconds = 366 * 24 * 60 * 60
)

// sums are the columns of a bar after its start and end. The last error is the greatest once 16 digits of its time come first.
const sums = `COUNT(*) AS runs, COUNTIF(status = 'failed') AS failed, SUM(rows_added) AS added, SUM(rows_removed) AS removed,
	SUBSTR(MAX(IF(status = 'failed', CONCAT(CAST(UNIX_MICROS(finished_at) AS STRING), error), NULL)), 17) AS last_error,
	MAX(IF(status = 'failed', finished_at, NULL)) AS last_failed, MAX(finished_at) AS last_ended`

// Reader runs a GoogleSQL query.
type Reader func(ctx context.Context, query string) ([]table.Row, error)

// ReadTimeline sums up meta.runs. Models whose runs failed are the first to get lanes.
func ReadTimeline(ctx context.Context, read Reader, request TimelineRequest, now time.Time) (Timeline, error) {
	if request.Seconds < 1 || request.Seconds > maxSeconds {
		return Timeline{}, fmt.Errorf("a timeline covers from 1 to %d seconds; query meta.runs for more", maxSeconds)
	}
	since := now.Add(-time.Duration(request.Seconds) * time.Second)
	recent := "finished_at >= " + sql.Literal(table.Of(table.KindTimestamp), table.Instant(since))
	matches := sql.HasWords("model", request.Match)
	if request.Exact {
		matches = "model = " + text(request.Match)
	}
	timeline := Timeline{From: now, To: now, Runs: []Lane{}}
	models, err := read(ctx, fmt.Sprintf(`SELECT model, MIN(started_at), COUNT(*) OVER () FROM meta.runs WHERE %s AND %s
		GROUP BY model ORDER BY COUNTIF(status = 'failed') = 0, model LIMIT %d`, recent, matches, maxLanes))
	if err != nil {
		return timeline, err
	}
	var chosen []string
	for _, row := range models {
		if chosen, timeline.Models = append(chosen, text(row[0].Text())), row[2].Int64(); row[1].Time().Before(timeline.From) {
			timeline.From = row[1].Time()
		}
	}
	if len(chosen) > 0 {
		step := int64(1) // in milliseconds; by doubling, the bars stay the same from one refresh to the next
		for step*maxBars < now.Sub(timeline.From).Milliseconds() {
			step *= 2
		}
		timeline.Runs, err = lanes(ctx, read, fmt.Sprintf(`SELECT model, MIN(started_at) AS began, MAX(finished_at), %s
			FROM meta.runs WHERE %s AND model IN (%s) GROUP BY model, DIV(UNIX_MILLIS(finished_at), %d) ORDER BY model, began`,
			sums, recent, strings.Join(chosen, ", "), step))
		if err != nil {
			return timeline, err
		}
	}
	// Windows are not bound by the request's time, since a daily one seldom ran in the last hour.
	timeline.Windows, err = lanes(ctx, read, fmt.Sprintf(`WITH windows AS (
			SELECT model, window_start, window_end, %s FROM meta.runs WHERE window_start IS NOT NULL AND %s GROUP BY model, window_start, window_end
		), chosen AS (
			SELECT model FROM windows GROUP BY model ORDER BY IF(MAX(last_failed) = MAX(last_ended), 0, 1), model LIMIT %d
		)
		SELECT * FROM windows WHERE model IN (SELECT model FROM chosen)
		QUALIFY ROW_NUMBER() OVER (PARTITION BY model ORDER BY window_end DESC) <= %d
		ORDER BY model, window_end, window_start DESC`, sums, matches, maxLanes, maxWindows))
	for _, lane := range timeline.Windows {
		mend(lane.Bars)
	}
	return timeline, err
}

// mend marks the failed windows that a later run got through. One run may take several windows, and its retry fewer or more.
func mend(bars []Bar) {
	for i, failed := range bars {
		bars[i].Mended = failed.Failed > 0 && (failed.Mended || slices.ContainsFunc(bars, func(b Bar) bool {
			return (b.Failed == 0 || b.Mended) && b.LastRun.After(failed.LastRun) && b.Start.Before(failed.End) && !b.End.Before(failed.End)
		}))
	}
}

func text(s string) string { return sql.Literal(table.Of(table.KindString), table.String(s)) }

// lanes reads rows of a model, a start, an end and the sums, in the order of their models.
func lanes(ctx context.Context, read Reader, query string) ([]Lane, error) {
	rows, err := read(ctx, query)
	all := []Lane{}
	for _, row := range rows {
		if len(all) == 0 || all[len(all)-1].Model != row[0].Text() {
			all = append(all, Lane{Model: row[0].Text()})
		}
		bar := Bar{
			Start: row[1].Time(), End: row[2].Time(), LastRun: row[9].Time(),
			Runs: row[3].Int64(), Failed: row[4].Int64(), Added: row[5].Int64(), Removed: row[6].Int64(),
		}
		if bar.Failed > 0 {
			bar.Error, bar.Mended = row[7].Text(), row[8].Time().Before(bar.LastRun)
		}
		lane := &all[len(all)-1]
		lane.Bars = append(lane.Bars, bar)
	}
	return all, err
}
