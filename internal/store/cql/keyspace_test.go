package cql

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"
	"github.com/google/go-cmp/cmp"

	"example.com/sluice/internal/cqldriver"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
)

func openOn(t *testing.T, scylla *testenv.Scylla, keyspace string) *Store {
	t.Helper()
	s, err := Open(t.Context(), Config{Hosts: []string{scylla.Address}, Keyspace: keyspace, Consistency: "one", Logger: testenv.Logger(t)})
	testenv.Must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func remedies(t *testing.T, s *Store) (all []string) {
	t.Helper()
	checks, err := s.Check(t.Context())
	testenv.Must(t, err)
	for _, c := range checks {
		if c.Remedy != "" {
			all = append(all, strings.ReplaceAll(c.Remedy, s.keyspace, "ks"))
		}
	}
	return all
}

func TestKeyspaceCountsEachNodeThatOwnsTokensOnce(t *testing.T) {
	scylla, second := testenv.NewScylla(t), gocql.UUIDFromTime(time.Now())
	scylla.AddPeer(gocql.UUIDFromTime(time.Now()), "datacenter1")
	scylla.AddPeer(second, "datacenter1", "1")
	scylla.AddPeer(second, "datacenter1", "1")
	s := openOn(t, scylla, testenv.Keyspace(t))
	if replicas := testenv.Value(s.replicas(t.Context())); replicas["datacenter1"] != 2 || remedies(t, s) != nil {
		t.Errorf("two nodes hold %v, and the checks want %q", replicas, remedies(t, s))
	}
	scylla.Refuse("^CREATE KEYSPACE", "The keyspace 'ks' is required to be RF-rack-valid.")
	_, err := Open(t.Context(), Config{Hosts: []string{scylla.Address}, Keyspace: testenv.Keyspace(t), Logger: testenv.Logger(t)})
	testenv.WantError(t, err, "one rack for each replica", "'datacenter1': 2} AND tablets = {'enabled': false}")
}

func TestReplicasInSeveralDatacenters(t *testing.T) {
	type replicas = cqldriver.Replicas
	topology := cqldriver.Topology{Nodes: map[string]int{"a": 1, "b": 2, "c": 5, "d": 3}, HostIDs: make([]string, 11)}
	for datacenter, want := range map[string]replicas{"": {"c": 3}, "b": {"b": 2}} {
		if diff := cmp.Diff(want, firstReplicas(topology, datacenter)); diff != "" {
			t.Errorf("with the datacenter %q (-want +got):\n%s", datacenter, diff)
		}
	}
	for _, c := range []struct {
		has  replicas
		want []replicas
	}{
		{replicas{"a": 1}, nil},
		{replicas{"c": 4}, nil},
		{replicas{"a": 1, "b": 1, "c": 1}, nil},
		{replicas{"c": 1}, []replicas{{"c": 2}, {"c": 3}}},
		{replicas{"a": 3, "c": 1}, []replicas{{"a": 3, "c": 2}}},
		{replicas{cqldriver.Anywhere: 2}, []replicas{{cqldriver.Anywhere: 3}}},
	} {
		if steps, _ := raisings(c.has, topology); !cmp.Equal(steps, c.want) {
			t.Errorf("from %v the steps are %v, want %v", c.has, steps, c.want)
		}
	}
}

func TestTablesOnScyllaKeepTheirTombstones(t *testing.T) {
	scylla, keyspace := testenv.NewScylla(t), testenv.Keyspace(t)
	s := openOn(t, scylla, keyspace)
	testenv.Value(s.Messages(t.Context()))
	id := table.Schema{{Name: "id", Type: table.Of(table.KindInt64)}}
	features := table.Schema{{Name: "n", Type: table.Of(table.KindInterval)}}
	testenv.Value(s.Define(t.Context(), store.Table{Name: "Spend", Generation: 1, Key: id, Features: features}, false))
	tables := testenv.Value(texts(s.query(t.Context(), `SELECT table_name FROM system_schema.tables WHERE keyspace_name = ?`, keyspace)))
	if len(tables) <= len(featureTables)+len(messageTables) {
		t.Fatalf("there are only the tables %v", tables)
	}
	for _, name := range tables {
		if mode := scylla.TombstoneGC(keyspace, name); mode != "timeout" {
			t.Errorf("%s has the mode %s", name, mode)
		}
	}
}

func TestOlderTablesOnScyllaAreMendedUnlessAnOperatorChose(t *testing.T) {
	scylla, keyspace := testenv.NewScylla(t), testenv.Keyspace(t)
	s := openOn(t, scylla, keyspace)
	exec := func(format string, args ...any) {
		t.Helper()
		testenv.Must(t, s.query(t.Context(), fmt.Sprintf(format, args...)).Exec())
	}
	for _, name := range []string{"untouched", "chosen", "kept"} {
		exec("CREATE TABLE %s (id int PRIMARY KEY, %s bigint)", name, stampColumn)
	}
	exec("CREATE TABLE %s %s", messageTables[1].name, messageTables[1].layout)
	exec("CREATE TABLE neighbour (id int PRIMARY KEY)")
	exec("ALTER TABLE chosen WITH tombstone_gc = {'mode': 'repair'}")
	exec("ALTER TABLE kept WITH tombstone_gc = {'mode': 'disabled'}")

	reader := testenv.NewScylla(t)
	reader.Refuse("extensions", "this role may not")
	openOn(t, reader, keyspace)

	s = openOn(t, scylla, keyspace)
	for name, want := range map[string]string{
		"untouched": "timeout", messageTables[1].name: "timeout", "chosen": "repair", "kept": "disabled", "neighbour": "repair",
	} {
		if mode := scylla.TombstoneGC(keyspace, name); mode != want {
			t.Errorf("%s has the mode %s, want %s", name, mode, want)
		}
	}
	const remedy = `ALTER TABLE "%s"."chosen" WITH tombstone_gc = {'mode': 'timeout'}`
	if diff := cmp.Diff([]string{fmt.Sprintf(remedy, "ks")}, remedies(t, s)); diff != "" {
		t.Fatalf("remedies (-want +got):\n%s", diff)
	}
	exec(remedy, keyspace)
	if left := remedies(t, s); left != nil {
		t.Errorf("after the remedy, the checks want %q", left)
	}
}
