package builtin

import (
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
	// intervalSyntax is Y-M D H:M:S.F, of which parseInterval allows some parts to be left out.
	intervalSyntax = regexp.MustCompile(`^(?:([+-]?)(\d{1,6})-(\d{1,7})(?: |$))?(?:([+-]?\d{1,8})(?: |$))?(?:([+-]?)(\d{1,9})(?::(\d{1,10})(?::(\d{1,12})(?:\.(\d{1,6}))?)?)?)?$`)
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
	v, err := table.Null, error(nil)
	if m := intervalSyntax.FindStringSubmatch(text); m != nil && m[2]+m[7] != "" && (m[2] == "" || m[4] != "" || m[6] == "") && (m[2]+m[4]+m[8] != "") {
		seconds := number(m[6])*3600 + number(m[7])*60 + number(m[8])
		months, rest := number(m[1]+"1")*(number(m[2])*12+number(m[3])), number(m[5]+"1")*(seconds*second+number((m[9] + "000000")[:6]))
		v = table.Interval(int64(months), int64(number(m[4])), int64(rest))
	} else if strings.HasPrefix(text, "P") {
		v, err = table.Parse(table.Of(table.KindInterval), text)
	}
	if err != nil || v.IsNull() {
		return table.Null, false
	}
	v, err = Interval(v.Interval())
	return v, err == nil
}
