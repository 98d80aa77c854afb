package campaign

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect"

	pb "example.com/sluice/client/sluicev1"
)

const (
	channels = 4
	// mostMessages is how many a channel has at a time, so that one page holds them all.
	mostMessages = 20
)

// stage is how far a message has come. It is edited at most once, so a write that arrives late cannot undo another.
type stage int

const (
	unborn stage = iota
	created
	edited
	deleted
)

func (s stage) String() string { return [...]string{"absent", "created", "edited", "deleted"}[s] }

func contentOf(author int64, s stage) string { return fmt.Sprint("message ", author, " as ", s) }

// message has an author of its own, by which it is known before it has an id.
type message struct {
	id                 int64
	sent, acknowledged stage
}

// channel writes to a chat channel, one write at a time and each until it is answered.
type channel struct {
	*system
	id     int64
	random *rand.Rand
	// verdicts takes those of the read that follows each write.
	verdicts *verdicts

	mu sync.Mutex
	// record has every message, by author. live has the acknowledged stage of those that exist.
	record []message
	live   map[int64]stage
	// written is when the last acknowledged write was sent.
	written time.Time
}

func (c *channel) lastWritten() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.written
}

func (c *channel) step(ctx context.Context) error {
	c.mu.Lock()
	author, next := int64(len(c.record)), created
	if roll := c.random.IntN(mostMessages); roll < len(c.live) {
		author, next = slices.Sorted(maps.Keys(c.live))[roll], deleted
		if c.live[author] == created && c.random.IntN(2) == 0 {
			next = edited
		}
	} else {
		c.record = append(c.record, message{})
	}
	c.record[author].sent = next
	id := c.record[author].id
	c.mu.Unlock()

	var sent time.Time
	if err := persist(ctx, func() error {
		sent = time.Now()
		return c.write(ctx, author, &id, next)
	}); err != nil {
		return fmt.Errorf("channel %d, message %d, to be %v: %w", c.id, author, next, err)
	}
	c.mu.Lock()
	c.record[author], c.live[author], c.written = message{id, next, next}, next, sent
	if next == deleted {
		delete(c.live, author)
	}
	c.mu.Unlock()
	_, _ = c.look(ctx, c.verdicts, false) // the channel's probe reports reads that keep failing
	return nil
}

// write sets the id of a new message.
func (c *channel) write(ctx context.Context, author int64, id *int64, next stage) (err error) {
	ctx, cancel := context.WithTimeout(ctx, callPatience/2)
	defer cancel()
	switch service, content := c.anyInstance(), contentOf(author, next); next {
	case created:
		var reply *connect.Response[pb.CreateMessageResponse]
		if reply, err = service.CreateMessage(ctx, connect.NewRequest(&pb.CreateMessageRequest{ChannelId: c.id, AuthorId: author, Content: content, Nonce: "n"})); err == nil {
			*id = reply.Msg.GetMessage().GetId()
		}
	case edited:
		_, err = service.EditMessage(ctx, connect.NewRequest(&pb.EditMessageRequest{ChannelId: c.id, MessageId: *id, Content: content}))
	default:
		_, err = service.DeleteMessage(ctx, connect.NewRequest(&pb.DeleteMessageRequest{ChannelId: c.id, MessageId: *id}))
	}
	return err
}

// shown is a message as a read gives it.
type shown struct {
	Channel, Author, ID int64
	Content             string
}

func (c *channel) look(ctx context.Context, v *verdicts, _ bool) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, callPatience/2)
	defer cancel()
	c.mu.Lock()
	live, known, written := maps.Clone(c.live), len(c.record), c.written
	if c.record[known-1].acknowledged == unborn {
		known--
	}
	c.mu.Unlock()
	reply, err := c.anyInstance().ListMessages(ctx, connect.NewRequest(&pb.ListMessagesRequest{ChannelId: c.id, Limit: 100}))
	if err != nil {
		return time.Time{}, err
	}
	var page []shown
	for _, m := range reply.Msg.GetMessages() {
		page = append(page, shown{c.id, m.GetAuthorId(), m.GetId(), m.GetContent()})
	}
	c.compare(v, messagesAreCurrent, page, live, known)
	return written, nil
}

// compare is given the messages that were live when the read began, and how many had been created by then.
func (c *channel) compare(v *verdicts, g guarantee, page []shown, live map[int64]stage, known int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	seen := map[int64]bool{}
	for _, m := range page {
		if !v.expect(exactlyOnce, m.Author < int64(len(c.record)) && !seen[m.Author], "%+v was never sent, or is there twice", m) {
			continue
		}
		seen[m.Author] = true
		now, stage := c.record[m.Author], created
		if m.Content == contentOf(m.Author, edited) {
			stage = edited
		}
		v.expect(g, m.Author >= int64(known) || live[m.Author] != unborn, "%+v has returned after its deletion", m)
		v.expect(g, m.Content == contentOf(m.Author, stage) && live[m.Author] <= stage && stage <= now.sent && (now.id == 0 || now.id == m.ID),
			"a read gave %+v after message %d had been %v", m, now.id, live[m.Author])
	}
	for author, stage := range live {
		v.expect(g, seen[author] || c.record[author].sent == deleted, "a read of channel %d lacks message %d, which had been %v", c.id, author, stage)
	}
}

// lookAtMessagesTable compares only in the final look, since the table may lag.
func lookAtMessagesTable(s *system, all []*channel) look {
	return func(ctx context.Context, v *verdicts, final bool) (time.Time, error) {
		view, err := queryValue[struct {
			Newest   int64
			Messages []shown
		}](ctx, s, `SELECT STRUCT((SELECT UNIX_MICROS(MAX(created_at)) FROM events.messages) AS newest,
			ARRAY(SELECT AS STRUCT channel_id AS channel, author_id AS author, message_id AS id, content FROM events.messages
				WHERE channel_id <= `+fmt.Sprint(channels)+`) AS messages)`)
		for _, c := range all {
			if err == nil && final {
				c.compare(v, exactlyOnce, slices.DeleteFunc(slices.Clone(view.Messages), func(m shown) bool { return m.Channel != c.id }), c.live, len(c.record))
			}
		}
		return time.UnixMicro(view.Newest), err
	}
}
