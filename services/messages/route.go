package messages

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"connectrpc.com/connect"

	"example.com/sluice/client/messages"
	"example.com/sluice/client/sluicev1"
	"example.com/sluice/topics"
)

// method is a call to another instance.
type method[Request, Response any] func(sluicev1.MessageServiceClient, context.Context, *connect.Request[Request]) (*connect.Response[Response], error)

const (
	// ownerPatience is how long a request waits for its shard to have an owner, and ownerPause between two looks.
	ownerPatience, ownerPause = 3 * time.Second, 25 * time.Millisecond
	// maxRequests bounds those under way in an instance, whatever they wait for.
	maxRequests = 20_000
	// movedHeader is on the error of a forwarded request that did nothing, because the shard is elsewhere.
	movedHeader = "Sluice-Moved"
)

// route serves a request from the channel's shard, or forwards it to that shard's owner.
func route[Request, Response any](ctx context.Context, s *Service, channel int64, kind string, call *connect.Request[Request],
	forward method[Request, Response], serve func(*shard) (*Response, error),
) (*connect.Response[Response], error) {
	defer s.requests.Add(-1)
	if s.requests.Add(1) > maxRequests {
		return nil, wireError(errBusy)
	}
	partition := messages.Partition(channel, len(s.seats))
	seat := &s.seats[partition]
	for began := uptime(); ; {
		var trouble error
		switch sh := seat.serving.Load(); {
		case sh != nil && sh.proven():
			s.traffic.count(kind, channel)
			reply, err := serve(sh)
			if err == nil {
				return connect.NewResponse(reply), nil
			}
			if trouble = err; !errors.Is(err, errUnproven) {
				return nil, wireError(err)
			}
		case seat.assigned.Load():
			if trouble = errUnproven; seat.failure.Load() != nil {
				trouble = *seat.failure.Load()
			}
		case call.Header().Get(messages.ForwardedHeader) != "":
			moved := connect.NewError(connect.CodeUnavailable, errors.New("its owner has changed"))
			moved.Meta().Set(movedHeader, "true")
			return nil, moved
		default:
			reply, tried, err := forwardTo(ctx, s, partition, call, forward)
			if trouble = err; tried {
				return reply, wireError(err)
			}
		}
		if uptime()-began > ownerPatience || !sleep(ctx, ownerPause) {
			return nil, wireError(fmt.Errorf("shard %d is not being served, and the request did nothing: %w", partition, trouble))
		}
	}
}

// forwardTo reports whether the request may have reached the shard.
func forwardTo[Request, Response any](ctx context.Context, s *Service, partition int, call *connect.Request[Request], forward method[Request, Response],
) (_ *connect.Response[Response], tried bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	urls, err := s.ownerURLs(ctx)
	if err != nil {
		return nil, false, err
	}
	if urls[partition] == "" {
		return nil, false, errors.New("no instance owns it")
	}
	request := connect.NewRequest(call.Msg)
	request.Header().Set(messages.ForwardedHeader, "true")
	// The owner checks the caller's own token, so forwarding gives no right that the caller lacks.
	if credential := call.Header().Get("Authorization"); credential != "" {
		request.Header().Set("Authorization", credential)
	}
	reply, err := forward(s.peer(urls[partition]), ctx, request)
	if failed, ok := errors.AsType[*connect.Error](err); ok {
		// The owner's headers are not this reply's.
		return nil, failed.Meta().Get(movedHeader) == "" && !messages.NeverSent(err), connect.NewError(failed.Code(), failed.Unwrap())
	} else if err != nil {
		return nil, true, err
	}
	forwarded := connect.NewResponse(reply.Msg)
	forwarded.Header().Set(messages.ForwardedHeader, "true")
	return forwarded, true, nil
}

// wireError gives an error its code, and a hint of when to try again if that could help.
func wireError(err error) error {
	code := connect.CodeUnavailable
	coded, hasCode := errors.AsType[*connect.Error](err)
	switch {
	case err == nil:
		return nil
	case hasCode && coded == err: //nolint:errorlint // one that is wrapped is only a cause
		code, err = coded.Code(), coded.Unwrap()
	case errors.Is(err, errBusy):
		code = connect.CodeResourceExhausted
		shed.Inc()
	case errors.Is(err, context.DeadlineExceeded):
		code = connect.CodeDeadlineExceeded
	}
	wire := connect.NewError(code, err)
	if code == connect.CodeResourceExhausted || code == connect.CodeUnavailable {
		wire.Meta().Set("Retry-After", "1")
	}
	return wire
}

// owners is what the group last said, and the clients of its members.
type owners struct {
	sync.Mutex
	urls    []string
	asked   time.Time
	clients map[string]sluicev1.MessageServiceClient
}

const (
	// ownersAge is how long the group's answer is used.
	ownersAge = 250 * time.Millisecond
	// ownersTimeout is how long a request waits for a newer one, since the group's coordinator may be dead.
	ownersTimeout = time.Second
)

// ownerURLs asks the group in one caller's time, while the others go by the last answer.
func (s *Service) ownerURLs(ctx context.Context) ([]string, error) {
	o := &s.owners
	o.Lock()
	urls := o.urls
	due := s.Group != "" && (urls == nil || time.Since(o.asked) > ownersAge)
	if due {
		o.asked = time.Now()
	}
	o.Unlock()
	if s.Group == "" {
		return make([]string, s.Partitions), nil
	}
	if !due {
		return urls, nil
	}
	if urls != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, ownersTimeout)
		defer cancel()
	}
	fresh, err := s.Kafka.Owners(ctx, s.group(), topics.MessageLog.Name(), s.Partitions)
	if err != nil && urls != nil {
		return urls, nil // an owner that has moved says so
	}
	if err != nil {
		return nil, err
	}
	o.Lock()
	defer o.Unlock()
	for partition := range urls {
		if fresh[partition] == "" { // as all are during a rebalance, though most stay where they were
			fresh[partition] = urls[partition]
		}
	}
	o.urls = fresh
	maps.DeleteFunc(o.clients, func(url string, _ sluicev1.MessageServiceClient) bool { return !slices.Contains(fresh, url) })
	return fresh, nil
}

func (s *Service) peer(url string) sluicev1.MessageServiceClient {
	o := &s.owners
	o.Lock()
	defer o.Unlock()
	if o.clients == nil {
		o.clients = map[string]sluicev1.MessageServiceClient{}
	}
	if o.clients[url] == nil {
		o.clients[url] = sluicev1.NewMessageServiceClient(s.peers, url)
	}
	return o.clients[url]
}
