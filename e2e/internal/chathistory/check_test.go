package chathistory

import (
	"testing"

	"github.com/anishathalye/porcupine"
)

func TestPlantedBreachesAreCaught(t *testing.T) {
	first, edited, second := Message{10, 1, "a"}, Message{10, 1, "b"}, Message{20, 2, "c"}
	at := func(began, ended int64, c call) porcupine.Operation {
		c.channel, c.limit = 1, 10
		return porcupine.Operation{Input: &c, Call: began, Return: ended}
	}
	reads := func(began, ended int64, page ...Message) porcupine.Operation {
		return at(began, ended, call{page: page})
	}
	edits := call{kind: edit, Message: edited, found: true}
	deletes := call{kind: remove, ids: []int64{10}}
	for name, c := range map[string]struct {
		later []porcupine.Operation
		legal bool
	}{
		"a read during an edit has the old text": {[]porcupine.Operation{at(2, 5, edits), reads(3, 4, first)}, true},
		"an unanswered edit shows late": {
			[]porcupine.Operation{at(2, 3, call{kind: edit, Message: edited, unanswered: true}), reads(4, 5, first), reads(6, 7, edited)}, true,
		},
		"a write is lost":              {[]porcupine.Operation{reads(2, 3)}, false},
		"a read is stale":              {[]porcupine.Operation{at(2, 3, edits), reads(4, 5, first)}, false},
		"reads go back during an edit": {[]porcupine.Operation{at(2, 9, edits), reads(3, 4, edited), reads(5, 6, first)}, false},
		"a deleted message returns":    {[]porcupine.Operation{at(2, 3, deletes), reads(4, 5), reads(6, 7, first)}, false},
		"a deleted message is edited":  {[]porcupine.Operation{at(2, 3, deletes), at(4, 5, edits)}, false},
		"ids go back":                  {[]porcupine.Operation{at(2, 3, call{kind: create, Message: Message{5, 2, "c"}})}, false},
		"a read shows the future":      {[]porcupine.Operation{reads(2, 3, second, first), at(4, 5, call{kind: create, Message: second})}, false},
		"one create makes two":         {[]porcupine.Operation{reads(2, 3, Message{11, 1, "a"}, first)}, false},
	} {
		h := New(1)
		h.calls = append([]porcupine.Operation{at(0, 1, call{kind: create, Message: first})}, c.later...)
		if err := h.Check(1); (err == nil) != c.legal {
			t.Errorf("%s: %v", name, err)
		}
	}
}
