package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/change"
	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/event"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Topic is an event topic and the table that it becomes.
type Topic struct {
	// Name is that of a Kafka topic that exists, without the prefix.
	Name   string
	Schema *avro.Schema
	Codec  event.Codec
	// Table takes its columns from Schema. If it has a key, which must be what the records are keyed by,
	// it holds each key's last event and a tombstone deletes that. Otherwise every event is appended.
	Table warehouse.Table
	// Unique names the columns that tell an appended event from a retry of it, which is dropped.
	Unique []string
	// UniqueWithin, unless 0, is the most by which the two differ in the column that Table is partitioned by.
	UniqueWithin time.Duration
	// Exclude lists the fields that are not kept though Schema lacks them; see [avro.Extras.Without].
	Exclude []string
	// CustomPartitioner trusts the producers to keep each key in one partition; see [kafka.CheckOrder].
	CustomPartitioner bool
	// Foreign, if set, is the whole name of another's Kafka topic, which is read in place of Name.
	Foreign string
	// Debezium says that Schema describes the rows in Debezium's envelopes, and Table has their key.
	Debezium bool
	// Keyed says that the records have keys, so that tombstones are for an export or other readers, even if Table has no key.
	Keyed bool
	// Sequenced says that the records are the message service's results, whose repeats are dropped.
	Sequenced bool
	// Expire, unless 0, is the age at which a row is removed, by the column that Table is partitioned by.
	Expire time.Duration
	// Retention, if positive, is the age to which the project asks Kafka to keep every record.
	Retention time.Duration
	// Erasure has the columns by which the rows of erased subjects are left out.
	Erasure erasure.Columns
	// secondary says that the topic is also loaded into another table, whose loader keeps its dead letters.
	secondary bool
}

// locate returns the Kafka topic's name, and the view of the cluster in which it has that.
func (t Topic) locate(cluster *kafka.Cluster) (*kafka.Cluster, string) {
	if t.Foreign != "" {
		return cluster.Unprefixed(), t.Foreign
	}
	return cluster, t.Name
}

// RunTopic loads an event topic until ctx ends. It then commits what it has read and returns nil.
// After an error it may be run again.
func RunTopic(ctx context.Context, config Config, topic Topic) error {
	err := run(ctx, config, warehouse.TopicWriter(topic.Name), func(ctx context.Context, w *writer) (unit, error) {
		return openTopic(ctx, w, topic)
	})
	if err != nil {
		return fmt.Errorf("load topic %s: %w", topic.Name, withRemedy(topic, err))
	}
	return nil
}

type topicLoader struct {
	*writer
	topic Topic
	// cluster knows the Kafka topic by name.
	cluster  *kafka.Cluster
	name     string
	progress topicProgress
	reader   *kafka.Reader
	events   *events
	// unwritten says that the table has yet to get its first version.
	unwritten bool
	// erased is read once a dead letter needs it.
	erased erasure.Set
}

