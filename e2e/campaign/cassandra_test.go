package campaign

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/gocql/gocql"

	"example.com/sluice/internal/testenv"
)

// These undo the shared node's short cuts, with which a crash loses acknowledged writes and tables.
const (
	nodeSettings = `listen_address: 127.0.0.%[1]d
rpc_address: 127.0.0.%[1]d
broadcast_address: 127.0.%[2]d.%[1]d
initial_token: "%[3]d"
auto_bootstrap: false
seed_provider: [{class_name: org.apache.cassandra.locator.SimpleSeedProvider, parameters: [{seeds: %[4]q}]}]
commitlog_sync: batch
commitlog_sync_period: 0ms
hinted_handoff_enabled: true
dynamic_snitch: true
read_request_timeout: 5s
write_request_timeout: 5s
`
	nodeOptions = `-Xms512m -Xmx512m -Dcassandra.unsafesystem=false -Dcassandra.test.flush_local_schema_changes=true
-Dcassandra.ring_delay_ms=30000 -Dcassandra.allow_unsafe_join=true
`
)

// launchCassandra starts three nodes. Each hears from the others through a proxy, and replies to it take that way too.
func launchCassandra(t testing.TB) (c cluster) {
	const proxyBlock = 20
	testenv.Cassandra(t) // whose jars it uses
	port, storagePort := steadyPort(), steadyPort()
	var links []*testenv.Proxy
	var seeds []string
	for node := 1; node <= nodes; node++ {
		target := fmt.Sprintf("127.0.0.%d:%s", node, storagePort)
		link := testenv.NewProxyAt(t, testenv.InBlock(target, proxyBlock), target)
		links, seeds = append(links, link), append(seeds, link.Address)
	}
	for i := range nodes {
		token := math.MinInt64 + 1 + int64(uint64(i)*(math.MaxUint64/nodes))
		s := launch(t, "cassandra", fmt.Sprint("cassandra-", i+1), fmt.Sprintf("127.0.0.%d:%s", i+1, port), map[string]string{
			"extra.yaml":    fmt.Sprintf(nodeSettings, i+1, proxyBlock, token, strings.Join(seeds, ",")),
			"extra.options": nodeOptions,
		}, "SLUICE_TEST_CASSANDRA_PORT="+port, "SLUICE_TEST_CASSANDRA_STORAGE_PORT="+storagePort)
		s.peerLinks, s.ready = links[i:i+1], func() error { return seesAllNodes(s.address) }
		c = append(c, s)
	}
	return c
}

func seesAllNodes(address string) error {
	config := gocql.NewCluster(address)
	config.ProtoVersion, config.Logger, config.HostFilter = 4, silent, gocql.WhiteListHostFilter(address)
	session, err := config.CreateSession()
	if err != nil {
		return err
	}
	defer session.Close()
	// Every node has this keyspace's rows.
	if err := session.Query("SELECT * FROM system_distributed.view_build_status").Consistency(gocql.All).Exec(); err != nil {
		return err
	}
	rows, known := session.Query("SELECT tokens FROM system.peers_v2").Iter(), 1
	for tokens := []string(nil); rows.Scan(&tokens); {
		known += len(tokens)
	}
	if known != nodes {
		return fmt.Errorf("it knows %d nodes", known)
	}
	return rows.Close()
}
