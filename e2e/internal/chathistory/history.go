package e2e

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/anishathalye/porcupine"

	pb "example.com/sluice/client/sluicev1"
)

// said is a message. Each has an author of its own, by which it is known before it has an id.
type said struct {
	id, author int64
	content    string
}

// call is one operation on a channel, with its outcome.
type call struct {
	kind    string
	channel int64
	said
	ids   []int64
	limit int
	// found says whether an edit found its message, unless it is unanswered. page is a list's, newest first.
	found, unanswered bool
	page              []said
}

// channelState has the messages oldest first, and the highest id that one has had.
type channelState struct {
	messages []said
	highest  int64
}

var channelModel = porcupine.Model{
	Init: func() any { return channelState{} },
	Equal: func(a, b any) bool {
		return a.(channelState).highest == b.(channelState).highest && slices.Equal(a.(channelState).messages, b.(channelState).messages)
	},
	Step: func(state, input, _ any) (bool, any) {
		s, c := state.(channelState), input.(*call)
		switch c.kind {
		case "create":
			return c.id > s.highest, channelState{append(slices.Clip(s.messages), c.said), c.id}
		case "edit":
			i := slices.IndexFunc(s.messages, func(m said) bool { return m.id == c.id })
			if i >= 0 {
				s.messages = slices.Clone(s.messages)
				s.messages[i].content = c.content
			}
			return c.found == (i >= 0), s
		case "delete":
			s.messages = slices.DeleteFunc(slices.Clone(s.messages), func(m said) bool { return slices.Contains(c.ids, m.id) })
			return true, s
		default:
			page := slices.Clone(s.messages[max(len(s.messages)-c.limit, 0):])
			slices.Reverse(page)
			return slices.Equal(page, c.page), s
		}
	},
}

// history makes random calls, and records them.
type history struct {
	began time.Time
	// serial numbers authors and contents. answered counts, for each channel, the calls that got an answer.
	serial   atomic.Int64
	answered [chatChannels]atomic.Int64

	mu    sync.Mutex
	calls []porcupine.Operation
}

const (
	chatChannels = 6
	callPatience = 2 * time.Second
)

func (h *history) now() int64 { return int64(time.Since(h.began)) }

func (h *history) record(c *call, began int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.calls = append(h.calls, porcupine.Operation{Input: c, Call: began, Return: h.now()}); !c.unanswered {
		h.answered[c.channel-1].Add(1)
	}
}

func saidIn(messages []*pb.Message) (page []said) {
	for _, m := range messages {
		page = append(page, said{m.GetId(), m.GetAuthorId(), m.GetContent()})
	}
	return page
}

// try makes a call once, and reports whether it was answered.
func (c *call) try(service pb.MessageServiceClient) bool {
	ctx, cancel := context.WithTimeout(context.Background(), callPatience)
	defer cancel()
	switch c.kind {
	case "create":
		reply, err := service.CreateMessage(ctx, connect.NewRequest(&pb.CreateMessageRequest{ChannelId: c.channel, AuthorId: c.author, Content: c.content, Nonce: "n"}))
		if err == nil {
			c.id = reply.Msg.GetMessage().GetId()
		}
		return err == nil || connect.CodeOf(err) == connect.CodeAlreadyExists
	case "edit":
		_, err := service.EditMessage(ctx, connect.NewRequest(&pb.EditMessageRequest{ChannelId: c.channel, MessageId: c.id, Content: c.content}))
		c.found = err == nil
		return c.found || connect.CodeOf(err) == connect.CodeNotFound
	case "delete":
		_, err := service.BulkDeleteMessages(ctx, connect.NewRequest(&pb.BulkDeleteMessagesRequest{ChannelId: c.channel, MessageIds: c.ids}))
		return err == nil
	default:
		reply, err := service.ListMessages(ctx, connect.NewRequest(&pb.ListMessagesRequest{ChannelId: c.channel, Limit: int32(c.limit)}))
		if err == nil {
			c.page = saidIn(reply.Msg.GetMessages())
		}
		return err == nil
	}
}

// play reads a channel and then may write to it, over and over. It repeats a create or a delete until it is answered.
func (h *history) play(ctx context.Context, random *rand.Rand, writes bool, service func() pb.MessageServiceClient) {
	for ; ctx.Err() == nil; time.Sleep(time.Duration(random.IntN(80)) * time.Millisecond) {
		list, began := &call{kind: "list", channel: 1 + random.Int64N(chatChannels), limit: 1 + random.IntN(10)}, h.now()
		if !list.try(service()) {
			continue
		}
		if h.record(list, began); !writes {
			continue
		}
		n := h.serial.Add(1)
		c := &call{kind: "create", channel: list.channel, said: said{author: n, content: fmt.Sprint("text ", n)}}
		if roll := random.IntN(10); len(list.page) > 0 && roll < 3 {
			c.kind, c.id = "edit", list.page[random.IntN(len(list.page))].id
		} else if len(list.page) > 0 && roll < 5 {
			c.kind, c.ids = "delete", []int64{list.page[0].id, list.page[random.IntN(len(list.page))].id}
		}
		for began = h.now(); !c.try(service()); time.Sleep(50 * time.Millisecond) {
			if c.unanswered = c.kind == "edit"; c.unanswered {
				break
			}
		}
		h.record(c, began)
	}
}

// check is given all of each channel's messages, once the calls have ended.
func (h *history) check(t *testing.T, final map[int64][]said) {
	for channel, page := range final {
		h.record(&call{kind: "list", channel: channel, limit: math.MaxInt32, page: page}, h.now())
	}
	ids, firstSeen := map[int64]int64{}, map[string]int64{}
	for _, op := range h.calls {
		for _, m := range op.Input.(*call).page {
			if other, seen := ids[m.author]; seen && other != m.id {
				t.Fatalf("one create made the messages %d and %d", other, m.id)
			}
			if at, seen := firstSeen[m.content]; !seen || op.Return < at {
				ids[m.author], firstSeen[m.content] = m.id, op.Return
			}
		}
	}
	byChannel := map[int64][]porcupine.Operation{}
	for _, op := range h.calls {
		c := op.Input.(*call)
		if c.kind == "create" && c.id == 0 { // it had been deleted by the time of the repeat
			c.id = ids[c.author]
		}
		if c.unanswered {
			// It happened before someone saw it. If no one did, it may as well not have.
			if op.Return, c.found = firstSeen[c.content]; !c.found {
				continue
			}
		}
		byChannel[c.channel] = append(byChannel[c.channel], op)
	}
	for channel, operations := range byChannel {
		if outcome := porcupine.CheckOperationsTimeout(channelModel, operations, 3*time.Minute); outcome != porcupine.Ok {
			t.Errorf("the history of channel %d, with %d calls, is %s", channel, len(operations), outcome)
		}
	}
	t.Logf("checked %d calls", len(h.calls))
}
