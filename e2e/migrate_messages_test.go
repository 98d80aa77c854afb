package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"

	"example.com/sluice/client/messages"
	pb "example.com/sluice/client/sluicev1"
	"example.com/sluice/e2e/internal/chathistory"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/control"
	"example.com/sluice/internal/migration"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

// unfailing fails the test if any request does.
type unfailing struct{ *move }

func (u unfailing) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		u.Errorf("%s failed: %v", request.URL, err)
	} else if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotFound { // as an edit that lost to a delete is
		u.Errorf("%s answered %s", request.URL, response.Status)
	}
	return response, err
}

func (m *move) phase(args ...string) control.MessagesMove {
	m.Helper()
	return sluicetest.Decode[control.MessagesMove](m.Project, append([]string{"migrate", "phase"}, args...)...)[0]
}

func (m *move) wantRefused(want string, args ...string) {
	m.Helper()
	if output, err := m.Try(args...); err == nil || !strings.Contains(output+err.Error(), want) {
		m.Fatalf("%v: got %v and %q, want %q", args, err, output, want)
	}
}

func (m *move) awaitPhase(holds func(control.MessagesMove) bool) {
	m.Helper()
	testenv.Eventually(m.T, func() error {
		if now := m.phase(); !holds(now) {
			return fmt.Errorf("the migration is at %+v", now)
		}
		return nil
	})
}

func testLiveMessages(m *move, target *testenv.CassandraCluster) {
	const oldChannel, oldMessages = 1000, 8000
	configure := func(p *sluicetest.Project, store, next string) {
		p.Write("sluice.yaml", fmt.Sprintf("{listen: 127.0.0.1:0, topic_prefix: %s, kafka: {brokers: [%q]}, store: {hosts: [%q], keyspace: %s}, messages: {partitions: 4, %s}}",
			m.TopicPrefix, testenv.Kafka(m.T)[0], store, m.keyspace, next))
	}
	configure(m.Project, m.from, "")
	other := m.Sibling()
	var old strings.Builder
	oldID := func(i int) int64 { return chat.FirstID(time.Date(2020, 1, 1, i, 0, 0, 0, time.UTC)) }
	for i := range oldMessages {
		fmt.Fprintf(&old, `{"channel_id": %d, "message_id": %d, "author_id": 1, "content": "old", "metadata": {"pinned":true}}`+"\n", oldChannel+i%4, oldID(i))
	}
	m.Write("old.jsonl", old.String())
	m.Project.Run("publish", "messages", "old.jsonl")
	m.Project.Run("up", "--until-idle", "--only", "messages")
	instances := []*sluicetest.Process{m.Up("--only", "messages"), other.Up("--only", "messages")}
	testenv.Eventually(m.T, func() error {
		if a, b := instances[0].Metric("sluice_messages_shards"), instances[1].Metric("sluice_messages_shards"); a != 2 || b != 2 {
			return fmt.Errorf("the instances serve %v and %v shards", a, b)
		}
		return nil
	})
	client, err := messages.New(&http.Client{Transport: unfailing{m}}, instances[0].URL(), instances[1].URL())
	must(m.T, err)
	c := &chatCluster{T: m.T, history: chathistory.New(1, 2, 3, 4, 5, 6)}
	ctx, stop := context.WithCancel(m.Context())
	var players sync.WaitGroup
	defer players.Wait()
	defer stop()
	for player := range 2 {
		players.Go(func() {
			c.history.Play(ctx, chathistory.Player{
				Random: rand.New(rand.NewPCG(*killSeed, uint64(player))), Writes: true, Pause: 80 * time.Millisecond,
				Service: func() pb.MessageServiceClient { return client },
			})
		})
	}
	c.flows()

	for _, p := range []*sluicetest.Project{m.Project, other} {
		configure(p, m.from, fmt.Sprintf("next_store: {hosts: [%q]}", m.to))
	}
	m.wantRefused("the phase is old", "migrate", "copy")
	m.wantRefused("the next is dual-write", "migrate", "phase", "new")
	m.phase("dual-write")
	m.phase("old")
	m.cql(m.target, "TRUNCATE KS.messages; TRUNCATE KS.sluice_message_buckets") // which now miss deletes
	m.phase("dual-write")
	m.phase("shadow-reads")
	m.wantRefused("no whole and clean copy", "migrate", "phase", "new-primary")
	m.phase("dual-write")
	var rows int64
	for range 10 {
		rows = killCopy(m.T, m.Project, rows+100, "migrate", "copy", "--rate", "200")
	}
	rows = awaitCopied(m.T, m.Project, 0) // the last copy went on until the kill reached it
	copied := make(chan error, 1)
	go func() {
		_, err := m.Try("migrate", "copy", "--rate", "1000")
		copied <- err
	}()
	awaitCopied(m.T, m.Project, rows)
	if len(copied) > 0 {
		m.Fatalf("the copy ended before its target was restarted: %v", <-copied)
	}
	target.Restart(m.T, 0)
	must(m.T, <-copied)
	m.awaitPhase(func(now control.MessagesMove) bool { return len(now.Obstacles) == 0 && now.Behind < 20 })
	m.Project.Run("migrate", "verify")

	// The target misses a write.
	m.cql(m.source, "UPDATE KS.messages SET content = 'planted' WHERE channel_id = %d AND bucket = %d AND message_id = %d", oldChannel, chat.BucketOf(oldID(0)), oldID(0))
	m.phase("shadow-reads", "--shadow", "100%")
	m.awaitPhase(func(now control.MessagesMove) bool {
		_, err := client.GetMessage(ctx, connect.NewRequest(&pb.GetMessageRequest{ChannelId: oldChannel, MessageId: oldID(0)}))
		return err == nil && now.Differing > 0
	})
	m.wantRefused(fmt.Sprintf("as in message %d of channel %d", oldID(0), oldChannel), "migrate", "phase", "new-primary")
	m.wantRefused("differs in the value of content", "migrate", "verify")
	m.phase("shadow-reads")
	m.wantRefused("no whole and clean verify of messages", "migrate", "phase", "new-primary")
	m.Project.Run("migrate", "verify", "--repair")
	for _, phase := range []string{"new-primary", "shadow-reads", "new-primary"} {
		m.awaitPhase(func(now control.MessagesMove) bool { return len(now.Obstacles) == 0 })
		m.phase(phase)
		c.flows()
	}
	stop()
	players.Wait()
	m.awaitPhase(func(now control.MessagesMove) bool { return now.Behind == 0 })
	if rows := m.wantEqual(migration.MessageTables...); rows < oldMessages {
		m.Fatalf("there are only %d rows", rows)
	}

	m.phase("new")
	m.wantRefused("cannot be undone", "migrate", "phase", "new-primary")
	m.cql(m.source, "TRUNCATE KS.messages")
	for _, instance := range instances {
		instance.Interrupt()
	}
	configure(m.Project, m.to, "")
	last := pb.NewMessageServiceClient(http.DefaultClient, m.Up("--only", "messages").URL())
	for _, channel := range c.history.Channels {
		c.everything(last, channel)
		must(m.T, c.history.Check(channel))
	}
	moved, err := last.GetMessage(m.Context(), connect.NewRequest(&pb.GetMessageRequest{ChannelId: oldChannel, MessageId: oldID(4)}))
	if err != nil || moved.Msg.GetMessage().GetMetadata() != `{"pinned":true}` {
		m.Errorf("an old message is %v, %v", moved, err)
	}
	if kept := len(c.everything(last, oldChannel)); kept != oldMessages/4 {
		m.Errorf("an old channel has %d messages", kept)
	}
}
