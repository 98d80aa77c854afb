package campaign

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/testenv"
)

// nodes is the size of the Kafka and Cassandra clusters. Node N is at 127.0.0.N.
const nodes = 3

// brokerSettings give up on a dead broker sooner than by default, and close segments after seconds rather than a week,
// as Kafka must before it deletes them.
const brokerSettings = `node.id=%[1]d
listeners=PLAINTEXT://127.0.0.%[1]d:%[2]s,PEERS://127.0.0.%[1]d:%[3]s,CONTROLLER://127.0.0.%[1]d:%[4]s
advertised.listeners=PLAINTEXT://127.0.0.%[1]d:%[2]s,PEERS://broker-%[1]d:%[3]s,CONTROLLER://broker-%[1]d:%[4]s
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,PEERS:PLAINTEXT,CONTROLLER:PLAINTEXT
inter.broker.listener.name=PEERS
controller.quorum.voters=1@broker-1:%[4]s,2@broker-2:%[4]s,3@broker-3:%[4]s
offsets.topic.replication.factor=3
offsets.topic.num.partitions=3
broker.session.timeout.ms=6000
broker.heartbeat.interval.ms=500
leader.imbalance.check.interval.seconds=20
log.roll.ms=%[5]d
log.retention.check.interval.ms=10000
`

// launchKafka starts three brokers, each also a controller. They know each other by names, which each one's hosts file
// leads to proxies of its own.
func launchKafka(t testing.TB, segments time.Duration) (c cluster) {
	testenv.Kafka(t) // whose jars it uses
	hostname, err := os.Hostname()
	must(t, err)
	port, peerPort, controllerPort := steadyPort(), steadyPort(), steadyPort()
	peerLinks := map[int][]*testenv.Proxy{}
	for from := 1; from <= nodes; from++ {
		hosts := fmt.Sprintf("127.0.0.%d broker-%[1]d\n127.0.0.1 localhost %s\n", from, hostname)
		for to := 1; to <= nodes; to++ {
			if to == from {
				continue
			}
			hosts += fmt.Sprintf("127.0.%d.%d broker-%[2]d\n", 10+from, to)
			for _, port := range []string{peerPort, controllerPort} {
				target := fmt.Sprintf("127.0.0.%d:%s", to, port)
				link := testenv.NewProxyAt(t, testenv.InBlock(target, byte(10+from)), target)
				peerLinks[from], peerLinks[to] = append(peerLinks[from], link), append(peerLinks[to], link)
			}
		}
		c = append(c, launch(t, "kafka", fmt.Sprint("kafka-", from), fmt.Sprintf("127.0.0.%d:%s", from, port), map[string]string{
			"hosts":            hosts,
			"extra.options":    "-Djdk.net.hosts.file=hosts\n",
			"extra.properties": fmt.Sprintf(brokerSettings, from, port, peerPort, controllerPort, segments.Milliseconds()),
		}))
	}
	for i, s := range c {
		s.peerLinks, s.ready = peerLinks[i+1], func() error { return allInSync(t.Context(), s.address) }
	}
	return c
}

// allInSync fails until a broker knows of all the others, and of every replica being in sync.
func allInSync(ctx context.Context, broker string) error {
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	found, err := kadm.NewClient(client).Metadata(ctx)
	if err != nil {
		return err
	}
	if len(found.Brokers) != nodes {
		return errors.New("a broker is still fenced")
	}
	found.Topics.EachPartition(func(p kadm.PartitionDetail) {
		if len(p.ISR) != nodes {
			err = fmt.Errorf("partition %d of %s is in sync on %v", p.Partition, p.Topic, p.ISR)
		}
	})
	return err
}

// lastSegments gives the size of the last file of each of a broker's partitions of some topics. It fails if all are empty.
func lastSegments(broker *server, topics string) (map[string]int64, error) {
	partitions, err := filepath.Glob(filepath.Join(broker.folder, "data", topics+"-[0-9]*"))
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for _, partition := range partitions {
		segments, _ := filepath.Glob(filepath.Join(partition, "*.log")) // the pattern is valid
		if len(segments) == 0 {
			continue
		}
		last := slices.Max(segments)
		if info, err := os.Stat(last); err == nil && info.Size() > 0 {
			sizes[last] = info.Size()
		}
	}
	if len(sizes) == 0 {
		return nil, fmt.Errorf("%s has no records of %s", broker.name, topics)
	}
	return sizes, nil
}

// truncateLogs takes the last bytes from a stopped broker's partitions of some topics, as a power cut does.
func truncateLogs(broker *server, topics string, bytes int64) error {
	sizes, err := lastSegments(broker, topics)
	for segment, size := range sizes {
		err = errors.Join(err, os.Truncate(segment, max(size-bytes, 0)))
	}
	return err
}
