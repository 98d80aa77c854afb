package builtin

import (
	"errors"

	"example.com/sluice/internal/table"
)

// Each part of an INTERVAL spans at most 10,000 years.
const (
	maxMonths = 10_000 * 12
	maxDays   = 10_000 * 366
	maxMicros = maxDays * day
)

var errIntervalOverflow = errors.New("interval overflow")

var intervalFunctions = family{
	"$interval": strict(func(_ *Signature, a args) (table.Value, error) { return intervalOf(a[0].Int64(), a[1].Text()) }),
	"make_interval": strict(func(_ *Signature, a args) (table.Value, error) {
		sum := table.Interval(0, 0, 0)
		for i, part := range []string{"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"}[:len(a)] {
			v, err := intervalOf(a[i].Int64(), part)
			if err == nil {
				sum, err = shift(sum, v, 1)
			}
			if err != nil {
				return table.Null, err
			}
		}
		return sum, nil
	}),
	"justify_hours": justify(func(months, days, micros int64) (int64, int64, int64) {
		micros += days * day
		return months, micros / day, micros % day
	}),
	"justify_days": justify(func(months, days, micros int64) (int64, int64, int64) {
		days += months * 30
		return days / 30, days % 30, micros
	}),
	"justify_interval": justify(func(months, days, micros int64) (int64, int64, int64) {
		micros += (months*30 + days) * day
		return micros / (30 * day), micros / day % 30, micros % day
	}),
}

// Interval returns an INTERVAL, unless a part is out of range.
func Interval(months, days, micros int64) (table.Value, error) {
	if months > maxMonths || months < -maxMonths || days > maxDays || days < -maxDays || micros > maxMicros || micros < -maxMicros {
		return table.Null, errIntervalOverflow
	}
	return table.Interval(months, days, micros), nil
}

func justify(carry func(months, days, micros int64) (int64, int64, int64)) definition {
	return strict(func(_ *Signature, a args) (table.Value, error) { return Interval(carry(a[0].Interval())) })
}

func intervalOf(count int64, part string) (table.Value, error) {
	switch part {
	case "WEEK":
		return multiplyInterval(table.Interval(0, 7, 0), count)
	case "DAY":
		return Interval(0, count, 0)
	default:
		return multiplyInterval(table.Interval(PartMonths[part], 0, PartMicros[part]), count)
	}
}

func multiplyInterval(v table.Value, factor int64) (table.Value, error) {
	months, days, micros := v.Interval()
	months, monthsFit := product(months, factor)
	days, daysFit := product(days, factor)
	micros, microsFit := product(micros, factor)
	if !monthsFit || !daysFit || !microsFit {
		return table.Null, errIntervalOverflow
	}
	return Interval(months, days, micros)
}

// divideInterval carries what is left of the months into days, and of the days into time.
func divideInterval(v table.Value, divisor int64) (table.Value, error) {
	months, days, micros := v.Interval()
	days += months % divisor * 30
	micros += days % divisor * day
	return Interval(months/divisor, days/divisor, micros/divisor)
}

// shift adds, or with a sign of -1 subtracts, an INTERVAL or a number of days.
func shift(v, by table.Value, sign int64) (table.Value, error) {
	if by.Kind() == table.KindInt64 {
		return addParts(v, sign*by.Int64(), "DAY")
	}
	months, days, rest := by.Interval()
	kind := v.Kind()
	switch {
	case kind == table.KindInterval:
		m, d, r := v.Interval()
		return Interval(m+sign*months, d+sign*days, r+sign*rest)
	case kind == table.KindTimestamp && months != 0:
		return fail("an interval with months or years cannot be added to a TIMESTAMP")
	case kind == table.KindDate:
		kind = table.KindDatetime
	}
	return moment(kind, addMonths(micros(v), sign*months)+sign*(days*day+rest))
}

func extractFromInterval(v table.Value, part string) int64 {
	months, days, micros := v.Interval()
	switch part {
	case "YEAR":
		return months / 12
	case "MONTH":
		return months % 12
	case "DAY":
		return days
	case "HOUR":
		return micros / hour
	case "MINUTE", "SECOND":
		return micros / PartMicros[part] % 60
	default:
		return micros % second / PartMicros[part]
	}
}
