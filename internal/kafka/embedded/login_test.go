package embedded

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/sluice/internal/access"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/topics"
)

const publishToken, readToken, bothToken, adminToken = "p-0123456789abcdef", "r-0123456789abcdef", "b-0123456789abcdef", "a-0123456789abcdef"

func someTokens() access.Tokens {
	tokens := access.Tokens{}
	tokens.Grant("", publishToken, access.Publish)
	tokens.Grant("", readToken, access.Read)
	tokens.Grant("", bothToken, access.Publish|access.Read)
	tokens.Grant("", adminToken, access.Administer)
	return tokens
}

func logIn(t *testing.T, broker *Broker, login *kafka.SASL) (*kafka.Cluster, *kgo.Client) {
	t.Helper()
	cluster := testenv.Value(kafka.Connect(kafka.Config{Brokers: []string{broker.Addr()}, SASL: login}))
	t.Cleanup(cluster.Close)
	client := testenv.Value(cluster.Client())
	t.Cleanup(client.Close)
	return cluster, client
}

func withToken(token string) *kafka.SASL {
	return &kafka.SASL{Mechanism: kafka.Plain, User: administrator, Password: token}
}

// rightsOf tries each kind of request, and names those that succeed.
func rightsOf(t *testing.T, broker *Broker, token string) string {
	cluster, client := logIn(t, broker, withToken(token))
	ctx, admin := t.Context(), kadm.NewClient(client)
	write := func(topic string) error { return client.ProduceSync(ctx, &kgo.Record{Topic: topic}).FirstErr() }
	read := func() error {
		for _, err := range cluster.Scan(ctx, kafka.Span{Topic: "clicks", To: 1}) {
			return err
		}
		return nil
	}
	commit := func(group string) error {
		var offsets kadm.Offsets
		offsets.AddOffset("clicks", 0, 0, -1)
		return admin.CommitAllOffsets(ctx, group, offsets)
	}
	_, created := admin.CreateTopic(ctx, 1, 1, nil, "of-"+token[:1])
	var rights []string
	for _, try := range []struct {
		name string
		err  error
	}{
		{"publish", write("clicks")}, {"forge", write("shop.public.orders")}, {"read", read()},
		{"group", commit("mine")}, {"own-group", commit("sluice.messages.x")}, {"create", created},
	} {
		if try.err == nil {
			rights = append(rights, try.name)
		} else if !strings.Contains(try.err.Error(), "AUTHORIZATION_FAILED") && !errors.Is(try.err, kerr.UnknownTopicOrPartition) {
			t.Errorf("%s: %v", try.name, try.err)
		}
	}
	return strings.Join(rights, " ")
}

func TestTokensKeepTheirScopes(t *testing.T) {
	var publishable atomic.Pointer[[]string]
	publishable.Store(&[]string{"clicks"})
	broker := testenv.Value(Start(Config{Dir: t.TempDir(), Access: &Access{
		Tokens: someTokens(), Publishable: func() []string { return *publishable.Load() }, OwnGroups: "sluice",
	}}))
	t.Cleanup(func() { must(t, broker.Close()) })
	cluster, client := logIn(t, broker, broker.Login())
	must(t, cluster.Ensure(t.Context(), topics.Topic{Name: "clicks", Partitions: 1}, topics.Topic{Name: "shop.public.orders", Partitions: 1},
		topics.Topic{Name: "views", Partitions: 1}))
	must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "clicks"}).FirstErr())
	must(t, broker.expire(t.Context(), time.Now()))
	for token, want := range map[string]string{
		publishToken: "publish", readToken: "read group", bothToken: "publish read group",
		adminToken: "publish forge read group own-group create",
	} {
		if got := rightsOf(t, broker, token); got != want {
			t.Errorf("token %.1s can %q, want %q", token, got, want)
		}
	}

	publishable.Store(&[]string{"views"})
	testenv.Eventually(t, func() error {
		_, client := logIn(t, broker, withToken(publishToken))
		return client.ProduceSync(t.Context(), &kgo.Record{Topic: "views"}).FirstErr()
	})
	if got := rightsOf(t, broker, publishToken); got != "" {
		t.Errorf("once its topic is gone from the project, the token can %q", got)
	}
}

func TestOnlyAPresentTokenLogsIn(t *testing.T) {
	config := Config{Dir: t.TempDir(), Access: &Access{Tokens: someTokens(), Publishable: func() []string { return nil }, OwnGroups: "sluice"}}
	try := func(broker *Broker, login *kafka.SASL) error {
		cluster, _ := logIn(t, broker, login)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := cluster.Extent(ctx, "clicks")
		return err
	}
	broker := testenv.Value(Start(config))
	cluster, _ := logIn(t, broker, withToken(adminToken))
	must(t, cluster.Ensure(t.Context(), topics.Topic{Name: "clicks", Partitions: 1}))
	former := broker.Login()
	must(t, broker.Close())
	if saved := testenv.Value(os.ReadFile(filepath.Join(config.Dir, "log", "sasl.json"))); strings.Contains(string(saved), adminToken) {
		t.Error("the folder holds a token")
	}

	config.Access.Tokens = access.Tokens{}
	config.Access.Tokens.Grant("", readToken, access.Read)
	broker = testenv.Value(Start(config))
	must(t, errors.Join(try(broker, broker.Login()), try(broker, withToken(readToken))))
	for _, login := range []*kafka.SASL{
		withToken(adminToken), former, {Mechanism: kafka.ScramSHA256, User: "admin", Password: "admin"},
	} {
		if err := try(broker, login); !errors.Is(err, kerr.SaslAuthenticationFailed) {
			t.Errorf("with a wrong login: %v", err)
		}
	}
	conn := testenv.Value(net.Dial("tcp", broker.Addr()))
	defer conn.Close()
	testenv.Value(conn.Write(kmsg.NewRequestFormatter().AppendRequest(nil, kmsg.NewPtrMetadataRequest(), 1)))
	if reply, _ := io.ReadAll(conn); len(reply) > 0 {
		t.Errorf("with no login, the broker answered %q", reply)
	}
	must(t, broker.Close())

	config.Access = nil
	broker = testenv.Value(Start(config))
	defer broker.Close()
	must(t, try(broker, nil))
}

// scripted is a caller that sends some bytes and reads nothing.
type scripted struct {
	net.Conn
	sent io.Reader
}

func (s scripted) Read(p []byte) (int, error)    { return s.sent.Read(p) }
func (scripted) Write(p []byte) (int, error)     { return len(p), nil }
func (scripted) SetReadDeadline(time.Time) error { return nil }
func (scripted) Close() error                    { return nil }

func FuzzNoLoginWithoutAToken(f *testing.F) {
	for version := range int16(3) {
		for _, auth := range []string{"\x00nobody\x00", "\x00\x00", "\x00u\x00" + readToken, "n,,n=admin,r=x"} {
			request := &kmsg.SASLAuthenticateRequest{Version: version, SASLAuthBytes: []byte(auth)}
			f.Add(string(kmsg.NewRequestFormatter().AppendRequest(nil, request, 1)))
		}
	}
	logins := newLogins(&Access{Tokens: someTokens()})
	f.Fuzz(func(t *testing.T, sent string) {
		conn := &guardedConn{Conn: scripted{sent: strings.NewReader(sent)}, logins: logins}
		_, _ = io.ReadAll(conn) // which ends with the refusal
		if conn.admitted && !strings.Contains(sent, "-0123456789abcdef") {
			t.Error("the caller was let in")
		}
	})
}
