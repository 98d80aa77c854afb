package table

import (
	"errors"
	"regexp"
	"strings"
)

// The patterns bound every count, so that only the sum of microseconds can overflow.
var (
	canonicalInterval = regexp.MustCompile(`^([+-]?)(\d{1,10})-(\d\d?) ([+-]?\d{1,12}) ([+-]?)(\d{1,10}):([0-5]?\d):([0-5]?\d)(?:\.(\d+))?$`)
	isoInterval       = regexp.MustCompile(`^P(?:(-?\d{1,10})Y)?(?:(-?\d{1,12})M)?(?:(-?\d{1,10})W)?(?:(-?\d{1,12})D)?` +
		`(?:T(?:(-?\d{1,10})H)?(?:(-?\d{1,11})M)?(?:(-?)(\d{1,12})(?:[.,](\d+))?S)?)?$`)
)

func parseInterval(text string) (Value, error) {
	if m := canonicalInterval.FindStringSubmatch(text); m != nil {
		seconds := atoi(m[6])*3600 + atoi(m[7])*60 + atoi(m[8])
		return intervalOf(signOf(m[1])*(atoi(m[2])*12+atoi(m[3])), atoi(m[4]), signOf(m[5])*seconds, signOf(m[5]), m[9])
	}
	if m := isoInterval.FindStringSubmatch(strings.ToUpper(text)); m != nil && strings.ContainsAny(text, "0123456789") {
		seconds := atoi(m[5])*3600 + atoi(m[6])*60 + signOf(m[7])*atoi(m[8])
		return intervalOf(atoi(m[1])*12+atoi(m[2]), atoi(m[3])*7+atoi(m[4]), seconds, signOf(m[7]), m[9])
	}
	return Null, errors.New("write it as Y-M D H:M:S, or as in P1Y2M3DT4H")
}

func intervalOf(months, days, seconds, fractionSign int64, fraction string) (Value, error) {
	const maxSeconds = (1<<63-1)/1_000_000 - 1
	micros, finer := fractionMicros(fraction)
	if finer {
		return Null, errors.New("it has digits below a microsecond")
	}
	if seconds > maxSeconds || seconds < -maxSeconds {
		return Null, errOutOfRange
	}
	return Interval(months, days, seconds*1e6+fractionSign*micros), nil
}
