package messages_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"

	pb "example.com/sluice/client/sluicev1"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/testenv"
)

// gate holds up the scans of channel 1 after the store has answered them.
type gate struct {
	waiting atomic.Int64
	open    func()
}

func (s *site) closeGate(then func() error) *gate {
	opened := make(chan struct{})
	g := &gate{open: sync.OnceFunc(func() { close(opened) })}
	s.Cleanup(g.open)
	s.store.scanned.Store(new(func(ctx context.Context, q chat.Range) error {
		if q.Channel != 1 {
			return nil
		}
		g.waiting.Add(1)
		select {
		case <-opened:
			return then()
		case <-ctx.Done():
			return ctx.Err()
		}
	}))
	return g
}

func succeed() error { return nil }

func (s *site) await(what string, count func() int64, want int64) {
	s.Helper()
	testenv.Eventually(s, func() error {
		if got := count(); got < want {
			return fmt.Errorf("%d of %d %s", got, want, what)
		}
		return nil
	})
}

// ask starts so many reads of channel 1, and returns a function that gives their contents or errors once they have ended.
func (s *site) ask(ctx context.Context, callers int, request func(i int) *pb.ListMessagesRequest) func() map[string]int {
	s.Helper()
	taken := s.Status().Requests
	outcomes := make(chan string, callers)
	for i := range callers {
		go func() {
			reply, err := s.ListMessages(ctx, connect.NewRequest(request(i)))
			if failed, ok := errors.AsType[*connect.Error](err); ok {
				outcomes <- failed.Code().String() + ", retry after " + failed.Meta().Get("Retry-After")
				return
			}
			var contents []string
			for _, m := range reply.Msg.GetMessages() {
				contents = append(contents, m.GetContent())
			}
			outcomes <- strings.Join(contents, " ")
		}()
	}
	s.await("requests have come", func() int64 { return s.Status().Requests - taken }, int64(callers))
	return func() map[string]int {
		counts := map[string]int{}
		for range callers {
			counts[<-outcomes]++
		}
		return counts
	}
}

func newest(int) *pb.ListMessagesRequest { return &pb.ListMessagesRequest{ChannelId: 1} }

func (s *site) expect(outcomes func() map[string]int, want string) {
	s.Helper()
	if got := fmt.Sprint(outcomes()); got != want {
		s.Errorf("the callers got %s, want %s", got, want)
	}
}

func TestAReadAfterAWriteSeesItThoughAnOlderReadIsUnderWay(t *testing.T) {
	onEach(t, func(s *site) {
		doomed := s.create(1, "doomed")
		s.create(1, "old")
		g := s.closeGate(succeed)
		queries := s.Status().Queries
		first := s.ask(s.Context(), 1, newest)
		s.await("scans wait", g.waiting.Load, 1)
		s.create(1, "new")
		s.store.scanned.Store(nil)
		_, err := send(s, s.DeleteMessage, &pb.DeleteMessageRequest{ChannelId: 1, MessageId: doomed.GetId()})
		s.must(err)
		burst := s.ask(s.Context(), 2000, newest)
		g.open()
		first()
		s.expect(burst, "map[new old:2000]")
		s.expect(s.ask(s.Context(), 1, newest), "map[new old:1]")
		if made := s.Status().Queries - queries; made > 5 {
			s.Errorf("the reads and the delete made %d queries", made)
		}
	})
}

func TestCallersThatHangUpLeaveTheOthersTheirAnswer(t *testing.T) {
	t.Parallel()
	s := newSite(t, false)
	s.create(1, "a")
	g := s.closeGate(succeed)
	ctx, hangUp := context.WithCancel(t.Context())
	first := s.ask(ctx, 1, newest)
	s.await("scans wait", g.waiting.Load, 1)
	all := s.ask(ctx, 10, newest)
	hangUp()
	first()
	all()
	ctx, hangUp = context.WithCancel(t.Context())
	first = s.ask(ctx, 1, newest)
	others := s.ask(t.Context(), 10, newest)
	hangUp()
	first()
	g.open()
	s.expect(others, "map[a:10]")
}