func openTopic(ctx context.Context, w *writer, topic Topic) (*topicLoader, error) {
	progress, err := readProgress[topicProgress](w.state)
	if err != nil {
		return nil, err
	}
	if err := w.guard(ctx, map[table.Name]erasure.Columns{topic.Table.Name: topic.Erasure}); err != nil {
		return nil, err
	}
	if topic.Sequenced { // a message is deleted by the service, which finds it by this table
		w.guarded = nil
	}
	catalog, err := w.Warehouse.Catalog(ctx, 0)
	if err != nil {
		return nil, err
	}
	l := &topicLoader{writer: w, topic: topic, progress: progress}
	l.cluster, l.name = topic.locate(w.Kafka)
	state := catalog.Tables[topic.Table.Name]
	target, err := l.newTarget(state.Schema.Index(extrasColumn.Name) >= 0)
	if err != nil {
		return nil, err
	}
	l.events = &events{writer: w, topic: topic, target: target, keyColumns: target.Schema.Pick(target.Key...), batchLimit: w.BatchBytes}
	if err := l.openDecoder(); err != nil {
		return nil, err
	}
	if err = l.evolve(ctx, state); err == nil {
		err = w.Warehouse.Ensure(ctx, target.Table)
	}
	if err != nil {
		return nil, withDropRemedy(topic, err)
	}
	if catalog, err = w.Warehouse.Catalog(ctx, 0); err != nil {
		return nil, err
	}
	if err := w.layOut(ctx, catalog, target.Table); err != nil {
		return nil, err
	}
	if topic.Expire > 0 {
		w.expiries = []expiry{{table: target.Name, age: topic.Expire}}
	}
	l.unwritten = catalog.Tables[target.Name].Version == 0
	if err := l.erase(ctx, catalog); err != nil {
		return nil, err
	}
	if err = l.watchLetters(ctx); err == nil {
		err = l.obey(ctx, catalog)
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

// newTarget describes the topic's table, with or without a column for extras.
func (l *topicLoader) newTarget(extras bool) (*target, error) {
	def := l.topic.Table
	if def.Schema = l.topic.Schema.Columns(); extras {
		def.Schema = append(slices.Clip(def.Schema), extrasColumn)
	}
	t, err := newTarget(def, l.Analyzer)
	if err == nil && len(l.topic.Unique) > 0 {
		t.staged = append(t.staged, table.Column{Name: seqColumn, Type: table.Of(table.KindInt64)})
	}
	return t, err
}

func (l *topicLoader) close() {
	if l.reader != nil {
		l.reader.Close()
	}
}

func (l *topicLoader) catchUp(ctx, stop context.Context) error {
	seen := time.Now()
	extent, err := l.cluster.Extent(ctx, l.name)
	if err != nil {
		return err
	}
	if err := l.assign(ctx, extent); err != nil {
		return err
	}
	if l.unwritten {
		l.progress.First = slices.Clone(l.progress.Next)
	}
	if l.unbudgeted && !l.reader.Reached(extent.End) {
		return nil
	}
	for !l.reader.Reached(extent.End) {
		if _, err := l.await(ctx, stop); err != nil {
			return err
		} else if stop.Err() != nil {
			return l.save(ctx, time.Time{})
		}
		if l.events.enough() {
			if err := l.save(ctx, time.Time{}); err != nil {
				return err
			}
			l.passBacklog(ctx, stop)
		}
	}
	return l.save(ctx, seen)
}

// assign makes the reader cover all the topic's partitions.
func (l *topicLoader) assign(ctx context.Context, extent kafka.Extent) error {
	p := &l.progress
	passed, err := p.begin(ctx, l.cluster, l.topic, extent)
	if err != nil {
		return err
	}
	if passed > 0 {
		l.Logger.Warn("another's topic is loaded from the oldest record that it still has", "topic", l.name, "expired", passed)
	}
	if l.reader != nil && p.TopicID == extent.ID && len(p.Next) == len(extent.Start) {
		return nil
	}
	if gaps, err := p.gaps(ctx, l.cluster, l.name, extent); err != nil {
		return err
	} else if len(gaps) > 0 {
		return gaps[0]
	}
	l.close()
	p.Next = append(p.Next, extent.Start[len(p.Next):]...)
	if l.reader, err = l.cluster.Read(l.name, p.TopicID, kafka.ByPartition(p.Next)); err != nil {
		return err
	}
	l.reader.Expect(p.Marks)
	return nil
}

// keyChangePatience is how long a commit waits for the second half of a key change.
const keyChangePatience = time.Second

// await reads one fetch into the next commit, and more if that ends within a key change.
func (l *topicLoader) await(ctx, wait context.Context) (bool, error) {
	news, err := l.fetch(ctx, wait)
	if !news || !l.events.midKeyChange {
		return news, err
	}
	brief, cancel := context.WithTimeout(ctx, keyChangePatience)
	defer cancel()
	for more := true; more && l.events.midKeyChange; {
		more, err = l.fetch(ctx, brief)
	}
	return true, err
}

func (l *topicLoader) fetch(ctx, wait context.Context) (bool, error) {
	records, err := l.reader.Poll(wait)
	if err != nil {
		return false, unlessEnded(wait, err)
	}
	for _, record := range records {
		if err := l.add(ctx, record); err != nil {
			return false, fmt.Errorf("partition %d, offset %d: %w", record.Partition, record.Offset, err)
		}
		l.progress.Next[record.Partition] = record.Offset + 1
		l.progress.Marks.Note(record)
	}
	for partition := range l.progress.Next {
		l.progress.Next[partition] = l.reader.Next(int32(partition))
	}
	return true, nil
}

func (l *topicLoader) add(ctx context.Context, record *kgo.Record) error {
	if l.topic.Sequenced && l.progress.repeats(record) || record.Value == nil && l.topic.Keyed && len(l.topic.Table.Key) == 0 {
		return nil
	}
	c, err := l.decode(ctx, record)
	switch {
	case errors.Is(err, avro.ErrUndecodable):
		l.events.reject(record, err)
		return nil
	case err != nil:
		return err
	case c.Op == change.Truncate && len(l.progress.Next) > 1:
		l.events.reject(record, fmt.Errorf("a truncate has no order among the records of %d partitions, so the earlier rows stay; "+
			"load the table afresh from a topic with one", len(l.progress.Next)))
		return nil
	}
	if l.events.needsColumnFor(c.Row) {
		// Within a key change nothing has been staged, and a commit would lose the deleted row's values.
		if !l.events.midKeyChange {
			err = l.save(ctx, time.Time{})
		}
		if err == nil {
			err = l.addExtrasColumn(ctx)
		}
		if err != nil {
			return err
		}
	}
	next := l.events.eventOf(record, c)
	if l.events.needsCommitBefore(next) {
		if err := l.save(ctx, time.Time{}); err != nil {
			return err
		}
	}
	return l.events.add(ctx, next)
}

// save commits what has been read, unless that is nothing.
func (l *topicLoader) save(ctx context.Context, complete time.Time) error {
	defer l.discard(ctx)
	all, writes, err := l.events.take(ctx)
	if err != nil {
		return err
	}
	if l.topic.secondary {
		all.rejected = nil
	}
	if all.rejected, err = l.withoutErased(ctx, all.rejected); err != nil {
		return err
	}
	if l.unwritten && len(writes) == 0 {
		writes = []warehouse.Write{{Table: l.topic.Table.Name}}
	}
	if len(writes)+len(all.rejected) == 0 {
		return advance(l.writer, l.progress, complete)
	}
	l.progress.Letters += int64(len(all.rejected))
	c, err := nextCommit(l.writer, l.progress, complete)
	if err != nil {
		return err
	}
	if c.Writes = writes; len(all.rejected) > 0 {
		letters, err := l.deadLetters(ctx, all.rejected)
		if err != nil {
			return err
		}
		c.Log = []warehouse.LogEntry{letters}
	}
	if err := l.commit(ctx, c); err != nil {
		return err
	}
	if len(all.rejected) > 0 {
		l.Logger.Warn("some events could not be loaded; `sluice dead-letters` lists them and the causes", "topic", l.topic.Name, "events", len(all.rejected))
	}
	if retries := all.stagedRows - l.result.Tables[l.topic.Table.Name].Added; retries > 0 && len(l.topic.Unique) > 0 {
		l.Logger.Info("dropped events that had been loaded before", "topic", l.topic.Name, "events", retries)
	}
	l.unwritten = false
	return nil
}
