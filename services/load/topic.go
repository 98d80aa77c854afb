package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/warehouse"
)

// Topic is an event topic and the table that it becomes.
type Topic struct {
	// Name is that of a Kafka topic that exists, without the prefix.
	Name   string
	Schema *avro.Schema
	// Table takes its columns from Schema. If it has a key, which must be what the records are keyed by,
	// it holds each key's last event and a tombstone deletes that. Otherwise every event is appended.
	Table warehouse.Table
}

// RunTopic loads an event topic until ctx ends. It then commits what it has read and returns nil.
// After an error it may be run again.
func RunTopic(ctx context.Context, config Config, topic Topic) error {
	err := run(ctx, config, warehouse.TopicWriter(topic.Name), func(ctx context.Context, w *writer) (unit, error) {
		return openTopic(ctx, w, topic)
	})
	if err != nil {
		return fmt.Errorf("load topic %s: %w", topic.Name, withGapRemedy(topic.Name, err))
	}
	return nil
}

type topicLoader struct {
	*writer
	name     string
	progress topicProgress
	reader   *kafka.Reader
	events   *events
	// unwritten says that the table has yet to get its first version.
	unwritten bool
}

func openTopic(ctx context.Context, w *writer, topic Topic) (*topicLoader, error) {
	progress, err := readProgress[topicProgress](w.state)
	if err != nil {
		return nil, err
	}
	topic.Table.Schema = topic.Schema.Columns()
	target, err := newTarget(topic.Table, w.Analyzer)
	if err != nil {
		return nil, err
	}
	if err := w.Warehouse.Ensure(ctx, target.Table); errors.Is(err, warehouse.ErrIncompatible) {
		return nil, fmt.Errorf("%w; undo the change to the topic's schema, key or load, or publish to a new topic", err)
	} else if err != nil {
		return nil, err
	}
	return &topicLoader{writer: w, name: topic.Name, progress: progress, events: newEvents(w, topic, target), unwritten: progress.Next == nil}, nil
}

func (l *topicLoader) close() {
	if l.reader != nil {
		l.reader.Close()
	}
}

func (l *topicLoader) catchUp(ctx, stop context.Context) error {
	seen := time.Now()
	extent, err := l.Kafka.Extent(ctx, l.name)
	if err != nil {
		return err
	}
	if err := l.assign(extent); err != nil {
		return err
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
		}
	}
	return l.save(ctx, seen)
}

// assign makes the reader cover all the topic's partitions.
func (l *topicLoader) assign(extent kafka.Extent) (err error) {
	p := &l.progress
	if p.Next == nil {
		*p = topicProgress{Version: progressVersion, TopicID: extent.ID, Next: slices.Clone(extent.Start)}
		if expired := distance(nil, extent.Start); expired > 0 {
			l.Logger.Warn("the topic's oldest records expired before it was first loaded", "topic", l.name, "records", expired)
		}
	}
	if l.reader != nil && p.TopicID == extent.ID && len(p.Next) == len(extent.Start) {
		return nil
	}
	if gaps := p.gaps(l.Kafka.Name(l.name), extent); len(gaps) > 0 {
		return gaps[0]
	}
	l.close()
	p.Next = append(p.Next, extent.Start[len(p.Next):]...)
	l.reader, err = l.Kafka.Read(l.name, p.TopicID, kafka.ByPartition(p.Next))
	return err
}

// await reads one fetch into the next commit.
func (l *topicLoader) await(ctx, wait context.Context) (bool, error) {
	records, err := l.reader.Poll(wait)
	if err != nil {
		return false, unlessEnded(wait, err)
	}
	for _, record := range records {
		if err := l.events.add(ctx, record); err != nil {
			return false, err
		}
	}
	for partition := range l.progress.Next {
		l.progress.Next[partition] = l.reader.Next(int32(partition))
	}
	return true, nil
}

// save commits what has been read, unless that is nothing.
func (l *topicLoader) save(ctx context.Context, complete time.Time) error {
	defer l.discard(ctx)
	writes, letters, err := l.events.take(ctx)
	if err != nil {
		return err
	}
	if l.unwritten && len(writes) == 0 {
		writes = []warehouse.Write{{Table: l.events.target.Name}}
	}
	if len(writes)+len(letters) == 0 {
		return advance(l.writer, l.progress, complete)
	}
	c, err := nextCommit(l.writer, l.progress, complete)
	if err != nil {
		return err
	}
	c.Writes = writes
	if len(letters) > 0 {
		c.Log = []warehouse.Entry{{Table: warehouse.DeadLettersTable, Rows: letters}}
	}
	if err := l.commit(ctx, c); err != nil {
		return err
	}
	if len(letters) > 0 {
		l.Logger.Warn("some events could not be loaded; meta.dead_letters has them and the causes", "topic", l.name, "events", len(letters))
	}
	l.unwritten = false
	return nil
}
