package chathistory

import (
	"context"
	"time"

	"connectrpc.com/connect"

	pb "example.com/sluice/client/sluicev1"
)

const callTimeout = 2 * time.Second

// Message has an author of its own, by which it is known before it has an id.
type Message struct {
	ID, Author int64
	Content    string
}

type kind int

const (
	list kind = iota
	create
	edit
	remove
)

// call is one operation on a channel, with its outcome.
type call struct {
	kind    kind
	channel int64
	Message
	ids   []int64
	limit int
	// found says whether an edit found its message, unless it is unanswered. page is a list's, newest first.
	found, unanswered bool
	page              []Message
}

// try makes a call once, and reports whether it was answered. It takes no context, so that an end of play leaves no
// outcome unknown.
func (c *call) try(service pb.MessageServiceClient) bool {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	switch c.kind {
	case create:
		request := &pb.CreateMessageRequest{ChannelId: c.channel, AuthorId: c.Author, Content: c.Content, Nonce: "n"}
		reply, err := service.CreateMessage(ctx, connect.NewRequest(request))
		if err == nil {
			c.ID = reply.Msg.GetMessage().GetId()
		}
		return err == nil || connect.CodeOf(err) == connect.CodeAlreadyExists
	case edit:
		_, err := service.EditMessage(ctx, connect.NewRequest(&pb.EditMessageRequest{ChannelId: c.channel, MessageId: c.ID, Content: c.Content}))
		c.found = err == nil
		return c.found || connect.CodeOf(err) == connect.CodeNotFound
	case remove:
		_, err := service.BulkDeleteMessages(ctx, connect.NewRequest(&pb.BulkDeleteMessagesRequest{ChannelId: c.channel, MessageIds: c.ids}))
		return err == nil
	default:
		var err error
		c.page, err = readPage(ctx, service, &pb.ListMessagesRequest{ChannelId: c.channel, Limit: int32(c.limit)})
		return err == nil
	}
}

func readPage(ctx context.Context, service pb.MessageServiceClient, request *pb.ListMessagesRequest) (page []Message, _ error) {
	reply, err := service.ListMessages(ctx, connect.NewRequest(request))
	if err != nil {
		return nil, err
	}
	for _, m := range reply.Msg.GetMessages() {
		page = append(page, Message{m.GetId(), m.GetAuthorId(), m.GetContent()})
	}
	return page, nil
}
