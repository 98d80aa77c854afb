package testenv

import (
	"io"
	"log"
	"testing"

	"github.com/gocql/gocql"
)

// Cassandra returns the host:port of each node of the test cluster. It has one, in "datacenter1".
func Cassandra(t testing.TB) []string {
	t.Helper()
	return []string{cassandraListener.address(t)}
}

// Keyspace returns an unused keyspace name. It does not create the keyspace, but drops it when the test ends.
func Keyspace(t testing.TB) string {
	t.Helper()
	hosts := Cassandra(t)
	name := Name(t, "test")
	t.Cleanup(func() {
		if err := execCQL(hosts, "DROP KEYSPACE IF EXISTS "+name); err != nil {
			t.Errorf("drop keyspace %s: %v", name, err)
		}
	})
	return name
}

// CQL returns a session at quorum, which ends with the test.
func CQL(t testing.TB, hosts []string) *gocql.Session {
	t.Helper()
	cluster := cqlClient(hosts)
	cluster.HostFilter = gocql.WhiteListHostFilter(hosts...)
	session, err := cluster.CreateSession()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	return session
}

func cqlClient(hosts []string) *gocql.ClusterConfig {
	cluster := gocql.NewCluster(hosts...)
	cluster.ProtoVersion = 4
	cluster.NumConns = 1
	cluster.Timeout = patience
	cluster.ConnectTimeout = patience
	cluster.Events.DisableSchemaEvents = true
	cluster.Logger = log.New(io.Discard, "", 0)
	return cluster
}

func execCQL(hosts []string, statement string) error {
	session, err := cqlClient(hosts).CreateSession()
	if err != nil {
		return err
	}
	defer session.Close()
	return session.Query(statement).Exec()
}
