package builtin

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"example.com/sluice/internal/table"
)

// timeReader reads a time by a format of % elements.
type timeReader struct {
	rest string
	kind table.Kind
	zone *time.Location
	// fields holds the numbers read so far, each under one verb of those that give it.
	fields map[byte]int
}

// readable gives, for each element that is a number, its field, its most digits and its range.
var readable = map[byte]struct {
	field               byte
	digits, least, most int
}{
	'Y': {'Y', 4, 0, 9999}, 'y': {'y', 2, 0, 99}, 'C': {'C', 2, 0, 99}, 'G': {'G', 4, 0, 9999}, 'g': {'g', 2, 0, 99}, 'Q': {'Q', 1, 1, 4},
	'm': {'m', 2, 1, 12}, 'd': {'d', 2, 1, 31}, 'e': {'d', 2, 1, 31}, 'j': {'j', 3, 1, 366},
	'U': {'U', 2, 0, 53}, 'W': {'W', 2, 0, 53}, 'V': {'V', 2, 1, 53}, 'u': {'w', 1, 1, 7}, 'w': {'w', 1, 0, 6},
	'H': {'H', 2, 0, 23}, 'k': {'H', 2, 0, 23}, 'I': {'I', 2, 1, 12}, 'l': {'I', 2, 1, 12}, 'M': {'M', 2, 0, 59}, 'S': {'S', 2, 0, 60},
}

// overrides lists the fields that a field makes void, since the last one in a format counts.
var overrides = map[byte]string{'Y': "yCGg", 'y': "YGg", 'm': "jUWVQ", 'd': "jUWV", 'H': "I", 'I': "H"}

func strptime(format, text string, kind table.Kind, zone *time.Location) (table.Value, error) {
	r := &timeReader{rest: strings.TrimLeft(text, asciiSpace), kind: kind, zone: zone, fields: map[byte]int{}}
	matched, err := r.read(format)
	if err != nil {
		return table.Null, err
	}
	n, valid := r.instant()
	if !matched || !valid || strings.Trim(r.rest, asciiSpace) != "" {
		return fail("%s is not a %s of the format %s", table.Quote(text), kind, table.Quote(format))
	}
	return moment(kind, n)
}

func (r *timeReader) read(format string) (matched bool, err error) {
	for matched = true; matched && err == nil && format != ""; {
		switch first := format[:1]; {
		case first == "%":
			var e timeElement
			e, format = cutElement(format[1:])
			matched, err = r.element(e)
		case strings.Contains(asciiSpace, first):
			format, r.rest = format[1:], strings.TrimLeft(r.rest, asciiSpace)
		default:
			r.rest, matched = strings.CutPrefix(r.rest, first)
			format = format[1:]
		}
	}
	return matched, err
}

var (
	leadingOffset = regexp.MustCompile(`^(?:[Zz]|[+-]\d\d?(?::?\d\d)?)`)
	leadingName   = regexp.MustCompile(`^\S+`)
	leadingEpoch  = regexp.MustCompile(`^-?\d{1,12}`)
)

func (r *timeReader) element(e timeElement) (matched bool, err error) {
	if !applies(e.verb, r.kind) {
		return false, fmt.Errorf("a %s has no %%%c", r.kind, e.verb)
	}
	if compound, ok := compounds[e.verb]; ok {
		return r.read(compound)
	}
	switch e.verb {
	case '%':
		r.rest, matched = strings.CutPrefix(r.rest, "%")
		return matched, nil
	case 'B', 'b', 'h':
		return r.name('m', 1, 12, func(i int) string { return time.Month(i).String() }), nil
	case 'A', 'a':
		return r.name('w', 0, 6, func(i int) string { return time.Weekday(i).String() }), nil
	case 'p', 'P':
		return r.name('p', 0, 1, func(i int) string { return "AP"[i:i+1] + "M" }), nil
	case 'z':
		offset := r.take(leadingOffset)
		r.zone, err = loadZone(strings.Replace(strings.ToUpper(offset), "Z", "UTC", 1))
		return err == nil, nil
	case 'Z':
		r.zone, err = loadZone(r.take(leadingName))
		return err == nil, err
	case 's':
		digits := r.take(leadingEpoch)
		r.fields['s'] = number(digits)
		return digits != "", nil
	case 'f':
		return r.fraction(), nil
	}
	return r.number(e)
}

