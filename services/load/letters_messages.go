package load

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/change"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/table"
	"example.com/sluice/schemas"
	"example.com/sluice/topics"
)

// Only the message service may change a message, so a letter of its results is replayed through its log.

// republishTimeout bounds the wait for Kafka to take a page of edits.
const republishTimeout = time.Minute

// republish sends the early edits whose messages have since been created to the log again, which is harmless to repeat.
// It notes on the other letters why they still wait.
func (r *replay) republish(ctx context.Context, page []*attempt) error {
	decoder := avro.NewDecoder(r.Registry)
	var edits []*attempt
	var keys []table.Row
	for _, a := range page {
		if !strings.Contains(a.Cause, chat.EarlyEdit) {
			a.failure = fmt.Errorf("it is no result of the message service; mend it, and publish it to the topic %s", topics.MessageLog.Name())
			continue
		}
		row, err := decoder.DecodeAs(ctx, a.Value, schemas.MessageWrite)
		if errors.Is(err, avro.ErrUndecodable) {
			a.failure = err
			continue
		} else if err != nil {
			return err
		}
		a.change = change.Change{Key: schemas.MessageWrite.Columns().Project(row, r.events.keyColumns)}
		edits, keys = append(edits, a), append(keys, a.change.Key)
	}
	stored, err := r.events.lookUp(ctx, keys)
	if err != nil {
		return err
	}
	var records []*kgo.Record
	for _, a := range edits {
		key := a.change.Key
		if _, created := stored[keyText(key)]; !created {
			a.failure = fmt.Errorf("it edits message %s of channel %s, which has yet to be created or has been deleted", key[1], key[0])
			continue
		}
		records = append(records, &kgo.Record{Topic: r.Kafka.Name(topics.MessageLog.Name()), Partition: a.Partition, Key: a.Key, Value: a.Value})
	}
	if len(records) == 0 {
		return nil
	}
	return writeMessageLog(ctx, r.Kafka, records)
}

func writeMessageLog(ctx context.Context, cluster *kafka.Cluster, records []*kgo.Record) error {
	if err := cluster.Measure(ctx, topics.MessageLog.Name()); err != nil {
		return err
	}
	producer, err := cluster.Client(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.RecordDeliveryTimeout(republishTimeout))
	if err != nil {
		return err
	}
	defer producer.Close()
	if err := producer.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return fmt.Errorf("publish to topic %s: %w", cluster.Name(topics.MessageLog.Name()), err)
	}
	return nil
}
