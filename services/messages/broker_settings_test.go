package messages_test

import (
	"crypto/rand"
	"path/filepath"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	shards "example.com/sluice/client/messages"
	"example.com/sluice/internal/chat"
	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/store/sqlite"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/topics"
)

// stamps returns those of the results in channel 1's shard.
func (s *site) stamps() (stamps []string) {
	name, partition := topics.MessageResults.Name(), int32(shards.Partition(1, 2))
	end := testenv.Value(s.config.Kafka.Extent(s.Context(), name)).End[partition]
	for r, err := range s.config.Kafka.Scan(s.Context(), kafka.Span{Topic: name, Partition: partition, To: end}) {
		s.must(err)
		i := slices.IndexFunc(r.Headers, func(h kgo.RecordHeader) bool { return h.Key == chat.SequenceHeader })
		stamps = append(stamps, string(r.Headers[i].Value))
	}
	return stamps
}

func TestAReplayIsTheSameUnderLogAppendTime(t *testing.T) {
	t.Parallel()
	s := newSiteOn(t, kafkatest.Real(t), false)
	kafkatest.Alter(t, s.config.Kafka, topics.MessageLog.Name(), map[string]string{"message.timestamp.type": "LogAppendTime"})
	for range 50 {
		s.create(1, "hello")
	}
	s.stop()
	first := s.stamps()

	empty := testenv.Value(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db")))
	defer empty.Close()
	s.store.Store = testenv.Value(empty.Messages(t.Context()))
	s.restart()
	s.applied(1)
	s.stop()
	if again := s.stamps()[len(first):]; len(first) < 50 || !slices.Equal(again, first) {
		t.Errorf("the owner stamped\n%v\nand the replay\n%v", first, again)
	}
}

func TestAShardPassesARefusedRecordThatFillsTheLimit(t *testing.T) {
	t.Parallel()
	s := newSiteOn(t, kafkatest.Real(t), false)
	kafkatest.Alter(t, s.config.Kafka, topics.MessageResults.Name(), map[string]string{"max.message.bytes": "100000"})
	s.restart()
	junk := make([]byte, 100_000)
	_, _ = rand.Read(junk[1:]) // it never fails
	junk[0] = 1                // which begins no record in Avro
	s.must(s.publisher.ProduceSync(t.Context(), &kgo.Record{Key: []byte("1"), Value: junk}).FirstErr())
	s.applied(1)
	s.wantRefusals("only the record's beginning")
}
