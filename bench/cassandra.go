package bench

import (
	"testing"

	"example.com/sluice/internal/testenv"
)

// Cassandra starts a node that is set up for speed, which the tests' shared one is not, and returns its host:port.
func Cassandra(b testing.TB) string {
	return testenv.PrivateCassandra(b, testenv.CassandraOptions{
		Nodes: 1,
		YAML:  "key_cache_size: 200MiB\nconcurrent_reads: 16\ncommitlog_total_space: 4096MiB\nmemtable_allocation_type: offheap_objects",
		JVM:   []string{"-Xms4g", "-Xmx4g", "-Xmn2g", "-XX:TieredStopAtLevel=4", "-XX:-UseSerialGC", "-XX:+UseParallelGC", "-XX:+AlwaysPreTouch"},
	}).Hosts[0]
}
