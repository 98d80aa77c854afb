package export

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/event"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
)

// topicOrigin gives each key's last event.
type topicOrigin struct {
	Direct
	done    *directProgress
	decoder *event.Decoder
	table   store.Table
	extent  kafka.Extent
	seen    time.Time
	reader  *kafka.Reader // nil until the first wait
	// unloaded says that the last stretch waits for the warehouse.
	unloaded bool
}

func (o *topicOrigin) describe(ctx context.Context) (t store.Table, waiting string, err error) {
	columns := o.Schema.Columns()
	// Partial is part of the fingerprint. Each full export sets it as it turns out.
	o.table = store.Table{Key: pick(columns, o.Key, true), Features: pick(columns, o.Columns, false), Partial: true}
	o.seen = time.Now()
	if o.extent, err = o.input().Extent(ctx, o.Topic); errors.Is(err, kafka.ErrNoTopic) {
		return t, "topic " + o.Topic + " does not exist yet", nil
	}
	return o.table, "", err
}

func (o *topicOrigin) since(ctx context.Context, from *place) (s stretch, err error) {
	defer func() { o.unloaded = s.waiting != "" }()
	s = stretch{topic: o.Topic, topicID: o.extent.ID, to: place{Series: o.extent.ID, Ends: o.extent.End, Marks: kafka.Marks{}}, complete: o.seen}
	s.remedy = func(gap error) error {
		return fmt.Errorf("%w; run `%s` to go on with the events that are left", gap, feature.RefillCommand(o.Name))
	}
	if from == nil {
		return o.whole(ctx, s)
	}
	if from.Series != o.extent.ID {
		return s, s.remedy(&kafka.GapError{Topic: o.input().Name(o.Topic), Recreated: true})
	}
	if err := o.confirm(ctx, *from); err != nil {
		return s, s.explain(err)
	}
	maps.Copy(s.to.Marks, from.Marks)
	s.segments = []segment{{from: from.Ends, to: o.extent.End}}
	for _, span := range s.spans(s.segments[0]) {
		expired := span.From < o.extent.Start[span.Partition]
		if expired { // the warehouse may have what the export has missed
			if all, err := o.whole(ctx, s); err != nil || all.lacks == nil {
				return all, err
			}
		}
		if expired || span.From > span.To {
			return s, s.remedy(&kafka.GapError{Topic: o.input().Name(o.Topic), Partition: span.Partition, Offset: span.From})
		}
	}
	return s, nil
}

// confirm checks that the topic still leads up to a place. While the export follows the topic, it spares the partitions
// that have not moved.
func (o *topicOrigin) confirm(ctx context.Context, from place) error {
	marks := maps.Clone(from.Marks)
	maps.DeleteFunc(marks, func(partition int32, _ kafka.Mark) bool {
		return o.reader != nil && kafka.OffsetAt(from.Ends, int(partition)) == kafka.OffsetAt(o.extent.End, int(partition))
	})
	return o.input().Confirm(ctx, o.Topic, o.extent.ID, marks)
}

func (*topicOrigin) prepare(context.Context, *stretch) error { return nil }

func (o *topicOrigin) decode(ctx context.Context, s stretch, _ segment, r *kgo.Record) (w store.Write, err error) {
	s.to.Marks.Note(r) // the pass shares the map
	if w.Delete = r.Value == nil; w.Delete {
		w.Key, err = o.decoder.Key(ctx, o.table.Key.Nullable(), r.Key)
	} else {
		var row table.Row
		if row, _, err = o.decoder.Decode(ctx, r.Value); err == nil {
			w.Key, w.Values = o.Schema.Columns().Project(row, o.table.Key), o.Schema.Columns().Project(row, o.table.Features)
			if o.Erased.Has(o.Subjects, o.Schema.Columns(), row) {
				w.Delete, w.Values = true, nil
			}
		}
	}
	if err == nil && o.Erased.Has(o.Subjects, o.table.Key, w.Key) { // even a delete would leave the key in the store
		return store.Write{}, nil
	}
	if err == nil {
		if cause := kafka.CheckOrder(r, avro.EncodeKey(o.table.Key, w.Key), len(o.extent.End), o.CustomPartitioner); cause != nil {
			err = fmt.Errorf("%w: %w", avro.ErrUndecodable, cause)
		}
	}
	if err != nil {
		return store.Write{}, fmt.Errorf("the event at offset %d of partition %d: %w", r.Offset, r.Partition, err)
	}
	return w, nil
}

func (o *topicOrigin) await(ctx context.Context) (err error) {
	if o.extent.ID == "" || o.unloaded {
		return drain.Sleep(ctx, absentPoll)
	}
	if o.reader == nil {
		if o.reader, err = o.input().Read(o.Topic, o.extent.ID, kafka.ByPartition(o.extent.End)); err != nil {
			return err
		}
	}
	for {
		records, err := o.reader.Poll(ctx)
		if err != nil || slices.ContainsFunc(records, func(r *kgo.Record) bool { return r.Offset >= o.extent.End[r.Partition] }) {
			return err
		}
	}
}

func (o *topicOrigin) close() {
	if o.reader != nil {
		o.reader.Close()
	}
}
