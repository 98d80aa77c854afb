package messages

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/stored"
	"example.com/sluice/topics"
)

// position is all that follows from a partition's records before an offset. It is the shard's checkpoint.
type position struct {
	Format  int    `json:"format"`
	TopicID string `json:"topic_id"`
	Offset  int64  `json:"offset"`
	// Mark is that of the last record before Offset.
	Mark kafka.Mark `json:"mark,omitzero"`
	// Epoch is that of the last claim, and Held says that its owner has not released the shard.
	Epoch int64 `json:"epoch"`
	Held  bool  `json:"held"`
	// Stamp and LastID are the highest so far.
	Stamp  int64 `json:"stamp"`
	LastID int64 `json:"last_id"`
}

var errReplaced = errors.New("another instance has claimed the shard")

// shard is one epoch of owning a partition. One goroutine runs it, and others only read it and give it orders.
type shard struct {
	*Service
	partition int32
	// epoch is set before the shard is published to other goroutines.
	epoch     int64
	at, saved position
	// stage and store are set likewise. mirror is the store too, while there is a secondary.
	stage    stage
	store    chat.Store
	mirror   *mirror
	shadowed chan shadowRead
	// listed holds, for some channels, a bucket that the store is known to list.
	listed  *simplelru.LRU[int64, int32]
	results *emitter

	orders chan *order
	// waiting holds the orders whose records are in the log, by offset.
	waiting map[int64]*order
	// ended is closed once the shard takes no more orders.
	ended chan struct{}

	// The watcher sets these. It has looked at the log before watched, and signals news.
	watched  atomic.Pointer[kafka.Cursor]
	lease    atomic.Int64
	replaced atomic.Bool
	news     chan struct{}

	// channels is guarded by the cache's lock, and nil once the shard has ended.
	channels map[int64]*channel
}

const (
	// batchWrites bounds the records that are appended, or applied, together.
	batchWrites        = 500
	maxOrders          = 4096
	listedChannels     = 4096
	checkpointInterval = time.Second
	// appendTimeout outlasts Kafka's wait for a replica that has died, since a shard whose append fails stops its reads too.
	appendTimeout = 45 * time.Second
)

func (s *Service) newShard(partition int32) *shard {
	listed, _ := simplelru.NewLRU[int64, int32](listedChannels, nil) // it fails only for a size below one
	return &shard{
		Service: s, partition: partition, listed: listed, results: newEmitter(), channels: map[int64]*channel{},
		orders: make(chan *order, maxOrders), waiting: map[int64]*order{}, ended: make(chan struct{}), news: make(chan struct{}, 1),
		shadowed: make(chan shadowRead, 16),
	}
}

// run claims the shard and serves it until ctx ends or another stage is due, or with once, only catches up.
func (sh *shard) run(ctx context.Context, once bool) (err error) {
	seat := &sh.seats[sh.partition]
	stopServing := func() {
		seat.serving.CompareAndSwap(sh, nil)
		seat.claimed.CompareAndSwap(sh, nil)
		sh.cache.drop(sh)
	}
	emitting, stopEmitting := context.WithCancel(context.WithoutCancel(ctx))
	var emitter sync.WaitGroup
	emitter.Go(func() { sh.results.run(emitting, sh.append) })
	defer emitter.Wait()
	defer stopEmitting()
	defer close(sh.ended)
	defer stopServing()
	if err := sh.claim(ctx); err != nil {
		return err
	}
	work, stop := drain.Context(ctx)
	defer stop()
	if !once {
		seat.failure.Store(nil)
		seat.serving.Store(sh)
		if sh.mirror != nil {
			following, stop := context.WithCancel(ctx)
			defer stop()
			sh.followers.Go(func() { sh.mirror.follow(following) })
			sh.followers.Go(func() { sh.compareShadows(following) })
		}
		if err := sh.serve(ctx, work); err != nil {
			return err
		}
	}
	stopServing()
	if lease := time.Duration(sh.lease.Load()); !once && lease != 0 && uptime() > lease+leaseTime {
		return nil // its broker is away, and a release would only keep the other shards' next owners waiting
	}
	return sh.release(work)
}

// load finds the store and reads the checkpoint, which it holds against what the log has.
func (sh *shard) load(ctx context.Context, extent kafka.Extent) error {
	if err := sh.openStore(ctx); err != nil {
		return err
	}
	text, err := sh.store.Checkpoint(ctx, sh.partition)
	if err != nil {
		return err
	}
	start, end := extent.Start[sh.partition], extent.End[sh.partition]
	if sh.at, err = stored.Decode[position]([]byte(text), format); err != nil {
		return fmt.Errorf("read its checkpoint: %w", err)
	}
	if text == "" {
		sh.at = position{Format: format, TopicID: extent.ID}
	}
	sh.saved = sh.at
	gap := &kafka.GapError{Topic: sh.codec.logTopic, Partition: sh.partition, Offset: sh.at.Offset, Recreated: sh.at.TopicID != extent.ID}
	if !gap.Recreated && start <= sh.at.Offset && sh.at.Offset <= end {
		gaps, err := sh.Kafka.Truncations(ctx, topics.MessageLog.Name(), extent.ID, kafka.Marks{sh.partition: sh.at.Mark})
		if len(gaps) == 0 {
			return err
		}
		gap = gaps[0]
	}
	if !sh.SkipGaps {
		return fmt.Errorf("%w; the store may lack some writes: restore it, or set messages.skip_gaps to go on without them, which undoes their edits and deletes", gap)
	}
	sh.Logger.Warn("going on after a gap", "error", gap, "role", "messages", "shard", sh.partition)
	sh.at.TopicID, sh.at.Offset, sh.at.Epoch, sh.at.Held = extent.ID, start, 0, true
	sh.at.Mark = kafka.Mark{}
	// Writes after the checkpoint may be in the store, under stamps and ids up to the present.
	sh.at.Stamp, sh.at.LastID = max(sh.at.Stamp, sh.Now().UnixMicro()), max(sh.at.LastID, chat.FirstID(sh.Now()))
	return nil
}