func TestAFailedWorkerFailsEverySubscriber(t *testing.T) {
	t.Parallel()
	s := newSite(t, false)
	s.create(1, "a")
	for _, failure := range []func() error{func() error { return errors.New("it broke") }, func() error { panic("boom") }} {
		g := s.closeGate(failure)
		burst := s.ask(t.Context(), 100, newest)
		g.open()
		s.expect(burst, "map[unavailable, retry after 1:100]")
	}
	s.store.scanned.Store(nil)
	s.expect(s.ask(t.Context(), 1, newest), "map[a:1]")
}

func TestAHotChannelIsShedAndNoOtherIs(t *testing.T) {
	t.Parallel()
	s := newSite(t, false)
	s.config.Queries, s.config.ChannelQueries = 3, 2
	s.restart()
	id := s.create(1, "hot").GetId()
	s.create(2, "quiet")
	g := s.closeGate(succeed)
	different := func(i int) *pb.ListMessagesRequest {
		return &pb.ListMessagesRequest{ChannelId: 1, Anchor: &pb.ListMessagesRequest_Before{Before: id + 1 + int64(i)}}
	}
	admitted := s.ask(t.Context(), 2, different)
	s.await("scans wait", g.waiting.Load, 2)
	flood := s.ask(t.Context(), 500, func(i int) *pb.ListMessagesRequest { return different(i + 2) })
	if got := s.list(&pb.ListMessagesRequest{ChannelId: 2}); len(got) != 1 {
		t.Errorf("the quiet channel has %v", got)
	}
	s.expect(flood, "map[resource_exhausted, retry after 1:500]")
	if g.open(); g.waiting.Load() != 2 || s.Status().Hottest[0].Channel != 1 {
		t.Errorf("the hot channel had %d queries at once, and the status is %+v", g.waiting.Load(), s.Status())
	}
	s.expect(admitted, "map[hot:2]")
}

func TestABusyChannelIsServedFromMemory(t *testing.T) {
	t.Parallel()
	s := newSite(t, false)
	s.create(1, "first")
	queries := s.queriesOf(func() {
		for i := range 400 {
			created := s.create(1, fmt.Sprint(i))
			if page := s.list(newest(0)); page[0].GetId() != created.GetId() || len(page) != min(i+2, 50) {
				t.Fatalf("after %v the page is %v", created, page)
			}
		}
	})
	if size := s.Status().CacheBytes; queries != 2 || size > 50_000 {
		t.Errorf("that took %d queries, and %d bytes", queries, size)
	}
}

func TestAnOldAndNearlyEmptyChannelListsInAFewQueries(t *testing.T) {
	onEach(t, func(s *site) {
		for quarter := range 40 {
			s.publish("create", 1, "", chat.FirstID(time.Now().AddDate(0, -3*quarter, -1)))
		}
		s.applied(1)
		for _, request := range []*pb.ListMessagesRequest{newest(0), {ChannelId: 1, Anchor: &pb.ListMessagesRequest_After{}}} {
			s.restart()
			var page []*pb.Message
			if queries := s.queriesOf(func() { page = s.list(request) }); queries > 4 || len(page) != 40 {
				s.Errorf("%v gave %d messages in %d queries", request, len(page), queries)
			}
		}
	})
}

func TestAChannelWithMoreDeletesThanCassandraWillReadListsInAFewQueries(t *testing.T) {
	t.Parallel()
	const deletes = 101_000
	s := newSite(t, true)
	first, _ := chat.Bucket{Number: 300}.Bounds()
	for _, id := range []int64{first, first + deletes/2, first + deletes + 1} {
		s.publish("create", 1, "", id)
	}
	ids := make([]int64, 100)
	for batch := range int64(deletes / len(ids)) {
		for i := range ids {
			ids[i] = first + 1 + (batch*7%1010)*100 + int64(i)
		}
		s.publish("delete", 1, "", ids...)
	}
	s.applied(1)
	if _, err := s.store.Scan(t.Context(), chat.Range{Channel: 1, Buckets: []int32{300}, High: math.MaxInt64, Limit: 50}); err == nil {
		t.Error("the store can read past these tombstones, so they test nothing")
	}
	var page []*pb.Message
	if queries := s.queriesOf(func() { page = s.list(newest(0)) }); queries > 3 || len(page) != 2 {
		t.Errorf("%d queries gave %v", queries, page)
	}
	s.publish("create", 1, "", first+5) // which was deleted
	s.applied(1)
	if page := s.list(newest(0)); len(page) != 2 {
		t.Errorf("a deleted message has returned: %v", page)
	}
}
