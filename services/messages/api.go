package messages

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	pb "example.com/sluice/client/sluicev1"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/strictjson"
)

// Route is the http.ServeMux pattern under which to mount a Service's Handler.
const Route = "/" + pb.MessageServiceName + "/"

// Handler serves sluice.v1.MessageService, in gRPC and in JSON.
func (s *Service) Handler() http.Handler {
	// JSON may spell a byte in six. Compressing a page takes longer than sending it.
	_, handler := pb.NewMessageServiceHandler(s, connect.WithReadMaxBytes(8*(MaxContentBytes+chat.MaxMetadataBytes)), connect.WithCompressMinBytes(math.MaxInt),
		strictjson.Codecs(editGivesContent), connect.WithInterceptors(connect.UnaryInterceptorFunc(admitPages)))
	return s.admit(handler)
}

// editGivesContent tells an edit that leaves content out from one that empties it, which protobuf's encoding cannot.
func editGivesContent(request proto.Message, text []byte) error {
	if edit, ok := request.(*pb.EditMessageRequest); !ok || edit.GetContent() != "" {
		return nil
	}
	var given struct {
		Content *string `json:"content"`
	}
	if json.Unmarshal(text, &given) != nil || given.Content == nil {
		return chat.ErrNoContent
	}
	return nil
}

func invalid(err error) error { return connect.NewError(connect.CodeInvalidArgument, err) }