func (r *timeReader) take(pattern *regexp.Regexp) string {
	taken := pattern.FindString(r.rest)
	r.rest = r.rest[len(taken):]
	return taken
}

func (r *timeReader) digits(most int) string {
	head := r.rest[:min(most, len(r.rest))]
	head = head[:len(head)-len(strings.TrimLeft(head, "0123456789"))]
	r.rest = r.rest[len(head):]
	return head
}

func (r *timeReader) fraction() bool {
	digits := r.digits(len(r.rest))
	r.fields['f'] = number((digits + "000000")[:6])
	return digits != ""
}

func (r *timeReader) set(field byte, n int) {
	for _, void := range []byte(overrides[field]) {
		delete(r.fields, void)
	}
	r.fields[field] = n
}

func (r *timeReader) number(e timeElement) (bool, error) {
	spec, ok := readable[e.verb]
	if !ok {
		return false, fmt.Errorf("%s is not an element of a format", table.Quote("%"+e.modifier+string(rune(e.verb))))
	}
	if strings.IndexByte("ekl", e.verb) >= 0 {
		r.rest = strings.TrimPrefix(r.rest, " ")
	}
	digits := r.digits(spec.digits)
	n := number(digits)
	r.set(spec.field, n)
	matched := digits != "" && n >= spec.least && n <= spec.most && (e.modifier != "E4" || e.verb != 'Y' || len(digits) == 4)
	if after, ok := strings.CutPrefix(r.rest, "."); ok && e.verb == 'S' && len(e.modifier) > 1 && e.modifier != "E0" {
		r.rest = after
		matched = r.fraction() && matched
	}
	return matched, nil
}

// name reads a word, or its first three letters, in any letter case.
func (r *timeReader) name(field byte, first, last int, word func(int) string) bool {
	for i := first; i <= last; i++ {
		for _, form := range []string{word(i), word(i)[:min(3, len(word(i)))]} {
			if len(r.rest) >= len(form) && strings.EqualFold(r.rest[:len(form)], form) {
				r.rest = r.rest[len(form):]
				r.set(field, i)
				return true
			}
		}
	}
	return false
}

func (r *timeReader) field(verb byte, otherwise int) int {
	if n, ok := r.fields[verb]; ok {
		return n
	}
	return otherwise
}

// year combines a year of four digits with one of two, where 69 is the earliest.
func (r *timeReader) year(long, short byte, otherwise int) int {
	if n, ok := r.fields[short]; ok {
		return r.field('C', 20-min(n/69, 1))*100 + n
	}
	return r.field(long, otherwise)
}

func (r *timeReader) instant() (int64, bool) {
	if seconds, ok := r.fields['s']; ok {
		return int64(seconds) * second, true
	}
	if r.zone == nil {
		return 0, false
	}
	hours, year := r.fields['H'], r.year('Y', 'y', 1970)
	if h, ok := r.fields['I']; ok {
		hours = h%12 + 12*r.fields['p']
	}
	n, valid := civil(year, r.field('m', r.field('Q', 1)*3-2), r.field('d', 1), hours, r.fields['M'], r.fields['S'], r.fields['f'])
	if date, ok, fits := r.countedDate(year); ok {
		n, valid = date+floorMod(n, day), valid && fits
	}
	return fromCivil(n, r.zone), valid
}

// countedDate returns the date that a day or a week of the year gives, if the format has one, and whether the year has it.
func (r *timeReader) countedDate(year int) (date int64, ok, fits bool) {
	inWeek := func(firstWeek int64, week int, start time.Weekday) int64 {
		return firstWeek + (int64(week-1)*7+floorMod(int64(r.field('w', int(start))-int(start)), 7))*day
	}
	newYear := midnight(year, time.January, 1).UnixMicro()
	if isoYear := r.year('G', 'g', -1); isoYear >= 0 {
		date = inWeek(truncate(midnight(isoYear, time.January, 4).UnixMicro(), "ISOWEEK"), r.field('V', 1), time.Monday)
		return date, true, extractPart(date, "ISOYEAR") == isoYear
	}
	if n, ok := r.fields['j']; ok {
		date = newYear + int64(n-1)*day
		return date, true, extractPart(date, "YEAR") == year
	}
	for start, verb := range []byte("UW") {
		if week, ok := r.fields[verb]; ok {
			return inWeek(truncate(newYear+6*day, weekParts[start]), week, time.Weekday(start)), true, true
		}
	}
	return 0, false, false
}
