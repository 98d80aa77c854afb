// Package chathistory makes random calls to the message service from many clients at once, and checks that their
// outcomes are linearizable.
package chathistory

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	pb "example.com/sluice/client/sluicev1"
)

// History records the calls to some channels, to which nothing else may write. It is safe for concurrent use.
type History struct {
	Channels []int64
	began    time.Time
	// serial numbers authors and contents.
	serial atomic.Int64

	mu    sync.Mutex
	calls []porcupine.Operation
	// answered counts, for each channel, the calls that got an answer.
	answered map[int64]int
}

// New begins a history of channels that are empty.
func New(channels ...int64) *History {
	return &History{Channels: channels, began: time.Now(), answered: map[int64]int{}}
}

func (h *History) now() int64 { return int64(time.Since(h.began)) }

func (h *History) record(c *call, began int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.calls = append(h.calls, porcupine.Operation{Input: c, Call: began, Return: h.now()})
	if !c.unanswered {
		h.answered[c.channel]++
	}
}

// Answered counts a channel's calls that got an answer.
func (h *History) Answered(channel int64) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.answered[channel]
}

// Player is a client.
type Player struct {
	Random *rand.Rand
	Writes bool
	// Pause is the longest wait between turns.
	Pause time.Duration
	// Service chooses the instance for a call.
	Service func() pb.MessageServiceClient
}

// Play reads a channel and then may write to it, until ctx ends.
func (h *History) Play(ctx context.Context, p Player) {
	for ; ctx.Err() == nil; time.Sleep(time.Duration(p.Random.Int64N(int64(p.Pause)))) {
		read := &call{kind: list, channel: h.Channels[p.Random.IntN(len(h.Channels))], limit: 1 + p.Random.IntN(10)}
		began := h.now()
		if !read.try(p.Service()) {
			continue
		}
		h.record(read, began)
		if p.Writes {
			h.write(p, read)
		}
	}
}

// write repeats a create or a delete until it is answered.
func (h *History) write(p Player, read *call) {
	n := h.serial.Add(1)
	c := &call{kind: create, channel: read.channel, Message: Message{Author: n, Content: fmt.Sprint("text ", n)}}
	if roll := p.Random.IntN(10); len(read.page) > 0 && roll < 5 {
		some := read.page[p.Random.IntN(len(read.page))].ID
		c.kind, c.ID = edit, some
		if roll >= 3 {
			c.kind, c.ids = remove, []int64{read.page[0].ID, some}
		}
	}
	began := h.now()
	for !c.try(p.Service()) {
		if c.kind == edit {
			c.unanswered = true
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	h.record(c, began)
}

// ReadAll records all of a channel's messages as one read, and returns them newest first. No write may be under way.
func (h *History) ReadAll(ctx context.Context, service pb.MessageServiceClient, channel int64) (all []Message, _ error) {
	began := h.now()
	request := &pb.ListMessagesRequest{ChannelId: channel, Limit: 100}
	for {
		page, err := readPage(ctx, service, request)
		if err != nil {
			return nil, err
		}
		if len(page) == 0 {
			h.record(&call{kind: list, channel: channel, limit: math.MaxInt32, page: all}, began)
			return all, nil
		}
		all = append(all, page...)
		request.Anchor = &pb.ListMessagesRequest_Before{Before: page[len(page)-1].ID}
	}
}
