package model

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	day = 24 * time.Hour
	// maxSpan is far enough below the range of time.Duration that sums of spans cannot overflow.
	maxSpan = 100 * 366 * day
)

// Span is a length of time. Days are calendar days, which have 23 or 25 hours when the clocks change.
type Span struct {
	Days  int
	Fixed time.Duration
}

var (
	spanPart  = regexp.MustCompile(`^(\d+(?:\.\d+)?) *([a-z]+) *`)
	spanUnits = map[string]time.Duration{
		"ms": time.Millisecond,
		"s":  time.Second, "sec": time.Second, "second": time.Second, "seconds": time.Second,
		"m": time.Minute, "min": time.Minute, "minute": time.Minute, "minutes": time.Minute,
		"h": time.Hour, "hour": time.Hour, "hours": time.Hour,
		"d": day, "day": day, "days": day,
		"w": 7 * day, "week": 7 * day, "weeks": 7 * day,
	}
	// A capital M may as well mean months as minutes.
	capitalM = regexp.MustCompile(`\d *M($|[^A-Za-z])`)
)

// ParseSpan reads a duration such as 90s, 1h30m, 7d or 2w.
func ParseSpan(text string) (Span, error) {
	rest := strings.ToLower(strings.TrimSpace(text))
	if rest == "0" {
		return Span{}, nil
	}
	if capitalM.MatchString(text) {
		return Span{}, fmt.Errorf("%q could mean minutes or months; write m for minutes, or a number of days", text)
	}
	var span Span
	for first := true; first || rest != ""; first = false {
		part := spanPart.FindStringSubmatch(rest)
		if part == nil || spanUnits[part[2]] == 0 {
			return Span{}, fmt.Errorf("%q is not a duration; write a number and a unit (ms, s, m, h, d or w), such as 90s, 1h30m or 7d", text)
		}
		rest = rest[len(part[0]):]
		unit := spanUnits[part[2]]
		count, err := strconv.ParseFloat(part[1], 64)
		switch {
		case err != nil || count*float64(unit) > float64(maxSpan-span.Duration()):
			return Span{}, fmt.Errorf("%q is longer than 100 years", text)
		case unit < day:
			span.Fixed += time.Duration(count * float64(unit)).Round(time.Microsecond)
		case count != float64(int(count)):
			return Span{}, fmt.Errorf("%q has a fraction of a calendar day; write it in hours", text)
		default:
			span.Days += int(count) * int(unit/day)
		}
	}
	return span, nil
}

// IsZero reports whether the span has no length.
func (s Span) IsZero() bool { return s == Span{} }

// Duration returns the span's length when every day has 24 hours.
func (s Span) Duration() time.Duration { return time.Duration(s.Days)*day + s.Fixed }

// Before returns the time that lies the span before t, by the calendar of zone, in UTC.
func (s Span) Before(t time.Time, zone *time.Location) time.Time {
	if s.Days != 0 { // AddDate would move a time in the hour that the clocks repeat
		t = t.In(zone).AddDate(0, 0, -s.Days)
	}
	return t.Add(-s.Fixed).UTC()
}

// String spells the span in one way for each value, which ParseSpan reads.
func (s Span) String() string {
	var text strings.Builder
	if s.Days != 0 {
		fmt.Fprintf(&text, "%dd", s.Days)
	}
	if hours := s.Fixed / time.Hour; hours != 0 {
		fmt.Fprintf(&text, "%dh", hours)
	}
	if minutes := s.Fixed % time.Hour / time.Minute; minutes != 0 {
		fmt.Fprintf(&text, "%dm", minutes)
	}
	if seconds := s.Fixed % time.Minute; seconds != 0 || s.IsZero() {
		text.WriteString(strconv.FormatFloat(float64(seconds.Microseconds())/1e6, 'f', -1, 64) + "s")
	}
	return text.String()
}