func (sh *shard) mark(ctx context.Context, marker string) (offset int64, err error) {
	r := sh.codec.owned(sh.partition, sh.epoch)
	r.Headers = append(r.Headers, kgo.RecordHeader{Key: markerHeader, Value: []byte(marker)})
	if err := sh.append(ctx, r); err != nil {
		return 0, err
	}
	return r.Offset, sh.checkLanding(r)
}

// checkLanding fails if a new record got an offset that the shard has applied, as in a log that has lost its end.
func (sh *shard) checkLanding(r *kgo.Record) error {
	if r.Offset >= sh.at.Offset {
		return nil
	}
	return &kafka.GapError{Topic: r.Topic, Partition: r.Partition, Offset: sh.at.Offset - 1, Truncated: true, Resume: r.Offset}
}

func (s *Service) append(ctx context.Context, records ...*kgo.Record) error {
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	if err := s.producer.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("write topic %s: %w", records[0].Topic, err)
	}
	return nil
}

// claim voids all that earlier owners may yet append, waits until none of them answers, and applies the log.
func (sh *shard) claim(ctx context.Context) error {
	extent, err := sh.Kafka.PartitionExtent(ctx, topics.MessageLog.Name(), sh.partition)
	if err == nil {
		err = sh.load(ctx, extent)
	}
	if err != nil {
		return err
	}
	offset, err := sh.mark(ctx, claimMarker)
	if err != nil {
		return err
	}
	sh.epoch = offset + 1
	sh.watched.Store(&kafka.Cursor{TopicID: extent.ID, Partition: sh.partition, Next: offset + 1})
	sh.seats[sh.partition].claimed.Store(sh)
	if free := !sh.at.Held && sh.at.Offset == offset; !free && !sleep(ctx, leaseTime+leaseTime/10) { // clocks' rates differ a little
		return ctx.Err()
	}
	if err := sh.confirmStage(ctx); err != nil {
		return err
	}
	if err := sh.catchUp(ctx, offset+1); err != nil {
		return err
	}
	return sh.announceStage(ctx)
}

func (sh *shard) serve(ctx, work context.Context) error {
	ticker := time.NewTicker(checkpointInterval)
	defer ticker.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return nil
		case first := <-sh.orders:
			batch := []*order{first}
			for len(batch) < batchWrites && len(sh.orders) > 0 {
				batch = append(batch, <-sh.orders)
			}
			err = sh.obey(work, batch)
		case <-sh.news:
			if err = sh.catchUp(work, sh.watched.Load().Next); err == nil && sh.replaced.Load() {
				err = errReplaced
			}
		case <-ticker.C:
			if sh.dueForNextStage() {
				return nil
			}
			err = sh.checkpoint(work)
		}
		if err != nil {
			return err
		}
	}
}

// catchUp applies the log up to an offset.
func (sh *shard) catchUp(ctx context.Context, to int64) error {
	var batch []*kgo.Record
	saved := time.Now()
	span := kafka.Span{Topic: topics.MessageLog.Name(), TopicID: sh.at.TopicID, Partition: sh.partition, From: sh.at.Offset, To: to, After: sh.at.Mark}
	for r, err := range sh.Kafka.Scan(ctx, span) {
		if err != nil {
			return err
		}
		if batch = append(batch, r); len(batch) < batchWrites {
			continue
		}
		if err, batch = sh.apply(ctx, batch), nil; err == nil && time.Since(saved) > checkpointInterval {
			err, saved = sh.checkpoint(ctx), time.Now()
		}
		if err != nil {
			return err
		}
	}
	if err := sh.apply(ctx, batch); err != nil {
		return err
	}
	sh.at.Offset = max(sh.at.Offset, to)
	return nil
}

// checkpoint saves a position whose results Kafka has, since the next owner sends only those that follow it.
func (sh *shard) checkpoint(ctx context.Context) error {
	at, err := sh.results.safe(sh.at)
	if err != nil || at == sh.saved || at == (position{}) {
		return err
	}
	text, err := json.Marshal(at)
	if err == nil {
		err = sh.store.SaveCheckpoint(ctx, sh.partition, string(text), at.Stamp)
	}
	if err == nil {
		sh.saved = at
	}
	return err
}

// release spares the next owner its wait, and the replay.
func (sh *shard) release(ctx context.Context) error {
	offset, err := sh.mark(ctx, releaseMarker)
	if err == nil {
		err = sh.catchUp(ctx, offset+1)
	}
	if err == nil {
		err = sh.results.flush(ctx)
	}
	if err == nil {
		err = sh.checkpoint(ctx)
	}
	return err
}
