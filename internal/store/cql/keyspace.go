package cql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gocql/gocql"

	"example.com/sluice/internal/cqldriver"
	"example.com/sluice/internal/store"
)

const selectReplication = `SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`

func ensureKeyspace(ctx context.Context, cfg Config, keyspace string) error {
	cluster, err := cfg.cluster("")
	if err != nil {
		return err
	}
	session, err := cfg.connect(cluster)
	if err != nil {
		return err
	}
	defer session.Close()
	defer awaitSchema(ctx, session) // another process may just have created it
	var replication map[string]string
	switch err := session.Query(selectReplication, keyspace).WithContext(ctx).Scan(&replication); {
	case err == nil:
		return checkDatacenter(cqldriver.ReplicasOf(replication), cfg.Datacenter, cluster.Consistency)
	case !errors.Is(err, gocql.ErrNotFound):
		return err
	}
	topology, err := cqldriver.ReadTopology(ctx, session)
	if err != nil {
		return err
	}
	replicas := firstReplicas(topology, cfg.Datacenter)
	if replicas.Total() == 0 {
		return fmt.Errorf("no node in the datacenter %s owns tokens; check store.datacenter", cfg.Datacenter)
	}
	cfg.Logger.Info("creating keyspace", "keyspace", keyspace, "replication", replicas.String())
	return cqldriver.CreateKeyspace(ctx, session, store.Identifier(keyspace), replicas)
}

// checkDatacenter refuses a keyspace on which every request would fail.
func checkDatacenter(replicas cqldriver.Replicas, datacenter string, level gocql.Consistency) error {
	local := level == gocql.LocalQuorum || level == gocql.LocalOne
	if datacenter == "" || !local || replicas[datacenter] > 0 || replicas[cqldriver.Anywhere] > 0 {
		return nil
	}
	return fmt.Errorf("it has no replica in the datacenter %s, since its replication is %s; "+
		"check store.datacenter, or add replicas there and rebuild them", datacenter, replicas)
}

// firstReplicas are in one datacenter: the one that is set, or else the first by name of those that can hold the most.
// Processes that create the keyspace at once must agree, whichever node each has asked.
func firstReplicas(t cqldriver.Topology, datacenter string) cqldriver.Replicas {
	possible := t.Replicas(cqldriver.SafeReplicas)
	chosen := datacenter
	for _, other := range slices.Sorted(maps.Keys(possible)) {
		if datacenter == "" && possible[other] > possible[chosen] {
			chosen = other
		}
	}
	return cqldriver.Replicas{chosen: possible[chosen]}
}

func (s *Store) replicas(ctx context.Context) (cqldriver.Replicas, error) {
	var replication map[string]string
	err := s.query(ctx, selectReplication, s.keyspace).Scan(&replication)
	return cqldriver.ReplicasOf(replication), err
}

// raisings returns the steps that give a keyspace as many replicas as its datacenters can hold, up to three in all, and
// how many it has. Each step adds one, so that any quorum has a replica with the data. Tablets allow no other change.
func raisings(replicas cqldriver.Replicas, t cqldriver.Topology) (steps []cqldriver.Replicas, held int) {
	nodes := maps.Clone(t.Nodes)
	nodes[cqldriver.Anywhere] = len(t.HostIDs)
	for datacenter, n := range replicas {
		held += min(n, nodes[datacenter])
	}
	for _, datacenter := range slices.Sorted(maps.Keys(replicas)) {
		for held+len(steps) < cqldriver.SafeReplicas && replicas[datacenter] < nodes[datacenter] {
			replicas = maps.Clone(replicas)
			replicas[datacenter]++
			steps = append(steps, replicas)
		}
	}
	return steps, held
}

func (s *Store) checkReplicas(ctx context.Context, replicas cqldriver.Replicas) (store.Check, error) {
	topology, err := cqldriver.ReadTopology(ctx, s.session)
	if err != nil {
		return store.Check{}, err
	}
	steps, held := raisings(replicas, topology)
	check := store.Check{Name: "replicas", Detail: fmt.Sprintf("the keyspace %s has %d", s.keyspace, held)}
	if len(steps) == 0 {
		return check, nil
	}
	var remedies []string
	for _, step := range steps {
		remedies = append(remedies, fmt.Sprintf("ALTER KEYSPACE %s WITH replication = %s; then run a full repair of it",
			store.Identifier(s.keyspace), step))
	}
	check.Detail += fmt.Sprintf(", though its nodes can hold %d replicas, so losing one node can lose rows or stop the store", held+len(steps))
	check.Remedy = strings.Join(remedies, "; then ")
	return check, nil
}

// Check implements store.Checker.
func (s *Store) Check(ctx context.Context) (checks []store.Check, err error) {
	defer func() { err = store.Failed("check the keyspace", s.keyspace, err) }()
	replicas, err := s.replicas(ctx)
	if err != nil {
		return nil, err
	}
	replicated, err := s.checkReplicas(ctx, replicas)
	if err != nil {
		return nil, err
	}
	if !s.scylla {
		return []store.Check{replicated}, nil
	}
	kept, err := s.checkTombstones(ctx, replicas)
	return append([]store.Check{replicated}, kept...), err
}
