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
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// events turns a topic's records into the writes and dead letters of one commit.
type events struct {
	*writer
	topic   Topic
	target  *target
	decoder *avro.Decoder
	// vetted holds the ids of the schemas that have been compared with the topic's.
	vetted map[int]bool
	gathered
}

// gathered is what has been read since the last commit.
type gathered struct {
	batch     []event
	batchSize int
	// staged has a stage for each batch, since a value that is refused spoils the stage that it was for.
	staged      []table.Name
	letters     []table.Row
	lettersSize int
	seq         int64
}

// event is a record and its staged row.
type event struct {
	record *kgo.Record
	row    table.Row
}

func newEvents(w *writer, topic Topic, t *target) *events {
	return &events{writer: w, topic: topic, target: t, decoder: avro.NewDecoder(w.Registry), vetted: map[int]bool{}}
}

// enough reports whether it is time to commit, even though the topic has more.
func (e *events) enough() bool {
	return len(e.staged) >= commitBatches || e.lettersSize >= e.BatchBytes
}

func (e *events) add(ctx context.Context, record *kgo.Record) error {
	row, err := e.decode(ctx, record)
	if errors.Is(err, avro.ErrUndecodable) {
		e.reject(record, err)
		return nil
	} else if err != nil {
		return fmt.Errorf("partition %d, offset %d: %w", record.Partition, record.Offset, err)
	}
	e.batch = append(e.batch, event{record, row})
	if e.batchSize += row.Size() + len(record.Key) + len(record.Value); e.batchSize >= e.BatchBytes {
		return e.flush(ctx)
	}
	return nil
}

func (e *events) decode(ctx context.Context, record *kgo.Record) (table.Row, error) {
	e.seq++
	keyed := len(e.target.Key) > 0
	if record.Value == nil {
		if !keyed {
			return nil, fmt.Errorf("%w: it has no value, which deletes a key only in a topic with load: upsert", avro.ErrUndecodable)
		}
		key, err := avro.DecodeKey(e.target.Schema.Pick(e.target.Key...), record.Key)
		if err != nil {
			return nil, err
		}
		return e.target.row(e.seq, change.Change{Op: change.Delete, Key: key}), nil
	}
	row, err := e.decoder.DecodeAs(ctx, record.Value, e.topic.Schema)
	if err == nil {
		err = e.vet(ctx, record.Value)
	}
	if err != nil || !keyed {
		return row, err
	}
	return e.target.row(e.seq, change.Change{Op: change.Update, Row: row}), nil
}

// vet warns, once for each schema, of the fields that the table has no place for.
func (e *events) vet(ctx context.Context, framed []byte) error {
	id, _, err := avro.Unframe(framed)
	if err != nil || e.vetted[id] {
		return err
	}
	written, err := e.decoder.Schema(ctx, id)
	if err != nil {
		return err
	}
	conversion, err := avro.Resolve(written, e.topic.Schema)
	if err != nil {
		return err
	}
	if fields := conversion.Dropped(); len(fields) > 0 {
		e.Logger.Warn("events have fields that the topic's schema lacks, and are loaded without them; add them to the schema to keep them",
			"topic", e.topic.Name, "schema", id, "fields", fields)
	}
	e.vetted[id] = true
	return nil
}

func (e *events) reject(record *kgo.Record, cause error) {
	letter := warehouse.DeadLetter{
		Topic: e.topic.Name, Partition: record.Partition, Offset: record.Offset,
		Key: record.Key, Value: record.Value, Cause: cause, Logged: time.Now(),
	}.Row()
	e.letters, e.lettersSize = append(e.letters, letter), e.lettersSize+letter.Size()
}

// flush stages the batch, less the events whose values the warehouse cannot hold.
func (e *events) flush(ctx context.Context) error {
	batch := e.batch
	e.batch, e.batchSize = nil, 0
	for len(batch) > 0 {
		stage, refused, err := e.tryStage(ctx, nil, batch)
		if err != nil {
			return err
		}
		if refused == nil {
			e.staged = append(e.staged, stage.Name())
			break
		}
		if batch, err = e.sift(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

// siftRows is how many events sift tries at once, and so how many it may send again for each bad one.
const siftRows = 256

// sift makes dead letters of the events that a scratch stage refuses, and returns the others.
func (e *events) sift(ctx context.Context, batch []event) (good []event, err error) {
	defer e.discardFrom(ctx, len(e.stages))
	var scratch warehouse.Stage
	for chunk := range slices.Chunk(batch, siftRows) {
		for len(chunk) > 0 {
			var refused *warehouse.ValueError
			if scratch, refused, err = e.tryStage(ctx, scratch, chunk); err != nil {
				return nil, err
			} else if refused == nil {
				break
			}
			e.reject(chunk[refused.Row].record, refused)
			chunk = slices.Delete(chunk, refused.Row, refused.Row+1)
		}
		good = append(good, chunk...)
	}
	return good, nil
}

// tryStage appends events to the newest stage, or to a new one if it is given none.
// If a value is refused it frees the stage, and returns nil in its place.
func (e *events) tryStage(ctx context.Context, stage warehouse.Stage, batch []event) (_ warehouse.Stage, refused *warehouse.ValueError, err error) {
	if stage == nil {
		if stage, err = e.stage(ctx, e.target.Name, e.target.staged); err != nil {
			return nil, nil, err
		}
	}
	rows := make([]table.Row, len(batch))
	for i, event := range batch {
		rows[i] = event.row
	}
	if err = stage.Append(ctx, rows); errors.As(err, &refused) {
		e.discardFrom(ctx, len(e.stages)-1)
		return nil, refused, nil
	} else if err != nil {
		return nil, nil, fmt.Errorf("stage rows for %s: %w", e.target.Name, err)
	}
	return stage, nil, nil
}

// take returns what the next commit has to do, and starts afresh.
func (e *events) take(ctx context.Context) (writes []warehouse.Write, letters []table.Row, err error) {
	if err := e.flush(ctx); err != nil {
		return nil, nil, err
	}
	all := e.gathered
	e.gathered = gathered{}
	if len(all.staged) == 0 {
		return nil, all.letters, nil
	}
	write, err := e.target.write(contents{repeats: true}, all.staged...)
	return []warehouse.Write{write}, all.letters, err
}
