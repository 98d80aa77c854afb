package campaign

import (
	"context"
	"math/rand/v2"
	"time"

	pb "example.com/sluice/client/sluicev1"
	"example.com/sluice/e2e/internal/chathistory"
)

// crowd is clients that write to the same channels at once. Their calls have to be linearizable.
type crowd struct {
	*system
	history *chathistory.History
}

func newCrowd(s *system) crowd { return crowd{s, chathistory.New(101, 102, 103, 104, 105, 106)} }

// anyInstance takes no seed, since reads draw from it at moments that differ from run to run.
func (s *system) anyInstance() pb.MessageServiceClient {
	instances := s.running("messages")
	return pb.NewMessageServiceClient(s.http, instances[rand.IntN(len(instances))].url)
}

// players are three writers, and for each instance a reader that keeps to it whatever befalls it.
func (c crowd) players() (tasks []func(context.Context)) {
	add := func(p chathistory.Player) {
		p.Random = seeded(int64(100 + len(tasks)))
		tasks = append(tasks, func(ctx context.Context) { c.history.Play(ctx, p) })
	}
	for range 3 {
		add(chathistory.Player{Writes: true, Pause: time.Second, Service: c.anyInstance})
	}
	for _, p := range c.running("messages") {
		service := pb.NewMessageServiceClient(c.http, p.url)
		add(chathistory.Player{Pause: 300 * time.Millisecond, Service: func() pb.MessageServiceClient { return service }})
	}
	return tasks
}

// look checks only in the final look, when no call is under way.
func (c crowd) look(ctx context.Context, v *verdicts, final bool) (time.Time, error) {
	if !final {
		return time.Now(), nil
	}
	for _, channel := range c.history.Channels {
		if _, err := c.history.ReadAll(ctx, c.anyInstance(), channel); err != nil {
			return time.Time{}, err
		}
		err := c.history.Check(channel)
		v.expect(messagesAreCurrent, err == nil, "%v", err)
	}
	return time.Now(), nil
}

func (c crowd) answered() (calls int) {
	for _, channel := range c.history.Channels {
		calls += c.history.Answered(channel)
	}
	return calls
}
