package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/kafka"
)

const requestVersion = 1

// request is a record of a source's requests topic. It asks for a snapshot.
type request struct {
	Version int `json:"version"`
	// Table is the name in the source's dataset. Empty stands for every table.
	Table string `json:"table,omitempty"`
}

// RequestSnapshot asks the source's capture, whether it runs now or later, to read a table again. With no table
// it asks for all of them, which also lets capture go on after a gap. The request is durable on return,
// and is acted on once.
func RequestSnapshot(ctx context.Context, cluster *kafka.Cluster, source, table string) error {
	if err := requestSnapshot(ctx, cluster, source, table); err != nil {
		return fmt.Errorf("request a snapshot of %s: %w", source, err)
	}
	return nil
}

func requestSnapshot(ctx context.Context, cluster *kafka.Cluster, source, table string) error {
	if table != "" {
		cut, err := lastCut(ctx, cluster, source)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(cut.Tables, func(t change.Table) bool {
			return strings.EqualFold(t.Name.Table, table) || sourceName(t).String() == table
		})
		if i < 0 {
			return fmt.Errorf("no table %q is captured; `sluice status` lists those that are, and a new one is read without being asked for", table)
		}
		table = cut.Tables[i].Name.Table
	}
	value, err := json.Marshal(request{Version: requestVersion, Table: table})
	if err != nil {
		return err
	}
	topic := change.RequestsTopic(source)
	if err := cluster.Ensure(ctx, kafka.Topic{Name: topic, Partitions: 1}); err != nil {
		return err
	}
	client, err := cluster.Client(kgo.RecordDeliveryTimeout(deliveryPatience))
	if err != nil {
		return err
	}
	defer client.Close()
	return client.ProduceSync(ctx, &kgo.Record{Topic: cluster.Name(topic), Value: value}).FirstErr()
}

// requests sums up those that wait.
type requests struct {
	everything bool
	tables     []string
	// next is the offset after them.
	next int64
}

func (r requests) cover(name TableName) bool {
	return r.everything || slices.Contains(r.tables, name.Table)
}

func (s *session) readRequests(ctx context.Context) (requests, error) {
	return readRequests(ctx, s.Kafka, s.Name, s.at.Requests)
}

func readRequests(ctx context.Context, cluster *kafka.Cluster, source string, from int64) (requests, error) {
	topic := change.RequestsTopic(source)
	extent, err := cluster.Extent(ctx, topic)
	if errors.Is(err, kafka.ErrNoTopic) {
		return requests{}, nil
	} else if err != nil {
		return requests{}, err
	}
	waiting := requests{next: extent.End[0]}
	if from < extent.Start[0] || from > waiting.next { // the topic was emptied or made anew
		from = extent.Start[0]
	}
	if from == waiting.next {
		return waiting, nil
	}
	for record, err := range cluster.Scan(ctx, kafka.Span{Topic: topic, From: from, To: waiting.next}) {
		if err != nil {
			return requests{}, err
		}
		var r request
		if err := json.Unmarshal(record.Value, &r); err != nil || r.Version != requestVersion {
			return requests{}, fmt.Errorf("topic %s, offset %d is not a request of version %d; upgrade Sluice, or delete the topic",
				record.Topic, record.Offset, requestVersion)
		}
		if r.Table == "" {
			waiting.everything = true
		} else {
			waiting.tables = append(waiting.tables, r.Table)
		}
	}
	return waiting, nil
}
