package mongodb_test

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"example.com/sluice/internal/testenv"
)

// server is a mongod of one test's own, on loopback.
type server struct {
	t            *testing.T
	address, dir string
	flags        []string
	process      *exec.Cmd
	// client is connected directly.
	client *mongo.Client
}

func newServer(t *testing.T, flags ...string) *server {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	s := &server{t: t, address: free.Addr().String(), dir: t.TempDir(), flags: flags}
	s.client = connect(t, "mongodb://"+s.address+"/?directConnection=true&heartbeatFrequencyMS=500")
	s.start()
	t.Cleanup(func() { s.stop(os.Kill) })
	return s
}

func connect(t *testing.T, url string) *mongo.Client {
	client, err := mongo.Connect(options.Client().ApplyURI(url))
	must(t, err)
	t.Cleanup(func() { _ = client.Disconnect(t.Context()) }) // which has ended, so nothing waits for a dead server
	return client
}

func (s *server) start() {
	_, port, _ := net.SplitHostPort(s.address)
	s.process = exec.Command("setpriv", append([]string{
		"--pdeathsig", "KILL", testenv.Mongod(s.t), // so that it ends even if the tests crash
		"--dbpath", s.dir, "--bind_ip", "127.0.0.1", "--port", port, "--nounixsocket", "--logpath", filepath.Join(s.t.TempDir(), "log"),
		"--wiredTigerCacheSizeGB", "0.25", "--journalCommitInterval", "20", "--setParameter", "diagnosticDataCollectionEnabled=false",
		"--setParameter", "shutdownTimeoutMillisForSignaledShutdown=0",
	}, s.flags...)...)
	s.process.Env, s.process.Stderr = []string{}, s.t.Output()
	must(s.t, s.process.Start())
	testenv.Eventually(s.t, func() error {
		conn, err := net.Dial("tcp", s.address)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (s *server) stop(signal os.Signal) {
	_ = s.process.Process.Signal(signal) // it may have ended
	_ = s.process.Wait()                 // it ends by the signal
}

func (s *server) url() string         { return "mongodb://" + s.address + "/shop" }
func (s *server) db() *mongo.Database { return s.client.Database("shop") }

func (s *server) admin(command string) (bson.Raw, error) {
	return s.client.Database("admin").RunCommand(s.t.Context(), parse(s.t, command)).Raw()
}

func (s *server) awaitRole(role string) {
	testenv.Eventually(s.t, func() error {
		reply, err := s.admin(`{"hello": 1}`)
		if has, _ := reply.Lookup(role).BooleanOK(); err == nil && !has {
			err = errors.New("the server does not say " + role)
		}
		return err
	})
}

const primary, secondary = "isWritablePrimary", "secondary"

// newReplicaSet returns its members, of which the first is the primary.
func newReplicaSet(t *testing.T, size int, flags ...string) (set []*server) {
	var members []bson.M
	for i := range size {
		set = append(set, newServer(t, append([]string{"--replSet", "own"}, flags...)...))
		members = append(members, bson.M{"_id": i, "host": set[i].address})
	}
	config := bson.M{"_id": "own", "members": members, "settings": bson.M{"heartbeatIntervalMillis": 200, "electionTimeoutMillis": 60_000}}
	must(t, set[0].client.Database("admin").RunCommand(t.Context(), bson.M{"replSetInitiate": config}).Err())
	for _, s := range set[1:] {
		s.awaitRole(secondary)
	}
	if size > 1 {
		set[0].stepUp()
	}
	set[0].awaitRole(primary)
	return set
}

func (s *server) stepUp() {
	testenv.Eventually(s.t, func() error {
		_, err := s.admin(`{"replSetStepUp": 1}`)
		return err
	})
	s.awaitRole(primary)
}

// tinyOplog has frequent checkpoints, since only what one covers is discarded.
var tinyOplog = []string{"--oplogSize", "1", "--syncdelay", "1"}

// overrunOplog writes elsewhere until the oplog has discarded all that it has now.
func (s *server) overrunOplog() {
	reply, err := s.admin(`{"hello": 1}`)
	must(s.t, err)
	last, filler := reply.Lookup("lastWrite", "opTime", "ts"), bson.M{"text": strings.Repeat("x", 500_000)}
	testenv.Eventually(s.t, func() error {
		_, err := s.client.Database("other").Collection("filler").InsertOne(s.t.Context(), filler)
		must(s.t, err)
		err = s.client.Database("local").Collection("oplog.rs").FindOne(s.t.Context(), bson.M{"ts": bson.M{"$lte": last}}).Err()
		if !errors.Is(err, mongo.ErrNoDocuments) {
			return errors.Join(err, errors.New("the oplog has old entries"))
		}
		return nil
	})
}

// transact returns before a majority has the transaction, which capture must then wait for.
func transact(db *mongo.Database, steps func(context.Context) error) error {
	settings := options.Transaction().SetWriteConcern(writeconcern.W1())
	return db.Client().UseSession(context.Background(), func(ctx context.Context) error {
		_, err := mongo.SessionFromContext(ctx).WithTransaction(ctx, func(ctx context.Context) (any, error) { return nil, steps(ctx) }, settings)
		return err
	})
}
