// Package embedded runs a Kafka broker inside the process, for use on one machine. It is franz-go's
// kfake, set up so that an acknowledged record survives a crash: every write is synced, no topic is
// created by being used, and the broker's own compaction and expiry never run.
//
// Transactions work but do not survive a crash whole. Sluice uses none.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/sluice/internal/kafka"
)

// Config sets up a broker.
type Config struct {
	// Dir holds the data, and is created if need be. One broker at a time may use it.
	Dir string
	// Listen is a loopback HOST:PORT. By default the port is any that is free.
	Listen string
	// Access is nil if any caller may do anything.
	Access *Access
	// Logger may be nil.
	Logger *slog.Logger
}

// Broker is a running broker.
type Broker struct {
	fake   *kfake.Cluster
	addr   string
	lock   *flock.Flock
	stop   context.CancelFunc
	chores sync.WaitGroup
	topics topicList
	logins *logins // nil without Config.Access
	// publishable has the topics that the publish scope has been granted.
	publishable []string
}

// Start opens the folder and serves it until Close.
func Start(config Config) (*Broker, error) {
	lock, err := openFolder(config.Dir)
	if err != nil {
		return nil, fmt.Errorf("start the embedded Kafka in %s: %w", config.Dir, err)
	}
	b := &Broker{lock: lock}
	if err := b.serve(config); err != nil {
		return nil, errors.Join(fmt.Errorf("start the embedded Kafka in %s: %w", config.Dir, err), lock.Unlock())
	}
	return b, nil
}

func (b *Broker) serve(config Config) error {
	log := cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	dir := filepath.Join(config.Dir, "log")
	if err := forgetRights(dir); err != nil {
		return err
	}
	listener, err := listen(cmp.Or(config.Listen, "127.0.0.1:0"))
	if err != nil {
		return err
	}
	const never = 100 * 365 * 24 * time.Hour
	b.addr = listener.Addr().String()
	var options []kfake.Opt
	if config.Access != nil {
		b.logins = newLogins(config.Access)
		listener, options = guarded{listener, b.logins}, b.logins.options()
	}
	b.fake, err = startCluster(config.Dir, append(options,
		kfake.NumBrokers(1),
		kfake.ClusterID(kafka.EmbeddedClusterID),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
		kfake.DataDir(dir),
		kfake.SyncWrites(),
		kfake.WithLogger(logger{log, &b.topics}),
		kfake.BrokerConfigs(map[string]string{
			"log.cleaner.backoff.ms": strconv.FormatInt(never.Milliseconds(), 10),
			"log.segment.bytes":      strconv.Itoa(32 << 20), // disk is freed a segment at a time
		}),
	))
	if err != nil {
		listener.Close() // kfake may have already
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	b.stop = stop
	b.topics.guard(b.fake)
	if a := config.Access; a != nil {
		if err := errors.Join(b.grantScopes(ctx, a), b.grantTopics(ctx, a.Publishable())); err != nil {
			stop()
			b.fake.Close()
			return fmt.Errorf("give the tokens their rights: %w", err)
		}
		b.chores.Go(func() { b.followTopics(ctx, a, log) })
	}
	b.chores.Go(func() { b.topics.resave(ctx, b.fake) })
	b.chores.Go(func() { b.expireRegularly(ctx, log) })
	return nil
}

func listen(address string) (net.Listener, error) {
	addr, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give kafka.listen as 127.0.0.1:PORT", err)
	}
	if !addr.IP.IsLoopback() {
		return nil, fmt.Errorf("%s is not a loopback address, and this broker has no TLS; listen on 127.0.0.1, or use a Kafka cluster", address)
	}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port in kafka.listen", err)
	}
	return kafkaOnly{listener}, nil
}

// Addr returns the HOST:PORT that clients connect to.
func (b *Broker) Addr() string { return b.addr }

// Close stops the broker and frees its folder. Close its clients first.
func (b *Broker) Close() error {
	b.stop()
	b.chores.Wait()
	b.fake.Close()
	return b.lock.Unlock()
}

// logger passes on kfake's faults, such as a failed write, and drops its chatter.
type logger struct {
	log    *slog.Logger
	topics *topicList
}

func (l logger) Logf(level kfake.LogLevel, format string, args ...any) {
	if level == kfake.LogLevelError || level == kfake.LogLevelWarn {
		detail := fmt.Sprintf(format, args...)
		if strings.HasPrefix(detail, unsavedTopics) {
			l.topics.failures.Add(1)
		}
		l.log.Warn("embedded Kafka", "detail", detail)
	}
}
