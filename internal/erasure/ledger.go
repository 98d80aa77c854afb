package erasure

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/drain"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/orders"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/stored"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/topics"
)

// format is the version of all that this package stores.
const format = 1

// entry is a record of [topics.Erasures].
type entry struct {
	Version int       `json:"version"`
	Digests []string  `json:"digests"`
	At      time.Time `json:"at"`
}

// Record durably notes that some keys are erased.
func Record(ctx context.Context, cluster *kafka.Cluster, digests []string) error {
	value, err := json.Marshal(entry{Version: format, Digests: digests, At: time.Now()})
	if err != nil {
		return err
	}
	topic := topics.Erasures.Topic()
	if err := cluster.Ensure(ctx, topic); err != nil {
		return err
	}
	client, err := cluster.Client(kgo.RecordDeliveryTimeout(time.Minute))
	if err != nil {
		return err
	}
	defer client.Close()
	return client.ProduceSync(ctx, &kgo.Record{Topic: cluster.Name(topic.Name), Value: value}).FirstErr()
}

// copier is the writer of the Table, and copied its progress.
const copier = "erasures"

type copied struct {
	Version int    `json:"version"`
	TopicID string `json:"topic_id"`
	Next    int64  `json:"next"`
}

// unread returns the part of the topic that a writer has yet to copy.
func unread(w warehouse.Writer, extent kafka.Extent) (kafka.Span, error) {
	span := kafka.Span{Topic: topics.Erasures.Name(), From: extent.Start[0], To: extent.End[0]}
	p, err := stored.Progress[copied](copier, w.Progress, format)
	if p.TopicID == extent.ID {
		span.From = max(span.From, p.Next)
	}
	return span, err
}

// Sync tells the warehouse of all erasures that Kafka has, and returns the [Version]. Any number may call it at once.
func Sync(ctx context.Context, cluster *kafka.Cluster, w warehouse.Warehouse) (int64, error) {
	extent, err := cluster.Extent(ctx, topics.Erasures.Name())
	if errors.Is(err, kafka.ErrNoTopic) {
		extent = kafka.Extent{Start: []int64{0}, End: []int64{0}}
	} else if err != nil {
		return 0, err
	}
	for {
		catalog, err := w.Catalog(ctx, 0)
		if err != nil {
			return 0, err
		}
		if span, err := unread(catalog.Writers[copier], extent); err != nil || span.From >= span.To {
			return Version(catalog), err
		}
		began := time.Now()
		if err = copyEntries(ctx, cluster, w, extent); errors.Is(err, warehouse.ErrFenced) {
			err = drain.Sleep(ctx, rand.N(10*time.Since(began)+1)) // so that one of those who try can finish
		}
		if err != nil {
			return 0, fmt.Errorf("copy the erased keys into the warehouse: %w", err)
		}
	}
}

func copyEntries(ctx context.Context, cluster *kafka.Cluster, w warehouse.Warehouse, extent kafka.Extent) (err error) {
	writer, err := w.Claim(ctx, copier)
	if err != nil {
		return err
	}
	span, err := unread(writer, extent)
	if err != nil || span.From >= span.To {
		return err
	}
	var rows []table.Row
	for record, err := range cluster.Scan(ctx, span) {
		if err != nil {
			return err
		}
		e, err := stored.Record[entry](record.Topic, record.Offset, record.Value, format)
		if err != nil {
			return err
		}
		if len(e.Digests) == 0 { // it only asks for the earlier ones to be gone over again
			e.Digests = []string{"none"}
		}
		for _, digest := range e.Digests {
			rows = append(rows, table.Row{table.String(digest), table.Instant(e.At)})
		}
	}
	if err := w.Ensure(ctx, Table); err != nil {
		return err
	}
	stage, err := w.Stage(ctx, Table.Name, Table.Schema)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stage.Discard(ctx)) }()
	if err := stage.Append(ctx, rows); err != nil {
		return err
	}
	c := writer.Next()
	c.Writes = []warehouse.Write{{Table: Table.Name, Rows: sql.Select(stage.Name(), Table.Schema)}}
	if c.Progress, err = json.Marshal(copied{Version: format, TopicID: extent.ID, Next: span.To}); err == nil {
		_, err = w.Commit(ctx, c)
	}
	return err
}

// finished says up to which [Version] erasures have been carried out everywhere.
type finished struct {
	Version int   `json:"version"`
	Through int64 `json:"through"`
}

var finishedBox = orders.Box[finished]{Writer: "erasures:finished", Format: format}

// Finish notes that for a version.
func Finish(ctx context.Context, w warehouse.Warehouse, version int64) error {
	_, err := finishedBox.Give(ctx, w, func(f finished, _ int64) (finished, error) { return finished{format, max(f.Through, version)}, nil })
	return err
}

// Unfinished reports whether an erasure has yet to be carried out everywhere, as it also does if that cannot be told.
func Unfinished(catalog *warehouse.Catalog) bool {
	f, _, _ := finishedBox.Latest(catalog)
	return f.Through < Version(catalog)
}
