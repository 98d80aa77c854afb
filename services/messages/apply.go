package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"connectrpc.com/connect"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/timestamppb"

	"example.com/sluice/client/sluicev1"
	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/kafka"
)

// step is a write in its place in the log. It has a stamp for each of its ids, and one more for the bucket's holes.
type step struct {
	write
	// fresh says that an owner's create has an id above all before it, so that nothing can be known of it yet.
	fresh bool
	// dated says that another publisher has given the time of its edit, so that a later edit outranks it.
	dated bool
	// published says that the record, which is at offset in the log, is another publisher's.
	published bool
	offset    int64
	order     *order // nil unless a caller of this process waits
}

// editedAt returns the time that an edit gives its message.
func (s step) editedAt() int64 { return cmp.Or(s.Edited, s.Stamp) }

// early reports whether the step is a published edit whose message had been neither created nor deleted.
// When the log is applied again the store may have the later create, and the message then shows no trace of the edit.
func (s step) early(k known) bool {
	if s.op != opEdit || !s.published {
		return false
	}
	if m, exists := k.live[s.ID]; exists {
		return m.Stamp > s.Stamp && m.Edited < s.editedAt()
	}
	return !k.deleted[s.ID]
}

// change is what a write did to one message. It has none after a delete.
type change struct {
	id, stamp int64
	message   *sluicev1.Message
}

func wireMessage(channel int64, m chat.Message) *sluicev1.Message {
	message := &sluicev1.Message{Id: m.ID, ChannelId: channel, AuthorId: m.Author, Content: m.Content, Metadata: m.Metadata}
	if m.Edited != 0 {
		message.EditedAt = timestamppb.New(time.UnixMicro(m.Edited))
	}
	return message
}

// channelBatch is one channel's part of the records that are applied together.
type channelBatch struct {
	id      int64
	steps   []step
	changes []change
	// early has the edits that become dead letters.
	early []step
	// listed is a bucket that the store lists, or -1.
	listed int32
}

// inParallel calls do for each item, a bounded number at a time.
func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	if len(items) == 1 {
		return do(ctx, items[0])
	}
	const atOnce = 32
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}

// apply takes the records that follow the shard's position. Applying them again, even when the store is
// further on, leaves the store as it is. After an error the shard is spent.
func (sh *shard) apply(ctx context.Context, records []*kgo.Record) error {
	type result struct {
		stamp  int64
		record *kgo.Record
	}
	var results []result
	channels := map[int64]*channelBatch{}
	for _, r := range records {
		s, refused, err := sh.interpret(ctx, r)
		switch {
		case err != nil:
			return err
		case refused != nil:
			results = append(results, result{sh.at.Stamp, sh.codec.refusal(r, sh.at.Stamp, refused)})
		case s.op != "":
			if channels[s.channel] == nil {
				channels[s.channel] = &channelBatch{id: s.channel, listed: -1}
				if bucket, ok := sh.listed.Get(s.channel); ok {
					channels[s.channel].listed = bucket
				}
			}
			channels[s.channel].steps = append(channels[s.channel].steps, s)
		}
	}
	if err := inParallel(ctx, slices.Collect(maps.Values(channels)), sh.applyChannel); err != nil {
		return fmt.Errorf("write messages to the store: %w", err)
	}
	for _, b := range channels {
		sh.listed.Add(b.id, b.listed)
		for _, c := range b.changes {
			r, err := sh.codec.result(sh.partition, b.id, c)
			if err != nil {
				return err
			}
			results = append(results, result{c.stamp, r})
		}
		for _, s := range b.early {
			r, err := sh.codec.earlyEdit(sh.partition, s)
			if err != nil {
				return err
			}
			results = append(results, result{s.Stamp, r})
		}
	}
	slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.stamp, b.stamp) })
	sorted := make([]*kgo.Record, len(results))
	for i, r := range results {
		sorted[i] = r.record
	}
	return sh.results.send(ctx, sorted, sh.at)
}

// interpret moves the position past a record. The step has no op if the record changes no message.
func (sh *shard) interpret(ctx context.Context, r *kgo.Record) (s step, refused, err error) {
	l, err := labelOf(r)
	at := &sh.at
	if err != nil {
		return s, nil, err
	}
	at.Offset, at.Mark, at.Stamp = r.Offset+1, kafka.MarkOf(r), at.Stamp+1
	switch {
	case l.marker == claimMarker && r.Offset >= sh.epoch:
		return s, nil, errReplaced
	case l.marker == claimMarker:
		at.Epoch, at.Held = r.Offset+1, true
	case l.owned && l.epoch != at.Epoch && at.Epoch != 0: // the epoch is unknown only after a gap
		return s, nil, nil
	case l.marker == releaseMarker:
		at.Held = false
	}
	if l.owned { // another publisher's clock could be anywhere
		at.Stamp = max(at.Stamp, l.millis*1000)
	}
	if l.marker != "" {
		return s, nil, nil
	}
	if s.write, err = sh.codec.decode(ctx, r); errors.Is(err, avro.ErrUndecodable) {
		return step{}, err, nil
	} else if err != nil {
		return step{}, nil, err
	}
	if !l.owned {
		if refused = s.checkPublished(sh.partition, sh.Partitions, sh.Now()); refused != nil {
			return step{}, refused, nil
		}
	}
	s.Stamp, s.order, s.dated = at.Stamp, sh.waiting[r.Offset], !l.owned && s.Edited != 0
	s.published, s.offset = !l.owned, r.Offset
	at.Stamp += int64(len(s.more)) + 1
	delete(sh.waiting, r.Offset)
	if s.op == opCreate && s.ID > at.LastID {
		s.fresh, at.LastID = l.owned, s.ID
	}
	return s, nil, nil
}

