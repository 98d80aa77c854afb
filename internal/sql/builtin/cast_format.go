package builtin

import (
	"encoding/hex"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"example.com/sluice/internal/table"
)

// castElements gives the strftime form of each element of CAST's FORMAT, longer names first.
var castElements = [][2]string{
	{"YYYY", "%E4Y"}, {"RRRR", "%E4Y"}, {"YYY", "%E4Y"}, {"YY", "%y"}, {"RR", "%y"}, {"Y", "%y"},
	{"MONTH", "%B"}, {"MON", "%b"}, {"MM", "%m"}, {"DDD", "%j"}, {"DD", "%d"}, {"DAY", "%A"}, {"DY", "%a"}, {"D", "%w"},
	{"HH24", "%H"}, {"HH12", "%I"}, {"HH", "%I"}, {"MI", "%M"}, {"SSSSS", "%S"}, {"SS", "%S"},
	{"FF1", "%E1f"}, {"FF2", "%E2f"}, {"FF3", "%E3f"}, {"FF4", "%E4f"}, {"FF5", "%E5f"}, {"FF6", "%E6f"}, {"FF7", "%E7f"}, {"FF8", "%E8f"}, {"FF9", "%E9f"},
	{"AM", "%p"}, {"PM", "%p"}, {"A.M.", "%p"}, {"P.M.", "%p"}, {"TZH", "%z"}, {"TZM", "%z"},
}

// castElement is a part of a FORMAT. Literal text has no name.
type castElement struct{ written, name, strftime string }

func splitCastFormat(format string) ([]castElement, error) {
	var elements []castElement
	for format != "" {
		e, size := castElement{written: format[:1]}, 1
		if end := strings.IndexByte(format[1:], '"'); format[0] == '"' && end >= 0 {
			e.written, size = format[1:1+end], end+2
		} else if !strings.ContainsAny(e.written, "-./,';: ") {
			for _, known := range castElements {
				if n := len(known[0]); e.name == "" && len(format) >= n && strings.EqualFold(format[:n], known[0]) {
					e, size = castElement{format[:n], known[0], known[1]}, n
				}
			}
			if e.name == "" {
				return nil, Unsupported("the FORMAT element at " + table.Quote(format))
			}
		}
		elements, format = append(elements, e), format[size:]
	}
	return elements, nil
}

func castWithFormat(s *Signature, a args) (table.Value, error) {
	from, to := a[0].Kind(), s.Result.Kind
	if from == table.KindBytes || to == table.KindBytes {
		return castBytes(a[0], strings.ToUpper(strings.TrimSpace(a[1].Text())))
	}
	if from < table.KindString {
		return castNumber(a[0], a[1].Text())
	}
	elements, err := splitCastFormat(a[1].Text())
	if err != nil {
		return table.Null, err
	}
	zone, err := zoneArgument(a, 2)
	if err != nil {
		return table.Null, err
	}
	if to != table.KindString {
		format, err := strptimeFormat(elements, to)
		if err != nil {
			return table.Null, err
		}
		return strptime(format, a[0].Text(), to, zone)
	}
	var text strings.Builder
	for _, e := range elements {
		if e.name != "" && !applies(e.strftime[len(e.strftime)-1], from) {
			return fail("a %s has no %s", from, e.name)
		}
		text.WriteString(e.spell(a[0].Time().In(zone)))
	}
	return table.String(text.String()), nil
}

func (e castElement) spell(t time.Time) string {
	text := strftime(e.strftime, t, table.KindTimestamp)
	switch e.name {
	case "":
		return e.written
	case "YYY", "Y":
		return text[1:]
	case "D":
		return fmt.Sprint(int(t.Weekday()) + 1)
	case "SSSSS":
		return fmt.Sprintf("%05d", t.Hour()*3600+t.Minute()*60+t.Second())
	case "TZH":
		return text[:3]
	case "TZM":
		return text[3:]
	case "A.M.", "P.M.":
		text = text[:1] + ".M."
	}
	// A name is in the letter case of the element's first two letters.
	if unicode.IsLower(rune(e.written[0])) {
		return strings.ToLower(text)
	} else if unicode.IsLower(rune(e.written[1])) {
		return text
	}
	return strings.ToUpper(text)
}

// strptimeFormat refuses a format whose meaning depends on today's date.
func strptimeFormat(elements []castElement, to table.Kind) (string, error) {
	format := ""
	for _, e := range elements {
		switch e.name {
		case "":
			format += strings.ReplaceAll(e.written, "%", "%%")
		case "TZM":
			format = strings.TrimSuffix(format, ":") // %z has read the minutes
		case "YYYY":
			format += "%Y"
		case "RRRR", "YYY", "YY", "RR", "Y", "DDD", "DAY", "DY", "D", "SSSSS", "A.M.", "P.M.":
			return "", Unsupported("reading a time by the FORMAT element " + e.name)
		default:
			format += e.strftime
		}
	}
	hasMonth := strings.Contains(format, "%m") || strings.Contains(strings.ToLower(format), "%b")
	if to != table.KindTime && (!strings.Contains(format, "%Y") || !hasMonth) {
		return "", Unsupported("reading a date by a FORMAT that lacks the year or the month")
	}
	return format, nil
}

func castBytes(v table.Value, format string) (table.Value, error) {
	text, reading := v.Text(), v.Kind() == table.KindString
	switch format {
	case "HEX", "BASE16":
		if reading {
			return fromHex(text)
		}
		return table.String(hex.EncodeToString([]byte(text))), nil
	case "BASE64":
		if reading {
			return fromBase64(text)
		}
		return table.String(v.String()), nil
	case "ASCII", "UTF-8", "UTF8":
		if !utf8.ValidString(text) || format == "ASCII" && utf8.RuneCountInString(text) != len(text) {
			return fail("the value is not valid %s", format)
		}
		if reading {
			return table.Bytes([]byte(text)), nil
		}
		return table.String(text), nil
	}
	return table.Null, Unsupported("CAST of BYTES with the FORMAT " + table.Quote(format))
}