// writeThrough has a channel's owner make a write.
func writeThrough[Request, Response any](ctx context.Context, s *Service, call *connect.Request[Request], w write,
	method method[Request, Response], reply func(*pb.Message) *Response,
) (*connect.Response[Response], error) {
	if err := w.check(); err != nil {
		return nil, invalid(err)
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return route(ctx, s, w.channel, w.op, call, method, func(sh *shard) (*Response, error) {
		message, err := sh.submit(ctx, w)
		return reply(message), err
	})
}

// CreateMessage implements sluicev1.MessageServiceHandler.
func (s *Service) CreateMessage(ctx context.Context, call *connect.Request[pb.CreateMessageRequest]) (*connect.Response[pb.CreateMessageResponse], error) {
	r := call.Msg
	m := chat.Message{Author: r.GetAuthorId(), Content: r.GetContent(), Metadata: r.GetMetadata()}
	w := write{op: opCreate, channel: r.GetChannelId(), Message: m, nonce: r.GetNonce()}
	return writeThrough(ctx, s, call, w, pb.MessageServiceClient.CreateMessage, func(m *pb.Message) *pb.CreateMessageResponse {
		return &pb.CreateMessageResponse{Message: m}
	})
}

// EditMessage implements sluicev1.MessageServiceHandler.
func (s *Service) EditMessage(ctx context.Context, call *connect.Request[pb.EditMessageRequest]) (*connect.Response[pb.EditMessageResponse], error) {
	r := call.Msg
	w := write{op: opEdit, channel: r.GetChannelId(), Message: chat.Message{ID: r.GetMessageId(), Content: r.GetContent(), Metadata: r.GetMetadata()}}
	return writeThrough(ctx, s, call, w, pb.MessageServiceClient.EditMessage, func(m *pb.Message) *pb.EditMessageResponse {
		return &pb.EditMessageResponse{Message: m}
	})
}

// DeleteMessage implements sluicev1.MessageServiceHandler.
func (s *Service) DeleteMessage(ctx context.Context, call *connect.Request[pb.DeleteMessageRequest]) (*connect.Response[pb.DeleteMessageResponse], error) {
	w := write{op: opDelete, channel: call.Msg.GetChannelId(), Message: chat.Message{ID: call.Msg.GetMessageId()}}
	return writeThrough(ctx, s, call, w, pb.MessageServiceClient.DeleteMessage, func(*pb.Message) *pb.DeleteMessageResponse {
		return &pb.DeleteMessageResponse{}
	})
}

// BulkDeleteMessages implements sluicev1.MessageServiceHandler.
func (s *Service) BulkDeleteMessages(ctx context.Context, call *connect.Request[pb.BulkDeleteMessagesRequest]) (*connect.Response[pb.BulkDeleteMessagesResponse], error) {
	ids := call.Msg.GetMessageIds()
	if len(ids) == 0 {
		return nil, invalid(errors.New("message_ids is empty"))
	}
	w := write{op: opDelete, channel: call.Msg.GetChannelId(), Message: chat.Message{ID: ids[0]}, more: ids[1:]}
	return writeThrough(ctx, s, call, w, pb.MessageServiceClient.BulkDeleteMessages, func(*pb.Message) *pb.BulkDeleteMessagesResponse {
		return &pb.BulkDeleteMessagesResponse{}
	})
}

// GetMessage implements sluicev1.MessageServiceHandler.
func (s *Service) GetMessage(ctx context.Context, call *connect.Request[pb.GetMessageRequest]) (*connect.Response[pb.GetMessageResponse], error) {
	channel, id := call.Msg.GetChannelId(), call.Msg.GetMessageId()
	if channel <= 0 || id <= 0 {
		return nil, invalid(errors.New("channel_id and message_id must be positive"))
	}
	return route(ctx, s, channel, "get", call, pb.MessageServiceClient.GetMessage, func(sh *shard) (*pb.GetMessageResponse, error) {
		found, err := sh.read(ctx, channel, question{down: id, older: 1, floor: id})
		if err != nil || len(found) == 0 {
			return nil, cmp.Or(err, errNoMessage)
		}
		return &pb.GetMessageResponse{Message: found[0]}, nil
	})
}

// ListMessages implements sluicev1.MessageServiceHandler.
func (s *Service) ListMessages(ctx context.Context, call *connect.Request[pb.ListMessagesRequest]) (*connect.Response[pb.ListMessagesResponse], error) {
	channel := call.Msg.GetChannelId()
	q, err := questionOf(call.Msg)
	if err != nil {
		return nil, invalid(err)
	}
	return route(ctx, s, channel, "list", call, pb.MessageServiceClient.ListMessages, func(sh *shard) (*pb.ListMessagesResponse, error) {
		found, err := sh.read(ctx, channel, q)
		return &pb.ListMessagesResponse{Messages: found}, err
	})
}

func questionOf(r *pb.ListMessagesRequest) (question, error) {
	limit := int(cmp.Or(r.GetLimit(), DefaultPage))
	q := question{down: math.MaxInt64, older: limit, floor: 1}
	switch {
	case r.GetChannelId() <= 0:
		return q, errors.New("channel_id must be positive")
	case limit < 1 || limit > MaxPage:
		return q, fmt.Errorf("limit is %d, and must be from 1 to %d", limit, MaxPage)
	case min(r.GetBefore(), r.GetAfter(), r.GetAround()) < 0:
		return q, errors.New("before, after and around cannot be negative")
	}
	const highest = math.MaxInt64 - 1 // no message has an id near it
	switch r.GetAnchor().(type) {
	case *pb.ListMessagesRequest_Before:
		q.down = r.GetBefore() - 1
	case *pb.ListMessagesRequest_After:
		q = question{up: min(r.GetAfter(), highest) + 1, newer: limit}
	case *pb.ListMessagesRequest_Around:
		q.up, q.newer, q.down, q.older = min(r.GetAround(), highest)+1, limit/2, r.GetAround(), limit-limit/2
	}
	return q, nil
}

// GetShards implements sluicev1.MessageServiceHandler.
func (s *Service) GetShards(ctx context.Context, _ *connect.Request[pb.GetShardsRequest]) (*connect.Response[pb.GetShardsResponse], error) {
	owners, err := s.ownerURLs(ctx)
	if err != nil {
		return nil, wireError(err)
	}
	return connect.NewResponse(&pb.GetShardsResponse{Owners: owners}), nil
}
