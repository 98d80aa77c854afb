package fault_test

import (
	"testing"

	"example.com/sluice/internal/fault"
)

func TestList(t *testing.T) {
	var l fault.List
	l.Warnf(fault.Position{File: "b", Line: 10, Column: 1}, "later")
	if err := l.Err(); err != nil {
		t.Errorf("a warning alone is the error %v", err)
	}
	l.Addf(fault.Position{File: "b", Line: 9, Column: 3}, "twice")
	l.Addf(fault.Position{File: "a"}, "whole %s", "file")
	l.Addf(fault.Position{File: "b", Line: 9, Column: 3}, "twice")
	const errors = "a:1:1: whole file\nb:9:3: twice"
	if got := l.Sorted().Error(); got != errors+"\nb:10:1: warning: later" {
		t.Errorf("got %q", got)
	}
	if got := l.Sorted().Err().Error(); got != errors || len(l.Warnings()) != 1 {
		t.Errorf("got %q and the warnings %v", got, l.Warnings())
	}
}

func TestHint(t *testing.T) {
	candidates := []string{"id", "amount", "schema", "schedule", "url"}
	for word, want := range map[string]string{
		"amout":   `; did you mean "amount"?`,
		"AMOUNT":  `; did you mean "amount"?`,
		"shedule": `; did you mean "schedule"?`,
		"ulr":     `; did you mean "url"?`,
		"x":       "; choose from id, amount, schema, schedule, url",
		"country": "; choose from id, amount, schema, schedule, url",
	} {
		if got := fault.Hint(word, candidates); got != want {
			t.Errorf("%s: got %q, want %q", word, got, want)
		}
	}
}
