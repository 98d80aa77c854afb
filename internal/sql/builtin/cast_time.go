package builtin

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/sluice/internal/table"
)

const clockSyntax = `(\d\d?):(\d\d?):(\d\d?)(?:\.(\d{1,6}))?`

var (
	timeSyntax   = regexp.MustCompile(`^` + clockSyntax + `$`)
	momentSyntax = regexp.MustCompile(`^(\d{4,5})-(\d\d?)-(\d\d?)(?:[ Tt]` + clockSyntax + `)?( ?[+-][\d:]+| ?[Zz]| [A-Za-z]\S*)?$`)
	// intervalSyntax allows any of the three parts, Y-M, D and H:M:S, to be left out.
	intervalSyntax = regexp.MustCompile(`^([+-]?\d+-\d+)? ?([+-]?\d+)??(?:(?:^| )([+-]?\d+)(?::(\d+))(:[\d.]+)?)?$`)
)

// number reads digits that a pattern has matched. No digits are 0.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// parseMoment reads a DATE, TIME, DATETIME or TIMESTAMP in its canonical form.
func parseMoment(text string, kind table.Kind, zone *time.Location) (table.Value, bool) {
	if kind == table.KindTime {
		if !timeSyntax.MatchString(text) {
			return table.Null, false
		}
		text = "1970-01-01 " + text
	}
	m := momentSyntax.FindStringSubmatch(text)
	if m == nil || kind == table.KindDate && m[4] != "" || kind != table.KindTimestamp && m[8] != "" {
		return table.Null, false
	}
	n, ok := civil(number(m[1]), number(m[2]), number(m[3]), number(m[4]), number(m[5]), number(m[6]), number((m[7] + "000000")[:6]))
	var err error
	if name := strings.TrimSpace(m[8]); strings.EqualFold(name, "Z") {
		zone = time.UTC
	} else if name != "" {
		zone, err = loadZone(name)
	}
	if !ok || err != nil {
		return table.Null, false
	}
	v, err := moment(kind, fromCivil(n, zone))
	return v, err == nil
}

// civil returns a civil time, if there is such a one. A leap second is the start of the next minute.
func civil(year, month, dayOfMonth, hours, minutes, seconds, fraction int) (int64, bool) {
	if seconds == 60 {
		fraction = 0
	}
	valid := year >= 0 && year <= 10000 && month >= 1 && month <= 12 && dayOfMonth >= 1 && dayOfMonth <= daysIn(year, time.Month(month)) &&
		hours >= 0 && hours < 24 && minutes >= 0 && minutes < 60 && seconds >= 0 && seconds <= 60
	return time.Date(year, time.Month(month), dayOfMonth, hours, minutes, seconds, fraction*1000, time.UTC).UnixMicro(), valid
}

func parseInterval(text string) (table.Value, bool) {
	if m := intervalSyntax.FindStringSubmatch(text); m != nil && m[1]+m[3] != "" {
		text = cmp.Or(m[1], "0-0") + " " + cmp.Or(m[2], "0") + " " + cmp.Or(m[3], "0") + ":" + cmp.Or(m[4], "0") + cmp.Or(m[5], ":0")
	}
	v, err := table.Parse(table.Of(table.KindInterval), text)
	if err != nil || v.IsNull() {
		return table.Null, false
	}
	v, err = Interval(v.Interval())
	return v, err == nil
}
