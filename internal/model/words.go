package model

import (
	"fmt"
	"strings"
)

// listSome joins names for a sentence, and counts those after the first few.
func listSome(names []string) string {
	const shown = 5
	switch n := len(names); {
	case n > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), n-shown)
	case n > 1:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	default:
		return strings.Join(names, "")
	}
}

// listOrNone spells a list as a file would, for a value that is shown in full.
func listOrNone(names []string) string {
	switch len(names) {
	case 0:
		return "none"
	case 1:
		return names[0]
	default:
		return "[" + strings.Join(names, ", ") + "]"
	}
}
