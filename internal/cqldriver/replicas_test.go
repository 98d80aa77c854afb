package cqldriver_test

import (
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/cqldriver"
	"example.com/sluice/internal/store/cql"
	"example.com/sluice/internal/testenv"
)

func TestTwoDatacenters(t *testing.T) {
	t.Parallel()
	classes := t.TempDir()
	places := []byte("127.0.0.1=east:rack\n127.0.0.2=west:rack\n")
	testenv.Must(t, os.WriteFile(filepath.Join(classes, "cassandra-topology.properties"), places, 0o600))
	cluster := testenv.PrivateCassandra(t, testenv.CassandraOptions{
		Nodes: 2, YAML: "endpoint_snitch: PropertyFileSnitch", JVM: []string{"-Xbootclasspath/a:" + classes},
	})
	t.Run("each gets a replica, whichever node answers", func(t *testing.T) { testReplicas(t, cluster.Hosts) })
	t.Run("stores that start together share their tables", func(t *testing.T) { testStoresThatStartTogether(t, cluster.Hosts) })
	t.Run("a keyspace in the other crashes nothing", func(t *testing.T) { testKeyspacesElsewhere(t, cluster.Hosts) })
}

// The driver sends queries to the nodes in turn, and each node lists only the other as its peer.
func testReplicas(t *testing.T, hosts []string) {
	session := testenv.CQL(t, hosts)
	for range 20 {
		topology := testenv.Value(cqldriver.ReadTopology(t.Context(), session))
		if got, want := topology.Replicas(cqldriver.SafeReplicas), (cqldriver.Replicas{"east": 1, "west": 1}); !maps.Equal(got, want) {
			t.Fatalf("the replicas are %v, want %v", got, want)
		}
	}
}

// With a datacenter, the driver is given no node of the other.
func testKeyspacesElsewhere(t *testing.T, hosts []string) {
	admin := testenv.CQL(t, hosts[:1])
	replicate := func(verb, keyspace, datacenter string) {
		statement := verb + " KEYSPACE " + keyspace + " WITH replication = " + cqldriver.Replicas{datacenter: 1}.String()
		testenv.Must(t, admin.Query(statement).Exec())
	}
	replicate("CREATE", "ours", "east")
	log := make(lines, 100)
	east := cqldriver.Config{Hosts: hosts[:1], Datacenter: "east", Keyspace: "ours", Logger: slog.New(slog.NewTextHandler(log, nil))}
	session := testenv.Value(testenv.Value(east.Cluster("tls")).CreateSession())
	defer session.Close()

	// The driver hears of these in order.
	replicate("CREATE", "theirs", "west")
	replicate("ALTER", "ours", "west")
	select {
	case line := <-log:
		if !strings.Contains(line, "keyspace=ours") {
			t.Errorf("the driver logged %s", line)
		}
	case <-time.After(3 * time.Minute):
		t.Fatal("the driver has not heard of the change")
	}
	late := testenv.Value(testenv.Value(east.Cluster("tls")).CreateSession())
	defer late.Close()
	for _, s := range []*gocql.Session{session, late} {
		var datacenter string
		testenv.Must(t, s.Query(`SELECT data_center FROM system.local`).Scan(&datacenter))
		if datacenter != "east" {
			t.Errorf("a node in %s answered", datacenter)
		}
	}

	_, err := cql.Open(t.Context(), cql.Config{Hosts: hosts[:1], Datacenter: "east", Keyspace: "theirs", Logger: testenv.Logger(t)})
	testenv.WantError(t, err, "no replica in the datacenter east", "store.datacenter")
}

// lines is a log that can be waited for.
type lines chan string

func (l lines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

// Each store asks both nodes in turn, and each node would give a table an id of its own.
func testStoresThatStartTogether(t *testing.T, hosts []string) {
	identities := make([]string, 4)
	var stores errgroup.Group
	for i := range identities {
		stores.Go(func() error {
			s, err := cql.Open(t.Context(), cql.Config{Hosts: hosts, Keyspace: "shared", Logger: testenv.Logger(t)})
			if err != nil {
				return err
			}
			identities[i] = s.Identity()
			return s.Close()
		})
	}
	testenv.Must(t, stores.Wait())
	for _, host := range hosts {
		var id string
		const query = `SELECT id FROM system_schema.tables WHERE keyspace_name = 'shared' AND table_name = 'sluice_checkpoints'`
		testenv.Must(t, testenv.CQL(t, []string{host}).Query(query).Scan(&id))
		identities = append(identities, id)
	}
	if len(slices.Compact(slices.Clone(identities))) != 1 {
		t.Errorf("the table has had the ids %v", identities)
	}
}
