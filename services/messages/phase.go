package messages

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"example.com/sluice/internal/migration"
	"example.com/sluice/internal/stored"
	"example.com/sluice/topics"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/kafka"
)

// stage is a time in one phase. A shard keeps its stage for its whole epoch, and starts again to take the next.
type stage struct {
	// Number counts from 1. Of two stages with one number, the first stands.
	Number int             `json:"number"`
	Phase  migration.Phase `json:"phase"`
	// Round names the time since the stage that left Old. Starts has where the mirror's partitions ended then.
	Round  string  `json:"round"`
	Starts []int64 `json:"starts"`
	// From and To are the stores' identities.
	From string `json:"from"`
	To   string `json:"to"`
	// Shadow is the fraction of reads that is compared.
	Shadow float64 `json:"shadow"`
}

func (s stage) stores() (primary, secondary string) {
	if s.Phase.Rank() >= migration.NewPrimary.Rank() {
		return s.To, s.From
	}
	return s.From, s.To
}

// phaseRecord has a stage, or else says that a shard has taken one.
type phaseRecord struct {
	Format int    `json:"format"`
	Stage  *stage `json:"stage,omitempty"`
	Shard  int32  `json:"shard,omitempty"`
	Taken  int    `json:"taken,omitempty"`
}

// stages is what the topic of phases has said so far.
type stages struct {
	mu      sync.Mutex
	topicID string
	offset  int64
	last    stage
	taken   map[int32]bool
}

func (p *stages) current() stage {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last
}

// takers returns the last stage, and how many shards have taken it.
func (p *stages) takers() (stage, int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last, len(p.taken)
}

// readStages returns a stage that was the last at some instant during the call.
func (s *Service) readStages(ctx context.Context) (stage, error) {
	extent, err := s.Kafka.Extent(ctx, topics.Phases.Name())
	if err != nil {
		return stage{}, err
	}
	p := &s.stages
	p.mu.Lock()
	if p.topicID != extent.ID {
		p.topicID, p.offset, p.last, p.taken = extent.ID, 0, stage{Phase: migration.Old}, map[int32]bool{}
	}
	from := p.offset
	p.mu.Unlock()
	for r, err := range s.Kafka.Scan(ctx, kafka.Span{Topic: topics.Phases.Name(), TopicID: extent.ID, From: from, To: extent.End[0]}) {
		var record phaseRecord
		if err == nil {
			record, err = stored.Record[phaseRecord](r.Topic, r.Offset, r.Value, format)
		}
		if err != nil {
			return stage{}, err
		}
		p.take(r.Offset, record)
	}
	return p.current(), nil
}

func (p *stages) take(offset int64, r phaseRecord) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case offset < p.offset:
		return
	case r.Stage != nil && r.Stage.Number == p.last.Number+1:
		p.last, p.taken = *r.Stage, map[int32]bool{}
	case r.Stage == nil && r.Taken == p.last.Number:
		p.taken[r.Shard] = true
	}
	p.offset = offset + 1
}

func (s *Service) appendPhase(ctx context.Context, record phaseRecord) error {
	record.Format = format
	value, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return s.append(ctx, &kgo.Record{Topic: s.Kafka.Name(topics.Phases.Name()), Value: value})
}

// followStages keeps the last stage fresh for the shards. The watcher reports a Kafka that fails.
func (s *Service) followStages(ctx context.Context) {
	for sleep(ctx, 500*time.Millisecond) {
		_, _ = s.readStages(ctx)
	}
}

// find opens the store that has an identity. It tries the likelier setting first, so that the other may be down.
func (s *Service) find(ctx context.Context, identity string, next bool) (chat.Movable, error) {
	settings := []func(context.Context) (chat.Store, error){s.Store, s.NextStore}
	if next {
		slices.Reverse(settings)
	}
	var failures []error
	for _, open := range settings {
		if open == nil {
			continue
		}
		store, err := open(ctx)
		if movable, ok := store.(chat.Movable); err == nil && ok && movable.Identity() == identity {
			return movable, nil
		}
		failures = append(failures, err)
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	return nil, errors.New("neither store nor messages.next_store is the keyspace that the migration began with; set them as they were")
}

var errNextStage = errors.New("the phase has changed")

// openStore sets the shard's stage, and its store by that.
func (sh *shard) openStore(ctx context.Context) (err error) {
	if sh.stage, err = sh.readStages(ctx); err != nil {
		return err
	}
	var store chat.Store
	var movable chat.Movable
	if primary, _ := sh.stage.stores(); sh.stage.Phase == migration.Old {
		store, err = sh.Store(ctx)
	} else if movable, err = sh.find(ctx, primary, primary == sh.stage.To); err != nil && sh.stage.Phase == migration.New {
		err = fmt.Errorf("the messages have moved, so store must name their new cluster: %w", err)
	} else if store = movable; err == nil && sh.stage.Phase.Mirrored() {
		sh.mirror = &mirror{Movable: movable, shard: sh, appended: make(chan struct{}, 1)}
		store = sh.mirror
		if err = sh.Kafka.Measure(ctx, topics.Mirror.Name()); err == nil {
			err = sh.mirror.drain(ctx)
		}
	}
	sh.store = counted{store, &sh.traffic}
	return err
}

// confirmStage follows the shard's claim. Any later stage can be taken only by a later claim, so an owner
// that was frozen never serves by a stage that the shard has left behind.
func (sh *shard) confirmStage(ctx context.Context) error {
	last, err := sh.readStages(ctx)
	switch {
	case err != nil:
		return err
	case last.Number != sh.stage.Number:
		return errNextStage
	case sh.mirror != nil:
		return sh.mirror.drain(ctx)
	}
	return nil
}

func (sh *shard) announceStage(ctx context.Context) error {
	p := &sh.stages
	p.mu.Lock()
	known := p.last.Number != sh.stage.Number || p.taken[sh.partition]
	p.mu.Unlock()
	if sh.stage.Number == 0 || known {
		return nil
	}
	return sh.appendPhase(ctx, phaseRecord{Shard: sh.partition, Taken: sh.stage.Number})
}

// dueForNextStage waits with a change of primary until that will not keep the shard away for long.
func (sh *shard) dueForNextStage() bool {
	next := sh.stages.current()
	was, _ := sh.stage.stores()
	will, _ := next.stores()
	return next.Number != sh.stage.Number && (sh.mirror == nil || was == will || sh.mirror.keepsUp())
}
