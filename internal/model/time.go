package model

import (
	"time"

	"example.com/sluice/internal/table"
)

// ParseTime reads a date or a time, which is in zone unless it has an offset of its own. The result is in UTC.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	if local, err := table.Parse(table.Of(table.KindDatetime), text); err == nil {
		t := local.Time()
		return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), zone).UTC(), nil
	}
	instant, err := table.Parse(table.Of(table.KindTimestamp), text)
	if err != nil {
		return time.Time{}, err
	}
	return instant.Time().UTC(), nil
}
