package postgres

import "testing"

// LimitLookAhead is for a test that runs alone.
func LimitLookAhead(t *testing.T, bytes int64) {
	was := maxLookAhead
	maxLookAhead = bytes
	t.Cleanup(func() { maxLookAhead = was })
}
