package table

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// DateOrder says how to read a date whose year comes last, such as 01/02/2024.
type DateOrder uint8

// The date orders.
const (
	OrderUnknown DateOrder = iota // only dates with one reading, such as 13/02/2024
	DayFirst
	MonthFirst
)

var (
	errNotDate = errors.New("write the date as YYYY-MM-DD")

	ordinal    = regexp.MustCompile(`^(\d{1,2})(st|nd|rd|th)$`)
	monthNames = strings.Fields("january february march april may june july august september october november december")
	dayNames   = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
)

// date reads lower-case text as days since 1970-01-01.
func (p Parser) date(text string) (int64, error) {
	parts := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("-/., \u00a0", r) })
	if len(parts) == 4 && nameIndex(dayNames, parts[0]) >= 0 {
		parts = parts[1:]
	}
	if len(text) == len("yyyymmdd") && isDigits(text) {
		parts = []string{text[:4], text[4:6], text[6:]}
	}
	if len(parts) != 3 || text[0] == '-' {
		return 0, errNotDate
	}
	var numbers [3]int
	named := -1
	for i, part := range parts {
		if !isDigits(part) {
			if month := nameIndex(monthNames, part); month >= 0 && named < 0 {
				numbers[i], named = month+1, i
				continue
			}
			part = ordinal.ReplaceAllString(part, "$1")
		}
		if !isDigits(part) || len(part) > 4 {
			return 0, errNotDate
		}
		numbers[i], _ = strconv.Atoi(part)
	}
	isYear := func(i int) bool { return len(parts[i]) == 4 && isDigits(parts[i]) }
	switch {
	case isYear(0) && named != 2:
		return civilDays(numbers[0], numbers[1], numbers[2])
	case isYear(2):
		return p.yearLast(numbers[0], numbers[1], numbers[2], named)
	default:
		return 0, errors.New("write the year with four digits, as in YYYY-MM-DD")
	}
}

// yearLast settles which of two numbers is the month. named is the position of a month's name, or -1.
func (p Parser) yearLast(first, second, year, named int) (int64, error) {
	order := p.DateOrder
	switch {
	case named == 0:
		order = MonthFirst
	case named == 1:
		order = DayFirst
	case order != OrderUnknown:
	case first > 12 || first == second:
		order = DayFirst
	case second > 12:
		order = MonthFirst
	default:
		return 0, ErrDateOrder
	}
	if order == DayFirst {
		return civilDays(year, second, first)
	}
	return civilDays(year, first, second)
}

func civilDays(year, month, day int) (int64, error) {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if year == 0 || int(t.Month()) != month || t.Day() != day || t.Year() != year {
		return 0, errors.New("the calendar has no such day")
	}
	return t.Unix() / secondsPerDay, nil
}

// nameIndex finds a name by its first three letters or more.
func nameIndex(names []string, word string) int {
	return slices.IndexFunc(names, func(name string) bool { return len(word) >= 3 && strings.HasPrefix(name, word) })
}
