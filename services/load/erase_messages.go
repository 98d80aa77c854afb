package load

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/schemas"
	"example.com/sluice/topics"
)

// DeleteErasedMessages asks the message service, through its log, to delete those of erased subjects that the warehouse
// has. It returns their number, and is harmless to repeat.
func DeleteErasedMessages(ctx context.Context, config Config, results Topic) (int, error) {
	finder := erasure.Finder{Analyzer: config.Analyzer, Columns: results.Erasure.In(results.Table.Schema)}
	q, err := finder.Select(results.Table, "channel_id", "message_id")
	if err != nil {
		return 0, err
	}
	found, err := warehouse.ReadAll(ctx, config.Warehouse, q)
	if err != nil || len(found) == 0 {
		return 0, err
	}
	extent, err := config.Kafka.Extent(ctx, topics.MessageLog.Name())
	if err != nil {
		return 0, err
	}
	topic := config.Kafka.Name(topics.MessageLog.Name())
	encoder, err := avro.NewEncoder(ctx, config.Registry, avro.ValueSubject(topic), schemas.MessageWrite, avro.Compatible)
	if err != nil {
		return 0, err
	}
	records := make([]*kgo.Record, len(found))
	for i, ids := range found {
		key := avro.EncodeKey(q.Schema[:1], ids[:1])
		records[i] = &kgo.Record{Topic: topic, Key: key, Partition: int32(kafka.PartitionOf(key, len(extent.End)))}
		write := table.Row{table.String("delete"), ids[0], ids[1], table.Int64(0), table.String(""), table.String(""), table.Null, table.Array(), table.Null}
		if records[i].Value, err = encoder.Append(nil, write); err != nil {
			return 0, err
		}
	}
	return len(found), writeMessageLog(ctx, config.Kafka, records)
}
