package messages

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/stored"
	"example.com/sluice/topics"
)

// mirror is a shard's primary store while there are two. It appends each write to Kafka before it makes it,
// and the secondary gets the same writes, with the same stamps, from there. Each store notes how far it has
// the partition, so either can become the primary by applying the rest.
type mirror struct {
	chat.Movable
	shard *shard

	mu  sync.Mutex
	end int64
	// appended signals that end has moved.
	appended chan struct{}
	// followed is how far the secondary is, and caughtUp the uptime as of which it had everything, or 0.
	followed, caughtUp atomic.Int64
	// failure is why the secondary falls behind, if it does.
	failure atomic.Pointer[error]
}

func (m *mirror) reach(end int64) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if end > m.end {
		m.end = end
		select {
		case m.appended <- struct{}{}:
		default:
		}
	}
	return m.end
}

func (m *mirror) append(ctx context.Context, values ...[]byte) (err error) {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: m.shard.Kafka.Name(topics.Mirror.Name()), Partition: m.shard.partition, Value: value}
	}
	if err = m.shard.append(ctx, records...); err == nil {
		m.reach(records[len(records)-1].Offset + 1)
	}
	return err
}

func (m *mirror) Write(ctx context.Context, w chat.Writes) error {
	w.Made = time.Now().UnixMicro()
	records, err := mirrorRecords(w, m.shard.Kafka.RecordLimit(topics.Mirror.Name()))
	if err == nil {
		err = m.append(ctx, records...)
	}
	if err != nil {
		return err
	}
	return m.Movable.Write(ctx, w)
}

// SaveCheckpoint is called while no write is under way.
func (m *mirror) SaveCheckpoint(ctx context.Context, shard int32, text string, stamp int64) error {
	value, err := json.Marshal(mirrorRecord{Format: format, Checkpoint: text, Stamp: stamp})
	if err == nil {
		err = m.append(ctx, value)
	}
	if err == nil {
		err = m.Movable.SaveCheckpoint(ctx, shard, text, stamp)
	}
	if err == nil {
		err = m.note(ctx, m.Movable, m.reach(0))
	}
	return err
}

const offsetPrefix = "mirror/"

func offsetName(partition int32) string { return fmt.Sprintf("%s%04d", offsetPrefix, partition) }

// offsetIn returns how far a store has a partition of the mirror, given its notes.
func (s stage) offsetIn(notes map[string]string, partition int32) int64 {
	offset, _ := strconv.ParseInt(notes[offsetName(partition)], 10, 64) // it is missing at first
	return max(offset, s.Starts[partition])
}

func (m *mirror) note(ctx context.Context, store chat.Movable, offset int64) error {
	return store.SaveNote(ctx, m.shard.stage.Round, offsetName(m.shard.partition), strconv.FormatInt(offset, 10))
}

func (m *mirror) offsetOf(ctx context.Context, store chat.Movable) (int64, error) {
	notes, err := store.Notes(ctx, m.shard.stage.Round, offsetName(m.shard.partition))
	return m.shard.stage.offsetIn(notes, m.shard.partition), err
}

// drain gives the primary all that the partition has.
func (m *mirror) drain(ctx context.Context) error {
	extent, err := m.shard.Kafka.PartitionExtent(ctx, topics.Mirror.Name(), m.shard.partition)
	if err != nil {
		return err
	}
	from, err := m.offsetOf(ctx, m.Movable)
	if err != nil {
		return err
	}
	return m.replay(ctx, m.Movable, from, m.reach(extent.End[m.shard.partition]))
}

func (m *mirror) replay(ctx context.Context, store chat.Movable, from, to int64) error {
	var writes []chat.Writes
	for r, err := range m.shard.Kafka.Scan(ctx, kafka.Span{Topic: topics.Mirror.Name(), Partition: m.shard.partition, From: from, To: to}) {
		var record mirrorRecord
		if err == nil {
			record, err = stored.Record[mirrorRecord](r.Topic, r.Offset, r.Value, format)
		}
		if err != nil {
			return err
		}
		if record.Writes != nil {
			if writes = append(writes, *record.Writes); len(writes) < MaxPage && r.Offset+1 < to {
				continue
			}
		}
		// A checkpoint must not overtake the writes that it covers.
		if err, writes = inParallel(ctx, writes, store.Write), nil; err == nil && record.Writes == nil {
			err = store.SaveCheckpoint(ctx, m.shard.partition, record.Checkpoint, record.Stamp)
		}
		if err == nil {
			err = m.note(ctx, store, r.Offset+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) secondary(ctx context.Context) (chat.Movable, error) {
	_, identity := m.shard.stage.stores()
	return m.shard.find(ctx, identity, identity == m.shard.stage.To)
}

func (m *mirror) keepsUp() bool {
	at := time.Duration(m.caughtUp.Load())
	return at > 0 && (uptime()-at < time.Second || m.followed.Load() == m.reach(0))
}

// follow keeps the secondary up to date until ctx ends. No request waits for it.
func (m *mirror) follow(ctx context.Context) {
	for {
		err := fmt.Errorf("the secondary store falls behind: %w", m.feed(ctx))
		if m.caughtUp.Store(0); ctx.Err() != nil {
			return
		}
		if m.failure.Swap(&err) == nil {
			m.shard.Logger.Warn("a write is not mirrored", "error", err, "role", "messages", "shard", m.shard.partition)
		}
		sleep(ctx, time.Second)
	}
}

func (m *mirror) feed(ctx context.Context) error {
	store, err := m.secondary(ctx)
	if err != nil {
		return err
	}
	from, err := m.offsetOf(ctx, store)
	for err == nil {
		began, to := uptime(), m.reach(0)
		if err = m.replay(ctx, store, from, to); err != nil {
			break
		}
		from = max(from, to)
		m.failure.Store(nil)
		m.followed.Store(to)
		m.caughtUp.Store(int64(began))
		select {
		case <-m.appended:
			sleep(ctx, 100*time.Millisecond) // which gathers a batch
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}
