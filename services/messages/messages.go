// Package messages serves channels' chat messages. A channel belongs to one partition of the log, its shard,
// and a shard has one owner, through which all its reads and writes pass.
//
// The owner appends a write to the log, applies the log in order to its memory and then to the store, and
// only then answers. It answers reads while it holds a lease, which its successor waits out. So a read that
// starts after a write was answered sees that write, whichever process is killed, frozen or cut off.
package messages

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"example.com/sluice/internal/admission"
	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/topics"
)

// The limits on one request.
const (
	MaxContentBytes = 16 << 10
	MaxNonceBytes   = 64
	// MaxPage bounds a list and a bulk delete.
	MaxPage     = 100
	DefaultPage = 50
	// Timeout bounds a request, forwarding included.
	Timeout = 10 * time.Second
)

// Config sets up one instance. A zero among its numbers is the default.
type Config struct {
	// Partitions and Retention are the topics'.
	Partitions int32
	Retention  time.Duration
	// Group is the same for all the instances that share a store. With none there is one instance, which owns every shard.
	Group string
	// Advertise is the URL at which the other instances, and clients, reach this one.
	Advertise string
	Peers     PeerSecurity
	// CacheBytes bounds the cache, by default at DefaultCacheBytes. A negative number turns it off.
	CacheBytes int64
	// Memory admits requests. If it is nil, all are.
	Memory *admission.Pool
	// ChannelQueries and Queries bound the reads that are in the store at once, for one channel (4) and for all (256).
	ChannelQueries, Queries int
	// SkipGaps lets a shard go on after records that expired before they were applied.
	SkipGaps bool

	Kafka    *kafka.Cluster
	Registry avro.Registry
	// Store and NextStore return what the settings name, and open it at first. The phase says which is used.
	Store, NextStore func(context.Context) (chat.Store, error)
	Logger           *slog.Logger
	// Now is the clock for ids and edits, and time.Now if nil.
	Now func() time.Time
}

// Service is one instance. It is safe for concurrent use.
type Service struct {
	Config
	codec    *codec
	producer *kgo.Client
	cache    *cache
	queries  *semaphore.Weighted
	requests atomic.Int64
	traffic  traffic
	owners   owners
	peers    *http.Client
	stages   stages
	// followers serve the secondary store. A shard does not wait for its own, since that store may hang.
	followers sync.WaitGroup

	// seats has one entry for each partition.
	seats []seat
}

// seat is what this instance has to do with a partition.
type seat struct {
	// assigned says that it is this instance's to serve, and serving is the shard once it does.
	assigned atomic.Bool
	serving  atomic.Pointer[shard]
	// claimed is the shard from when its marker is in the log.
	claimed atomic.Pointer[shard]
	// failure is why the shard last stopped, until it serves again.
	failure atomic.Pointer[error]
}

func ensureTopics(ctx context.Context, cfg Config) error {
	return cfg.Kafka.Ensure(ctx,
		topics.MessageLog.Sized(topics.MessageLog.Name(), cfg.Partitions, cfg.Retention),
		topics.MessageResults.Sized(topics.MessageResults.Name(), cfg.Partitions, cfg.Retention),
		topics.Phases.Topic())
}

// Open prepares an instance, which owns no shard until it runs. The caller closes it.
func Open(ctx context.Context, cfg Config) (s *Service, err error) {
	if cfg.Now == nil {
		cfg.Now = time.Now
	}
	cfg.ChannelQueries, cfg.Queries = cmp.Or(cfg.ChannelQueries, 4), cmp.Or(cfg.Queries, 256)
	peers := &http.Transport{MaxIdleConnsPerHost: 4096, IdleConnTimeout: time.Minute, DisableCompression: true}
	cfg.Peers.apply(peers)
	s = &Service{
		Config: cfg, cache: newCache(cmp.Or(cfg.CacheBytes, DefaultCacheBytes)), queries: semaphore.NewWeighted(int64(cfg.Queries)),
		seats: make([]seat, cfg.Partitions), peers: &http.Client{Transport: peers},
	}
	if err = ensureTopics(ctx, cfg); err == nil {
		s.codec, err = newCodec(ctx, cfg)
	}
	if err == nil {
		s.producer, err = cfg.Kafka.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.RecordDeliveryTimeout(appendTimeout),
			// Each shard bounds its own records. Those that wait for a dead broker would use up a bound on all.
			kgo.MaxBufferedBytes(0), kgo.MaxBufferedRecords(math.MaxInt32))
	}
	if err != nil {
		return nil, fmt.Errorf("start the message service: %w", err)
	}
	return s, nil
}

// Close releases the instance once Run has returned.
func (s *Service) Close() {
	s.producer.Close()
	s.peers.CloseIdleConnections()
}

// Run serves this instance's share of the shards until ctx ends, and then hands them over and returns nil.
// A shard that fails starts again, and holds up no other.
func (s *Service) Run(ctx context.Context) error {
	leaders, err := s.Kafka.Leaders(topics.MessageLog.Name())
	if err != nil {
		return err
	}
	defer leaders.Close()
	share := func() kafka.Share { return kafka.Share{Partitions: s.partitions(), Lasts: ctx} }
	if s.Group != "" {
		member, err := s.Kafka.Join(s.group(), topics.MessageLog.Name(), s.Advertise, s.Logger)
		if err != nil {
			return err
		}
		defer member.Close()
		share = member.Share
	}
	var running sync.WaitGroup
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	running.Go(func() { s.watch(watching, leaders) })
	running.Go(func() { s.followStages(watching) })
	keepers := map[int32]*keeper{}
	for ctx.Err() == nil {
		now := share()
		s.reassign(ctx, keepers, now.Partitions)
		select {
		case <-now.Lasts.Done():
		case <-ctx.Done():
		}
	}
	s.reassign(ctx, keepers, nil)
	stopWatching()
	running.Wait()
	s.followers.Wait()
	return nil
}

func (s *Service) group() string { return groupNamed(s.Group) }

func groupNamed(group string) string { return topics.MessageLog.Group + group }

// OwnedShards counts the shards that some instance of a Config's Group has.
func OwnedShards(ctx context.Context, cluster *kafka.Cluster, group string, shards int32) (int, error) {
	owners, err := cluster.Owners(ctx, groupNamed(group), topics.MessageLog.Name(), shards)
	return len(slices.DeleteFunc(owners, func(url string) bool { return url == "" })), err
}

func (s *Service) partitions() []int32 {
	all := make([]int32, s.Partitions)
	for i := range all {
		all[i] = int32(i)
	}
	return all
}
