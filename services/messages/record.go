package messages

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/client/messages"
	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/stored"
	"example.com/sluice/internal/table"
	"example.com/sluice/schemas"
	"example.com/sluice/topics"
)

// format is the version of the owners' records and checkpoints.
const format = 1

// An owner's records have these headers, and other publishers' have none of them.
const (
	formatHeader = "sluice.format"
	// epochHeader gives the offset of the owner's claim, plus one.
	epochHeader = "sluice.epoch"
	// timeHeader gives the record's time in milliseconds. Brokers may replace the record's own, and a replay must see what the owner saw.
	timeHeader = "sluice.time"
	// markerHeader is on a record with no key or value, and is claimMarker or releaseMarker.
	markerHeader = "sluice.marker"

	claimMarker, releaseMarker = "claim", "release"
)

const (
	opCreate = "create"
	opEdit   = "edit"
	opDelete = "delete"
)

// write is a record of the log.
type write struct {
	op      string
	channel int64
	chat.Message
	nonce string
	// more holds a delete's ids after the first.
	more []int64
}

func (w write) ids() []int64 { return append([]int64{w.ID}, w.more...) }

// check applies the rules that every write must meet. An owner's create has no id yet.
func (w write) check() error {
	switch {
	case w.op != opCreate && w.op != opEdit && w.op != opDelete:
		return fmt.Errorf("op is %s, and must be create, edit or delete", table.Quote(w.op))
	case w.channel <= 0:
		return errors.New("channel_id must be positive")
	case w.op == opCreate && w.Author <= 0:
		return errors.New("author_id must be positive")
	case len(w.Content) > MaxContentBytes:
		return fmt.Errorf("content has %d bytes, and the limit is %d", len(w.Content), MaxContentBytes)
	case len(w.nonce) > MaxNonceBytes:
		return fmt.Errorf("nonce has %d bytes, and the limit is %d", len(w.nonce), MaxNonceBytes)
	case len(w.more) >= MaxPage:
		return fmt.Errorf("it deletes %d messages, and the limit is %d", len(w.more)+1, MaxPage)
	case len(w.more) > 0 && w.op != opDelete:
		return errors.New("only a delete has more_ids")
	case w.op != opCreate && slices.Min(w.ids()) <= 0:
		return errors.New("message_id must be positive")
	}
	return chat.CheckMetadata(w.Metadata)
}

// checkPublished adds the rules for another publisher, whose ids could otherwise drag the shard's into the future.
func (w write) checkPublished(partition, partitions int32, now time.Time) error {
	const skew = time.Minute
	switch right := messages.Partition(w.channel, int(partitions)); {
	case w.check() != nil:
		return w.check()
	case right != int(partition):
		return fmt.Errorf("channel %d belongs in partition %d; key the record by the channel's id in decimal, and partition as Java's client does", w.channel, right)
	case w.ID <= 0:
		return errors.New("message_id must be positive")
	case w.op == opCreate && chat.TimeOf(w.ID).After(now.Add(skew)):
		return fmt.Errorf("message_id %d is of %s, which is yet to come", w.ID, table.Instant(chat.TimeOf(w.ID)))
	}
	return nil
}

type codec struct {
	// resultsLimit is the most that a result may take.
	resultsLimit int

	log, results           *avro.Encoder
	decoder                *avro.Decoder
	logTopic, resultsTopic string
}

func newCodec(ctx context.Context, cfg Config) (c *codec, err error) {
	c = &codec{decoder: avro.NewDecoder(cfg.Registry), logTopic: cfg.Kafka.Name(topics.MessageLog.Name()), resultsTopic: cfg.Kafka.Name(topics.MessageResults.Name())}
	c.resultsLimit = cfg.Kafka.RecordLimit(topics.MessageResults.Name())
	if c.log, err = avro.NewEncoder(ctx, cfg.Registry, avro.ValueSubject(c.logTopic), schemas.MessageWrite, avro.Compatible); err != nil {
		return nil, err
	}
	c.results, err = avro.NewEncoder(ctx, cfg.Registry, avro.ValueSubject(c.resultsTopic), schemas.Message, avro.Compatible)
	return c, err
}

func number(key string, n int64) kgo.RecordHeader {
	return kgo.RecordHeader{Key: key, Value: strconv.AppendInt(nil, n, 10)}
}

// owned returns a record of the log that has only an owner's headers.
func (c *codec) owned(partition int32, epoch int64) *kgo.Record {
	now := time.Now()
	return &kgo.Record{Topic: c.logTopic, Partition: partition, Timestamp: now, Headers: []kgo.RecordHeader{
		number(formatHeader, format), number(epochHeader, epoch), number(timeHeader, now.UnixMilli()),
	}}
}

func timestamp(micros int64) table.Value {
	if micros == 0 {
		return table.Null
	}
	return table.Timestamp(micros)
}

func (c *codec) encode(r *kgo.Record, w write) (err error) {
	more := make([]table.Value, len(w.more))
	for i, id := range w.more {
		more[i] = table.Int64(id)
	}
	r.Key = strconv.AppendInt(nil, w.channel, 10)
	r.Value, err = c.log.Append(nil, table.Row{
		table.String(w.op), table.Int64(w.channel), table.Int64(w.ID), table.Int64(w.Author),
		table.String(w.Content), table.String(w.nonce), timestamp(w.Edited), table.Array(more...), metadataValue(w.Metadata),
	})
	return err
}

