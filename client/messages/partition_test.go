package messages_test

import (
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"example.com/sluice/client/messages"
)

func TestChannelsGoWhereJavasPartitionerPutsThem(t *testing.T) {
	java := kgo.StickyKeyPartitioner(nil).ForTopic("messages")
	rapid.Check(t, func(t *rapid.T) {
		channel, partitions := rapid.Int64Min(1).Draw(t, "channel"), rapid.IntRange(1, 1024).Draw(t, "partitions")
		if got, want := messages.Partition(channel, partitions), java.Partition(&kgo.Record{Key: strconv.AppendInt(nil, channel, 10)}, partitions); got != want {
			t.Fatalf("partition %d, want %d", got, want)
		}
	})
}
