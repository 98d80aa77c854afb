// Package ingest puts events into their topics and shows what a topic holds. It checks every row of
// a request before it publishes any, and answers once Kafka has them. If Kafka fails midway, the
// answer says which lines it has, which it may have, and which it has not.
package ingest

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/admission"
	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/event"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/table"
	"example.com/sluice/schemas"
	"example.com/sluice/topics"
)

// Topic is the spec of an event topic.
type Topic struct {
	// Name lacks the installation's prefix.
	Name   string
	Schema *avro.Schema
	Codec  event.Codec
	// Key names the fields that make a record's key; see avro.EncodeKey.
	Key []string
	// Ordered says that each key's last event counts, so that those with a NULL key must share a partition too.
	Ordered bool
	// CustomPartitioner says that other producers place the keys by a rule of their own, so nothing may be published.
	CustomPartitioner bool
	// Partitions, if 0, is however many the topic has, or one for a new topic.
	Partitions int32
	// Retention keeps records for ever unless it is positive.
	Retention time.Duration
	// Foreign, if set, is the whole name of another's Kafka topic that goes by Name. It is only tailed, and never set up.
	Foreign string
	// Debezium says that the records are Debezium's. Appended says that a tombstone deletes nothing in Sluice.
	Debezium, Appended bool
	// Own says that the topic is a service's, so that another's of the same name is refused.
	Own bool
}

// Config sets up the service. Only Kafka and Registry are required.
type Config struct {
	Kafka    *kafka.Cluster
	Registry avro.Registry
	Topics   []Topic
	Logger   *slog.Logger
	// Borrowed reports whether a topic's retention is another installation's to decide.
	Borrowed func(ctx context.Context, topic string) (bool, error)

	// SpoolDir is an existing folder where a large request waits until all of it is checked.
	// The default is the system's temporary folder.
	SpoolDir string
	// MaxBytes bounds a request, both as text and as records. The default is 1 GiB.
	MaxBytes int64
	// MaxRequests bounds the requests being published at once. The default is 256.
	MaxRequests int
	// Memory admits requests. If it is nil, all are.
	Memory *admission.Pool
	// Patience bounds one wait for Kafka. The default is 30 seconds.
	Patience time.Duration
	// MaxPause bounds one wait for more of a request, which may come from a slow pipe. The default is 10 minutes.
	MaxPause time.Duration
}

// Service publishes to and tails topics. It is safe for concurrent use.
type Service struct {
	config   Config
	producer *kgo.Client
	// ordered is the producer for the topics that are.
	ordered *kgo.Client
	// decoder reads the topics that no file describes.
	decoder *event.Decoder
	topics  atomic.Pointer[map[string]*topic]
	slots   chan struct{} // one for each request being published
}

// Open creates the topics and registers their schemas. The caller closes the service.
func Open(ctx context.Context, config Config) (*Service, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.MaxBytes = cmp.Or(config.MaxBytes, 1<<30)
	config.Patience = cmp.Or(config.Patience, 30*time.Second)
	config.MaxPause = cmp.Or(config.MaxPause, 10*time.Minute)
	anyAvro := event.NewDecoder(config.Registry, avro.OfForm(table.StructForm(), ""), event.Codec{}, nil)
	s := &Service{config: config, decoder: anyAvro, slots: make(chan struct{}, cmp.Or(config.MaxRequests, 256))}
	err := s.SetTopics(ctx, config.Topics)
	if err != nil {
		return nil, err
	}
	if s.producer, err = config.Kafka.Client(); err != nil {
		return nil, err
	}
	byKey := kgo.BasicConsistentPartitioner(func(string) func(*kgo.Record, int) int {
		return func(r *kgo.Record, partitions int) int { return kafka.PartitionOf(r.Key, partitions) }
	})
	if s.ordered, err = config.Kafka.Client(kgo.RecordPartitioner(byKey)); err != nil {
		s.producer.Close()
		return nil, err
	}
	return s, nil
}

// Close releases the service once every request has been answered.
func (s *Service) Close() {
	s.producer.Close()
	s.ordered.Close()
}

// SetTopics replaces the topics that can be published to, as Open sets them up. After an error the
// old ones stay in force. A topic that is left out keeps its records.
func (s *Service) SetTopics(ctx context.Context, specs []Topic) error {
	topics := make(map[string]*topic, len(specs))
	for _, spec := range specs {
		t, err := s.prepare(ctx, spec)
		if err != nil {
			return fmt.Errorf("topic %s: %w", spec.Name, err)
		}
		topics[spec.Name] = t
	}
	s.topics.Store(&topics)
	return nil
}

// topic is an event topic that is ready for records.
type topic struct {
	name    string // with the prefix
	foreign bool
	limit   int // of a record's size
	encoder *event.Encoder
	// decoder is nil for Debezium's records.
	decoder    *event.Decoder
	keyColumns table.Schema
	keyPlaces  []int
	// ordered, customPartitioner and appended are the spec's.
	ordered, customPartitioner, appended bool
	// form, if set, is what rows are read by in place of the schema's. complete then fills one in or refuses it.
	form     *table.Form
	complete func(table.Row) error
}

func (s *Service) prepare(ctx context.Context, spec Topic) (t *topic, err error) {
	t = &topic{
		name: cmp.Or(spec.Foreign, s.config.Kafka.Name(spec.Name)), foreign: spec.Foreign != "",
		ordered: spec.Ordered, customPartitioner: spec.CustomPartitioner, appended: spec.Appended,
	}
	if !spec.Debezium {
		t.decoder = event.NewDecoder(s.config.Registry, spec.Schema, spec.Codec, nil)
	}
	if t.foreign {
		return t, nil
	}
	if spec.Schema == schemas.MessageWrite {
		t.form, t.complete = messageWriteForm(), completeMessageWrite
	}
	columns := spec.Codec.Fields(spec.Schema).Columns()
	for _, name := range spec.Key {
		i := columns.Index(name)
		if i < 0 {
			return nil, fmt.Errorf("its key %q is not a field of its schema", name)
		}
		t.keyColumns, t.keyPlaces = append(t.keyColumns, columns[i]), append(t.keyPlaces, i)
	}
	family := topics.Events
	if spec.Own {
		family = topics.MessageLog // whose settings the results share
	}
	wanted := family.Sized(spec.Name, spec.Partitions, max(spec.Retention, 0))
	if s.config.Borrowed != nil && !spec.Own {
		if wanted.Borrowed, err = s.config.Borrowed(ctx, spec.Name); err != nil {
			return nil, err
		}
	}
	if err := s.config.Kafka.Ensure(ctx, wanted); err != nil {
		return nil, err
	}
	t.limit = s.config.Kafka.RecordLimit(spec.Name)
	if t.encoder, err = event.NewEncoder(ctx, s.config.Registry, t.name, spec.Schema, spec.Codec); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *topic) key(row table.Row) []byte {
	values := make(table.Row, len(t.keyPlaces))
	for i, place := range t.keyPlaces {
		values[i] = row[place]
	}
	return avro.EncodeKey(t.keyColumns, values)
}