// known is what the store has of the messages that a batch builds on.
type known struct {
	live    map[int64]chat.Message
	deleted map[int64]bool
}

func (sh *shard) lookUp(ctx context.Context, b *channelBatch) (k known, err error) {
	k = known{map[int64]chat.Message{}, map[int64]bool{}}
	var edited, imported []int64
	for _, s := range b.steps {
		if s.op == opEdit && !s.published {
			edited = append(edited, s.ID)
		} else if s.op == opEdit || s.op == opCreate && !s.fresh {
			imported = append(imported, s.ID)
		}
	}
	if len(edited)+len(imported) == 0 {
		return k, nil
	}
	live, err := sh.store.Lookup(ctx, b.id, append(edited, imported...))
	for _, m := range live {
		k.live[m.ID] = m
	}
	if err != nil || len(imported) == 0 {
		return k, err
	}
	deleted, err := sh.store.Deleted(ctx, b.id, imported)
	for _, id := range deleted {
		k.deleted[id] = true
	}
	return k, err
}

// decide works out a batch's changes and writes, and the message that each step leaves.
func (b *channelBatch) decide(k known) (w chat.Writes, imported []int64, left []*sluicev1.Message) {
	w.Channel, left = b.id, make([]*sluicev1.Message, len(b.steps))
	for i, s := range b.steps {
		m, exists := k.live[s.ID]
		switch {
		case s.op == opDelete:
			for n, id := range s.ids() {
				stamp := s.Stamp + int64(n)
				w.Deletes, b.changes = append(w.Deletes, chat.Message{ID: id, Stamp: stamp}), append(b.changes, change{id: id, stamp: stamp})
				delete(k.live, id)
				k.deleted[id] = true
			}
			continue
		case s.early(k):
			b.early = append(b.early, s)
			continue
		case s.op == opEdit && !exists, s.op == opCreate && !s.fresh && k.deleted[s.ID]:
			continue
		case s.op == opEdit && m.Stamp <= s.Stamp && (!s.dated || m.Edited <= s.Edited):
			m.Content, m.Metadata, m.Edited, m.Stamp = s.Content, cmp.Or(s.Metadata, m.Metadata), s.editedAt(), s.Stamp
		case s.op == opCreate && !exists:
			m = s.Message
		}
		if s.op == opCreate {
			if bucket := chat.BucketOf(s.ID); !s.fresh {
				imported = append(imported, s.ID)
			} else if bucket != b.listed {
				w.Buckets, b.listed = append(w.Buckets, bucket), bucket
			}
			if s.nonce != "" {
				w.Nonces = append(w.Nonces, chat.Nonce{Author: s.Author, Message: s.ID, Text: s.nonce})
			}
		}
		// A row that was found may be from a write that reached only some replicas, so it is written again.
		k.live[s.ID], w.Messages, left[i] = m, append(w.Messages, m), wireMessage(b.id, m)
		b.changes = append(b.changes, change{s.ID, s.Stamp, left[i]})
	}
	return w, imported, left
}

var errNoMessage error = connect.NewError(connect.CodeNotFound, errors.New("the channel has no such message"))

func (sh *shard) applyChannel(ctx context.Context, b *channelBatch) error {
	k, err := sh.lookUp(ctx, b)
	if err != nil {
		return err
	}
	w, imported, left := b.decide(k)
	last := b.steps[len(b.steps)-1].Stamp
	c := sh.cache.use(sh, b.id)
	sh.cache.publish(c, b.changes) // after an error the channel stays in use, so that no read misses them
	if err := sh.makeRoom(ctx, b.id, imported, last); err != nil {
		return err
	}
	if err := sh.store.Write(ctx, w); err != nil {
		return err
	}
	sh.cache.settle(c)
	sh.cache.unuse(c)
	for i, s := range b.steps {
		if left[i] == nil && s.op != opDelete {
			s.order.answer(nil, errNoMessage)
		} else {
			s.order.answer(left[i], nil)
		}
	}
	return sh.noteHoles(ctx, b.id, w.Deletes, last+1)
}
