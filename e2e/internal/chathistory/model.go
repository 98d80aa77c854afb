package chathistory

import (
	"slices"

	"github.com/anishathalye/porcupine"
)

// channelState has the messages oldest first, and the highest id that one has had.
type channelState struct {
	messages []Message
	highest  int64
}

var channelModel = porcupine.Model{
	Init: func() any { return channelState{} },
	Equal: func(a, b any) bool {
		return a.(channelState).highest == b.(channelState).highest && slices.Equal(a.(channelState).messages, b.(channelState).messages)
	},
	Step: func(state, input, _ any) (bool, any) { return state.(channelState).after(input.(*call)) },
}

// after reports whether a call's outcome is possible in this state, and gives the next one.
func (s channelState) after(c *call) (bool, channelState) {
	switch c.kind {
	case create:
		return c.ID > s.highest, channelState{append(slices.Clip(s.messages), c.Message), c.ID}
	case edit:
		i := slices.IndexFunc(s.messages, func(m Message) bool { return m.ID == c.ID })
		if i >= 0 {
			s.messages = slices.Clone(s.messages)
			s.messages[i].Content = c.Content
		}
		return c.found == (i >= 0), s
	case remove:
		s.messages = slices.DeleteFunc(slices.Clone(s.messages), func(m Message) bool { return slices.Contains(c.ids, m.ID) })
		return true, s
	default:
		page := slices.Clone(s.messages[max(len(s.messages)-c.limit, 0):])
		slices.Reverse(page)
		return slices.Equal(page, c.page), s
	}
}
