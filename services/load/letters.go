package load

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/event"
	"example.com/sluice/internal/orders"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// meta.dead_letters is insert-only, but for erasure. A letter waits until its topic's loader notes it in a table of its own,
// which it does in the commit that loads the letter's row. So others only give the loader an order.

const settledPurpose = "settled"

// settledTable lists the letters that no longer wait, of the topic that has this table.
func settledTable(of table.Name) warehouse.Table {
	return warehouse.Table{Name: warehouse.WorkTable(settledPurpose, of), NoFeed: true, Schema: table.Schema{
		{Name: "kafka_partition", Type: table.Of(table.KindInt64)},
		{Name: "kafka_offset", Type: table.Of(table.KindInt64)},
		{Name: "logged_at", Type: table.Of(table.KindTimestamp)},
	}}
}

// redaction takes the topic's excluded fields out of its dead letters.
func (t Topic) redaction() avro.Redaction {
	r := avro.NewRedaction(t.Schema, t.Exclude)
	if t.Debezium {
		return r.InEnvelope()
	}
	return r
}

func (l *topicLoader) deadLetters(ctx context.Context, rejected []rejection) (_ warehouse.LogEntry, err error) {
	entry, now := warehouse.LogEntry{Table: warehouse.DeadLettersTable}, time.Now()
	redaction, decoder := l.topic.redaction(), event.NewDecoder(l.Registry, l.topic.Schema, l.topic.Codec, nil)
	for _, r := range rejected {
		letter := warehouse.DeadLetter{
			Topic: l.topic.Name, Partition: r.record.Partition, Offset: r.record.Offset, Key: r.record.Key, Value: r.record.Value,
			Cause: r.cause, Logged: now,
		}
		if len(l.topic.Exclude) > 0 && !l.topic.Sequenced { // the messages have no fields to exclude
			if letter.Value, err = decoder.Redact(ctx, letter.Value, redaction); err != nil {
				return entry, err
			}
		}
		entry.Rows = append(entry.Rows, letter.Row())
	}
	return entry, nil
}

// Letter is a dead letter that waits.
type Letter struct {
	Partition int32
	Offset    int64
	Logged    time.Time
	Cause     string
	// Key and Value are nil where the record had none.
	Key, Value []byte
}

// fromOutbox reports whether the letter is an outbox's row, which was never in Kafka and holds JSON.
func (l Letter) fromOutbox() bool { return l.Partition == warehouse.OutboxPartition }

func (l Letter) settledRow() table.Row {
	return table.Row{table.Int64(int64(l.Partition)), table.Int64(l.Offset), table.Instant(l.Logged)}
}

// WaitingLetters yields a topic's dead letters that have been neither replayed nor dismissed: an outbox's by age,
// then the others by partition and offset. A topic with no table has only the former. A limit of 0 is none.
// Of the config it needs only the warehouse and the analyzer.
func WaitingLetters(ctx context.Context, config Config, topic Topic, limit int) iter.Seq2[Letter, error] {
	return readLetters(ctx, config, letterFilter{topic: topic.Name, table: topic.Table.Name}, limit)
}

func readLetters(ctx context.Context, config Config, filter letterFilter, limit int) iter.Seq2[Letter, error] {
	return func(yield func(Letter, error) bool) {
		rest := "ORDER BY kafka_partition, IF(kafka_partition < 0, 0, kafka_offset), logged_at, kafka_offset"
		if limit > 0 {
			rest += fmt.Sprint(" LIMIT ", limit)
		}
		q, err := filter.query(ctx, config, "kafka_partition, kafka_offset, logged_at, cause, `key`, `value`", rest)
		if err != nil {
			yield(Letter{}, err)
			return
		}
		bytes := func(v table.Value) []byte {
			if v.IsNull() {
				return nil
			}
			return []byte(v.Text())
		}
		for row, err := range config.Warehouse.Read(ctx, q) {
			if err != nil {
				yield(Letter{}, fmt.Errorf("read %s: %w", warehouse.DeadLettersTable, err))
				return
			}
			if !yield(Letter{int32(row[0].Int64()), row[1].Int64(), row[2].Time(), row[3].Text(), bytes(row[4]), bytes(row[5])}, nil) {
				return
			}
		}
	}
}