// decode fails with avro.ErrUndecodable if the record is at fault.
func (c *codec) decode(ctx context.Context, r *kgo.Record) (write, error) {
	read, err := c.decoder.Convert(ctx, r.Value, schemas.MessageWrite)
	if err != nil {
		return write{}, err
	}
	row := read.Row
	w := write{op: row[0].Text(), channel: row[1].Int64(), nonce: row[5].Text()}
	if unknown := read.Conversion.Dropped(); len(unknown) > 0 {
		return write{}, fmt.Errorf("%w: a MessageWrite has no field %s; rename or remove it in the publisher's schema",
			avro.ErrUndecodable, strings.Join(unknown, " or "))
	}
	if w.op == opEdit && read.Written.Schema.Columns().Index("content") < 0 {
		return write{}, fmt.Errorf("%w: %w", avro.ErrUndecodable, chat.ErrNoContent)
	}
	w.Message = chat.Message{ID: row[2].Int64(), Author: row[3].Int64(), Content: row[4].Text(), Edited: row[6].Int64(), Metadata: row[8].Text()}
	for _, id := range row[7].Items() {
		w.more = append(w.more, id.Int64())
	}
	return w, nil
}

// label is what a record's headers say. Another publisher's record has the zero value.
type label struct {
	owned  bool
	epoch  int64
	marker string
	millis int64
}

func labelOf(r *kgo.Record) (l label, err error) {
	version := 0
	l.millis = r.Timestamp.UnixMilli() // of a record that has no such header
	for _, h := range r.Headers {
		switch h.Key {
		case formatHeader:
			version, _ = strconv.Atoi(string(h.Value)) // with a malformed one, the record is another's
		case epochHeader:
			l.epoch, _ = strconv.ParseInt(string(h.Value), 10, 64) // and with one of these, void
		case timeHeader:
			if millis, err := strconv.ParseInt(string(h.Value), 10, 64); err == nil {
				l.millis = millis
			}
		case markerHeader:
			l.marker = string(h.Value)
		}
	}
	if err := stored.Check(version, format); err != nil {
		return l, fmt.Errorf("the record at offset %d: %w", r.Offset, err)
	}
	if l.owned = version > 0; !l.owned {
		return label{}, nil
	}
	return l, nil
}

// result returns the record that tells the loader of a change, which is a delete if it has no message.
func (c *codec) result(partition int32, channel int64, d change) (r *kgo.Record, err error) {
	r = &kgo.Record{Topic: c.resultsTopic, Partition: partition, Key: fmt.Appendf(nil, "[%d,%d]", channel, d.id), Headers: []kgo.RecordHeader{number(chat.SequenceHeader, d.stamp)}}
	if m := d.message; m != nil {
		edited := table.Null
		if m.GetEditedAt() != nil {
			edited = table.Instant(m.GetEditedAt().AsTime())
		}
		r.Value, err = c.results.Append(nil, table.Row{
			table.Int64(channel), table.Int64(d.id), table.Int64(m.GetAuthorId()), table.String(m.GetContent()), table.Instant(chat.TimeOf(d.id)), edited,
			metadataValue(m.GetMetadata()),
		})
	}
	return r, err
}

// refusal returns the record from which the loader makes a dead letter.
func (c *codec) refusal(of *kgo.Record, stamp int64, cause error) *kgo.Record {
	const mostText, headerRoom = 8 << 10, 1 << 10
	text := fmt.Sprintf("offset %d of topic %s: %v", of.Offset, of.Topic, cause)
	text = strings.ToValidUTF8(text[:min(len(text), mostText)], "")
	key, value := of.Key, of.Value
	// A record that filled the log's limit leaves no room for its cause, and the shard could never pass it.
	if room := max(c.resultsLimit-len(text)-headerRoom, 0); len(key)+len(value) > room {
		key = key[:min(len(key), room/2)]
		value = value[:min(len(value), room-len(key))]
		text += "; the letter has only the record's beginning"
	}
	return &kgo.Record{Topic: c.resultsTopic, Partition: of.Partition, Key: key, Value: value, Headers: []kgo.RecordHeader{
		number(chat.SequenceHeader, stamp), {Key: chat.RefusedHeader, Value: []byte(text)},
	}}
}

// earlyEdit returns the refusal of a published edit whose message had yet to be created.
func (c *codec) earlyEdit(partition int32, s step) (*kgo.Record, error) {
	dated := &kgo.Record{Topic: c.logTopic, Partition: partition, Offset: s.offset}
	s.Edited = s.editedAt()
	if err := c.encode(dated, s.write); err != nil {
		return nil, err
	}
	return c.refusal(dated, s.Stamp, fmt.Errorf("%s; once channel %d has message %d, run `sluice dead-letters replay %s`",
		chat.EarlyEdit, s.channel, s.ID, topics.MessageResults.Name())), nil
}

func metadataValue(text string) table.Value {
	if text == "" {
		return table.Null
	}
	return table.JSON(text)
}
