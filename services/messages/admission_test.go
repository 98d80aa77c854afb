package messages_test

import (
	"net/http/httptest"
	"strings"
	"testing"

	"connectrpc.com/connect"

	pb "example.com/sluice/client/sluicev1"
	"example.com/sluice/internal/admission"
	"example.com/sluice/services/messages"
)

func TestRequestsAreRefusedWhileMemoryIsInUse(t *testing.T) {
	const size = 1 << 20
	s, pool := newSite(t, false), admission.NewPool(size)
	s.config.Memory = pool
	s.restart()
	content := strings.Repeat("x", messages.MaxContentBytes)
	s.create(1, content)
	server := httptest.NewServer(s.Handler())
	defer server.Close()
	client := pb.NewMessageServiceClient(server.Client(), server.URL)
	first, second := pool.Lease(), pool.Lease()
	s.must(first.Grow(size / 2))
	s.must(second.Grow(size/2 - 1000))

	_, err := send(s, client.CreateMessage, &pb.CreateMessageRequest{ChannelId: 1, AuthorId: 7, Content: content, Nonce: "refused"})
	if connect.CodeOf(err) != connect.CodeResourceExhausted {
		t.Errorf("a write gave %v", err)
	}
	list := &pb.ListMessagesRequest{ChannelId: 1}
	if _, err := send(s, client.ListMessages, list); connect.CodeOf(err) != connect.CodeResourceExhausted {
		t.Errorf("a read gave %v", err)
	}
	first.Release()
	if page, err := send(s, client.ListMessages, list); err != nil || len(page.GetMessages()) != 1 {
		t.Errorf("with memory free, a read gave %d messages, %v", len(page.GetMessages()), err)
	}
}