// Order tells a topic's loader to replay all the letters that wait, or to give them up.
type Order struct {
	Version int `json:"version"`
	// Number rises with each of the topic's orders, from 1.
	Number  int64 `json:"number"`
	Dismiss bool  `json:"dismiss,omitempty"`
}

// Outcome is what came of an order. If the loader crashed meanwhile, it counts only what was done after that.
type Outcome struct {
	Order int64 `json:"order"`
	// Settled counts the letters that no longer wait. Those that are Overtaken changed no row, since their keys had later events.
	Settled   int64 `json:"settled"`
	Overtaken int64 `json:"overtaken"`
	// Failed counts those that still wait, and Cause says why the first of them does.
	Failed int64  `json:"failed"`
	Cause  string `json:"cause,omitempty"`
}

func lettersOrder(topic string) orders.Box[Order] {
	return orders.Box[Order]{Writer: "letters:" + topic, Format: progressVersion}
}

// OrderLetters stores an order, in the place of any that has not been carried out. The topic's loader does
// that when it next starts, and then LastOutcome reports it.
func OrderLetters(ctx context.Context, config Config, topic string, dismiss bool) (Order, error) {
	return lettersOrder(topic).Give(ctx, config.Warehouse, func(_ Order, number int64) (Order, error) {
		return Order{Version: progressVersion, Number: number, Dismiss: dismiss}, nil
	})
}

// LastOrder returns a topic's latest order, which is zero if there has been none.
func LastOrder(catalog *warehouse.Catalog, topic string) (Order, error) {
	order, _, err := lettersOrder(topic).Latest(catalog)
	return order, err
}

// LastOutcome returns what came of the latest order that a topic's loader has finished.
func LastOutcome(catalog *warehouse.Catalog, topic string) (Outcome, error) {
	progress, err := readProgress[topicProgress](catalog.Writers[warehouse.TopicWriter(topic)])
	return progress.Outcome, err
}

// AwaitOutcome waits until the topic's loader has carried out an order, and calls note if that takes long.
func AwaitOutcome(ctx context.Context, config Config, topic string, order Order, note func(string)) (Outcome, error) {
	const slow = 5 * time.Second
	noteBy := time.Now().Add(slow)
	for revision := int64(0); ; {
		catalog, err := config.Warehouse.Catalog(ctx, revision)
		if err != nil {
			return Outcome{}, err
		}
		outcome, err := LastOutcome(catalog, topic)
		if err != nil || outcome.Order >= order.Number {
			return outcome, err
		}
		if note != nil && time.Now().After(noteBy) {
			note("waiting for the topic's loader; the order stands if you interrupt")
			note = nil
		}
		revision = catalog.Revision
	}
}

// Report says what came of an order. It is an error if letters still wait.
func (o Outcome) Report(topic string, order Order) (string, error) {
	if o.Order > order.Number {
		return "", errors.New("a later command has dealt with these letters; `sluice dead-letters` shows what is left")
	}
	if order.Dismiss {
		return fmt.Sprintf("%s: %d dismissed; meta.dead_letters keeps them", topic, o.Settled), nil
	}
	done := fmt.Sprintf("%s: %d replayed", topic, o.Settled-o.Overtaken)
	if o.Overtaken > 0 {
		done += fmt.Sprintf(", %d overtaken by later events", o.Overtaken)
	}
	if o.Failed > 0 {
		return "", fmt.Errorf("%s, %d still waiting; the first is %s\nmend the cause and replay again, or run `sluice dead-letters dismiss %s`",
			done, o.Failed, o.Cause, topic)
	}
	return done, nil
}
