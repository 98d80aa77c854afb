package render

import (
	"strconv"
	"strings"
)

func each[T, U any](items []T, f func(T) U) []U {
	mapped := make([]U, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// list spells items with commas between them.
func list[T any](items []T, f func(T) string) string { return strings.Join(each(items, f), ", ") }

func itoa[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }

// fill puts args in place of $1 to $9 in a template, and all of them in place of $*.
// It does not look into args, so users' text is never taken for a placeholder.
func fill(template string, args ...string) string {
	var filled strings.Builder
	for {
		before, after, found := strings.Cut(template, "$")
		filled.WriteString(before)
		switch {
		case !found:
			return filled.String()
		case after[0] == '*':
			filled.WriteString(strings.Join(args, ", "))
		default:
			filled.WriteString(args[after[0]-'1'])
		}
		template = after[1:]
	}
}
