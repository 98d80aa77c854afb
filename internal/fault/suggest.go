package fault

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate that word is most likely a misspelling of, ignoring letter case.
// Of equally likely ones it takes the first in the alphabet, so the candidates' order does not matter.
func Closest(word string, candidates []string) (string, bool) {
	word = strings.ToLower(word)
	best, least := "", min(len(word)/3+1, 3, max(len(word)-1, 0))
	for _, candidate := range candidates {
		if gap := len(candidate) - len(word); gap > least || -gap > least {
			continue
		}
		distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate))
		if distance < least || distance == least && (best == "" || candidate < best) {
			best, least = candidate, distance
		}
	}
	return best, best != ""
}

// DidYouMean returns `; did you mean "x"?` for the end of a message, or "" if no candidate is close.
func DidYouMean(word string, candidates []string) string {
	if best, ok := Closest(word, candidates); ok {
		return fmt.Sprintf("; did you mean %q?", best)
	}
	return ""
}

// Hint is DidYouMean, but lists the candidates when none is close and they are few.
func Hint(word string, candidates []string) string {
	const few = 20
	if hint := DidYouMean(word, candidates); hint != "" || len(candidates) == 0 || len(candidates) > few {
		return hint
	}
	return "; choose from " + strings.Join(candidates, ", ")
}
