package project

import (
	"strings"
	"testing"
)

func TestKeysAreFoundInAnyCommentAboveTheQuery(t *testing.T) {
	for text, want := range map[string]string{
		"/* A licence. */\n-- more\n/* pii: a */ SELECT 1": "pii: a",
		"/**\n * pii: a\n * owner: b\n */ SELECT 1":        "pii: a\n   owner: b",
		"/* prose */ SELECT 1 /* pii: a */":                "",
	} {
		if got := strings.TrimSpace(keysOf(text)); got != want {
			t.Errorf("%q has the keys %q, not %q", text, got, want)
		}
	}
}
