package builtin

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/sluice/internal/table"
)

// timeElement is a % element of a format, such as %Y, %-d or %E3S.
type timeElement struct {
	// modifier is all between the % and the verb.
	modifier string
	verb     byte
}

// cutElement reads the element at the start of a format, after its %. The verb is 0 if the format ends first.
func cutElement(format string) (e timeElement, rest string) {
	rest = strings.TrimLeft(format, "-_0^")
	if after, ok := strings.CutPrefix(rest, "E"); ok {
		rest = strings.TrimLeft(after, "0123456789*")
	} else {
		rest = strings.TrimPrefix(rest, "O")
	}
	if e.modifier = format[:len(format)-len(rest)]; rest != "" {
		e.verb, rest = rest[0], rest[1:]
	}
	return e, rest
}

// compounds are the elements that stand for several others.
var compounds = map[byte]string{
	'c': "%a %b %e %H:%M:%S %Y", 'D': "%m/%d/%y", 'x': "%m/%d/%y", 'F': "%Y-%m-%d",
	'R': "%H:%M", 'r': "%I:%M:%S %p", 'T': "%H:%M:%S", 'X': "%H:%M:%S", 'n': "\n", 't': "\t",
}

// inapplicable lists the verbs that mean nothing for a kind of time.
var inapplicable = map[table.Kind]string{
	table.KindDate: "cfHIklMPpRrSsTXZz", table.KindDatetime: "Zz", table.KindTime: "AaBbhCcDdeFGgjmQsUuVWwxYyZz",
}

func applies(verb byte, kind table.Kind) bool { return strings.IndexByte(inapplicable[kind], verb) < 0 }

// strftime copies an element that it does not know, or that does not apply, as BigQuery does.
func strftime(format string, t time.Time, kind table.Kind) string {
	var text strings.Builder
	for {
		before, after, found := strings.Cut(format, "%")
		text.WriteString(before)
		if !found {
			return text.String()
		}
		var e timeElement
		e, format = cutElement(after)
		spelt, ok := e.spell(t)
		if !ok || !applies(e.verb, kind) {
			spelt = "%" + after[:len(after)-len(format)]
		} else if strings.Contains(e.modifier, "^") {
			spelt = strings.ToUpper(spelt)
		}
		text.WriteString(spelt)
	}
}

var layouts = map[byte]string{'A': "Monday", 'a': "Mon", 'B': "January", 'b': "Jan", 'h': "Jan", 'p': "PM", 'P': "pm", 'z': "-0700"}

func (e timeElement) spell(t time.Time) (string, bool) {
	digits, extended := strings.CutPrefix(e.modifier, "E")
	switch {
	case e.verb == '%':
		return "%", true
	case compounds[e.verb] != "":
		return strftime(compounds[e.verb], t, table.KindTimestamp), true
	case extended && e.verb == 'z':
		return t.Format("-07:00"), true
	case layouts[e.verb] != "":
		return t.Format(layouts[e.verb]), true
	case e.verb == 'Z':
		offset := strings.TrimSuffix(t.Format("-0700"), "00")
		if len(offset) == 3 {
			offset = strings.TrimSuffix(fmt.Sprintf("%+d", number(offset)), "+0")
		}
		return "UTC" + offset, true
	case e.modifier == "E4" && e.verb == 'Y':
		return t.Format("2006"), true
	case extended && digits != "" && (e.verb == 'S' || e.verb == 'f'):
		fraction := fmt.Sprintf("%09d", t.Nanosecond())
		if digits == "*" {
			fraction = strings.TrimRight(fraction, "0")
		} else {
			fraction = fraction[:min(number(digits), len(fraction))]
		}
		if e.verb == 'f' {
			return fraction, true
		}
		return strings.TrimSuffix(t.Format("05.")+fraction, "."), true
	}
	n, width, ok := e.number(t)
	text, pad := strconv.Itoa(n), "0"
	if e.modifier == "-" {
		pad = ""
	} else if e.modifier == "_" || e.modifier != "0" && strings.IndexByte("ekl", e.verb) >= 0 {
		pad = " "
	}
	return strings.Repeat(pad, max(0, width-len(text))) + text, ok
}

// numberElements gives the date part and the width of the elements that are just that.
var numberElements = map[byte]struct {
	part  string
	width int
}{
	'Y': {"YEAR", 1}, 'G': {"ISOYEAR", 1}, 'Q': {"QUARTER", 1}, 'm': {"MONTH", 2}, 'd': {"DAY", 2}, 'e': {"DAY", 2}, 'j': {"DAYOFYEAR", 3},
	'U': {"WEEK", 2}, 'W': {"WEEK_MONDAY", 2}, 'V': {"ISOWEEK", 2}, 'H': {"HOUR", 2}, 'k': {"HOUR", 2}, 'M': {"MINUTE", 2}, 'S': {"SECOND", 2},
}

func (e timeElement) number(t time.Time) (n, width int, ok bool) {
	local := toCivil(t.UnixMicro(), t.Location())
	switch e.verb {
	case 'C':
		return t.Year() / 100, 2, true
	case 'y':
		return t.Year() % 100, 2, true
	case 'g':
		return extractPart(local, "ISOYEAR") % 100, 2, true
	case 'I', 'l':
		return (t.Hour()+11)%12 + 1, 2, true
	case 'u':
		return int(t.Weekday()+6)%7 + 1, 1, true
	case 'w':
		return int(t.Weekday()), 1, true
	case 's':
		return int(t.Unix()), 1, true
	}
	element, ok := numberElements[e.verb]
	return extractPart(local, element.part), element.width, ok
}
