package messages_test

import (
	"context"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/twmb/franz-go/pkg/kgo"

	pb "example.com/sluice/client/sluicev1"
	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/avro/avrotest"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/store/cql"
	"example.com/sluice/internal/store/sqlite"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/schemas"
	"example.com/sluice/services/messages"
	"example.com/sluice/topics"
)

// hooked lets a test step in after the store has made a scan or a write.
type hooked struct {
	chat.Store
	scanned atomic.Pointer[func(context.Context, chat.Range) error]
	written atomic.Pointer[func() error]
}

func (h *hooked) Scan(ctx context.Context, q chat.Range) ([]chat.Message, error) {
	found, err := h.Store.Scan(ctx, q)
	if hook := h.scanned.Load(); hook != nil && err == nil {
		err = (*hook)(ctx, q)
	}
	return found, err
}

func (h *hooked) Write(ctx context.Context, w chat.Writes) error {
	err := h.Store.Write(ctx, w)
	if hook := h.written.Swap(nil); hook != nil && err == nil {
		err = (*hook)()
	}
	return err
}

// site is one instance, and what outlasts it.
type site struct {
	*testing.T
	*messages.Service
	config messages.Config
	store  *hooked
	// behind is how far the instance's clock is set back.
	behind    atomic.Int64
	publisher *kgo.Client
	encoder   *avro.Encoder
	stop      func()
}

func newSite(t *testing.T, real bool) *site {
	if real {
		return newSiteOn(t, kafkatest.Real(t), real)
	}
	return newSiteOn(t, kafkatest.Embedded(t), real)
}

func newSiteOn(t *testing.T, cluster *kafka.Cluster, real bool, options ...func(*site)) *site {
	s := &site{T: t, store: &hooked{}}
	s.config = messages.Config{Kafka: cluster, Partitions: 2, Registry: avrotest.NewRegistry(), Logger: testenv.Logger(t)}
	s.config.Store = func(context.Context) (chat.Store, error) { return s.store, nil }
	s.config.Now = func() time.Time { return time.Now().Add(-time.Duration(s.behind.Load())) }
	var db store.Features
	var err error
	if real {
		db, err = cql.Open(t.Context(), cql.Config{Hosts: testenv.Cassandra(t), Keyspace: testenv.Keyspace(t), Logger: s.config.Logger})
	} else {
		db, err = sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	}
	s.must(err)
	t.Cleanup(func() { s.must(db.Close()) })
	s.store.Store, err = db.Messages(t.Context())
	s.must(err)
	s.publisher = kafkatest.Client(t, s.config.Kafka, kgo.DefaultProduceTopic(s.config.Kafka.Name(topics.MessageLog.Name())))
	s.encoder, err = avro.NewEncoder(t.Context(), s.config.Registry, "published", schemas.MessageWrite, avro.AnyChange)
	s.must(err)
	for _, option := range options {
		option(s)
	}
	s.restart()
	t.Cleanup(func() { s.stop() })
	return s
}

func onEach(t *testing.T, test func(*site)) {
	t.Parallel()
	for name, real := range map[string]bool{"embedded_sqlite": false, "apache_cassandra": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newSite(t, real))
		})
	}
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// restart begins again with the present config and an empty cache.
func (s *site) restart() {
	if s.stop != nil {
		s.stop()
	}
	service, err := messages.Open(s.Context(), s.config)
	s.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := service.Run(ctx); err != nil {
			s.Error(err)
		}
	})
	s.Service, s.stop = service, sync.OnceFunc(func() {
		cancel()
		running.Wait()
		service.Close()
	})
}

// send repeats a call while its shard is not being served.
func send[Request, Response any](s *site, method func(context.Context, *connect.Request[Request]) (*connect.Response[Response], error), request *Request) (reply *Response, err error) {
	s.Helper()
	testenv.Eventually(s, func() error {
		var response *connect.Response[Response]
		if response, err = method(s.Context(), connect.NewRequest(request)); err == nil {
			reply = response.Msg
		} else if connect.CodeOf(err) == connect.CodeUnavailable {
			return err
		}
		return nil
	})
	return reply, err
}

var nonces atomic.Int64

func (s *site) create(channel int64, content string) *pb.Message {
	s.Helper()
	reply, err := send(s, s.CreateMessage, &pb.CreateMessageRequest{ChannelId: channel, AuthorId: 7, Content: content, Nonce: strconv.FormatInt(nonces.Add(1), 10)})
	s.must(err)
	return reply.GetMessage()
}

func (s *site) list(request *pb.ListMessagesRequest) []*pb.Message {
	s.Helper()
	reply, err := send(s, s.ListMessages, request)
	s.must(err)
	return reply.GetMessages()
}

// publish writes to the log as another service would. It does not wait for the shard.
func (s *site) publish(op string, channel int64, content string, ids ...int64) {
	s.Helper()
	s.publishAt(table.Null, op, channel, content, ids...)
}

func (s *site) publishAt(edited table.Value, op string, channel int64, content string, ids ...int64) {
	s.Helper()
	var more []table.Value
	for _, id := range ids[1:] {
		more = append(more, table.Int64(id))
	}
	value, err := s.encoder.Append(nil, table.Row{
		table.String(op), table.Int64(channel), table.Int64(ids[0]), table.Int64(7), table.String(content), table.String(""), edited, table.Array(more...),
		table.Null,
	})
	s.must(err)
	s.must(s.publisher.ProduceSync(s.Context(), &kgo.Record{Key: strconv.AppendInt(nil, channel, 10), Value: value}).FirstErr())
}

// applied returns once the channel's shard has applied all that was published, as it does before any write.
func (s *site) applied(channel int64) {
	s.Helper()
	testenv.Eventually(s, func() error {
		_, err := s.EditMessage(s.Context(), connect.NewRequest(&pb.EditMessageRequest{ChannelId: channel, MessageId: 1}))
		if connect.CodeOf(err) == connect.CodeNotFound {
			return nil
		}
		return err
	})
}

func (s *site) queriesOf(do func()) int64 {
	before := s.Status().Queries
	do()
	return s.Status().Queries - before
}
