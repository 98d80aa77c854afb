package embedded

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/topics"
)

// valueOf cannot be compressed.
func valueOf(partition int32, size int) []byte {
	value := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(partition), byte(partition >> 8)}).Read(value)
	return value
}

// roundTrip writes one record to each partition, and reads them back together with those of earlier rounds.
func roundTrip(t *testing.T, broker *Broker, partitions int32, size, rounds int) {
	t.Helper()
	cluster, _ := connect(t, broker.Addr())
	must(t, cluster.Ensure(t.Context(), topics.Topic{Name: "wide", Partitions: partitions}))
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.Addr()), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ConsumeTopics("wide"))
	must(t, err)
	defer client.Close()
	var records []*kgo.Record
	for partition := range partitions {
		records = append(records, &kgo.Record{Topic: "wide", Partition: partition, Value: valueOf(partition, size)})
	}
	must(t, client.ProduceSync(t.Context(), records...).FirstErr())
	for left := int(partitions) * rounds; left > 0; {
		fetches := client.PollFetches(t.Context())
		must(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if left--; !bytes.Equal(r.Value, valueOf(r.Partition, size)) || r.Offset >= int64(rounds) {
				t.Fatalf("partition %d has a wrong record at %d", r.Partition, r.Offset)
			}
		}
	}
}

func TestStartingDoesNotLoadTheLog(t *testing.T) {
	testenv.NotQuick(t)
	const partitions, size = 64, 900_000
	dir := t.TempDir()
	for round, crashed := range []bool{false, false, true} {
		if crashed { // which leaves no snapshots, and may leave half a batch
			for _, name := range testenv.Value(filepath.Glob(filepath.Join(dir, "log/partitions/*/snapshot.json"))) {
				must(t, os.Remove(name))
			}
			torn := testenv.Value(os.OpenFile(filepath.Join(dir, "log/partitions/wide-0/0.dat"), os.O_WRONLY|os.O_APPEND, 0))
			testenv.Value(torn.Write(valueOf(0, 10_000)))
			must(t, torn.Close())
		}
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		broker, err := Start(Config{Dir: dir})
		must(t, err)
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > partitions*size/2 {
			t.Errorf("start %d allocated %d bytes", round, allocated)
		}
		roundTrip(t, broker, partitions, size, round+1)
		must(t, broker.Close())
	}
}

func TestManyPartitionsShareFewFiles(t *testing.T) {
	testenv.NotQuick(t)
	openFiles := func() int { return len(testenv.Value(os.ReadDir("/dev/fd"))) }
	before := openFiles()
	broker, err := Start(Config{Dir: t.TempDir()})
	must(t, err)
	defer broker.Close()
	for round := range 2 {
		roundTrip(t, broker, maxOpenSegments, 10, round+1)
	}
	if opened := openFiles() - before; opened > maxOpenSegments*3/2 {
		t.Errorf("%d files are open", opened)
	}
}
