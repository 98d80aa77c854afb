package script

import "testing"

func TestParseFault(t *testing.T) {
	got, ok := ParseFault(`Query error: sluice[check 12]{"id":"a` + "\n" + `b"}[end of sample] at [9:1]`)
	if want := (Fault{Kind: CheckFailed, Index: 12, Sample: "{\"id\":\"a\nb\"}"}); !ok || got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if got, ok := ParseFault("Syntax error near " + message(WriterMoved, 0, "")); ok {
		t.Errorf("an error that quotes the script was taken for %+v", got)
	}
}
