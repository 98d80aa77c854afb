package cqldriver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gocql/gocql"
)

// SafeReplicas is the fewest with which a quorum outlasts the loss of a node.
const SafeReplicas = 3

// Topology is a cluster as one of its nodes sees it.
type Topology struct {
	// Nodes counts, by datacenter, those that own tokens. The others hold no data.
	Nodes map[string]int
	// HostIDs are those nodes'.
	HostIDs []string
}

// ReadTopology asks one node for its peers, and adds that node. A second query might be answered by another.
func ReadTopology(ctx context.Context, session *gocql.Session) (Topology, error) {
	rows := session.Query(`SELECT host_id, data_center, tokens FROM system.peers`).WithContext(ctx).PageSize(0).Iter()
	datacenters := map[string]string{}
	var id, datacenter string
	var tokens []string
	for rows.Scan(&id, &datacenter, &tokens) {
		if id != "" && datacenter != "" && len(tokens) > 0 {
			datacenters[id] = datacenter
		}
	}
	if err := rows.Close(); err != nil {
		return Topology{}, fmt.Errorf("list the cluster's nodes: %w", err)
	}
	asked := rows.Host()
	if len(asked.Tokens()) > 0 {
		datacenters[asked.HostID()] = asked.DataCenter()
	}
	if len(datacenters) == 0 {
		return Topology{}, errors.New("no node of the cluster owns tokens yet; try again once one has joined")
	}
	t := Topology{Nodes: map[string]int{}, HostIDs: slices.Sorted(maps.Keys(datacenters))}
	for _, datacenter := range datacenters {
		t.Nodes[datacenter]++
	}
	return t, nil
}

// Replicas gives each datacenter as many as it has nodes, up to most.
func (t Topology) Replicas(most int) Replicas {
	replicas := Replicas{}
	for datacenter, nodes := range t.Nodes {
		replicas[datacenter] = min(nodes, most)
	}
	return replicas
}

// Replicas is a keyspace's replication factor in each datacenter. SimpleStrategy's is under Anywhere.
type Replicas map[string]int

// Anywhere stands for the whole cluster.
const Anywhere = "replication_factor"

// ReplicasOf reads a keyspace's replication as system_schema has it. A transient replica keeps no data, and is not counted.
func ReplicasOf(replication map[string]string) Replicas {
	replicas := Replicas{}
	for key, text := range replication {
		all, transient, _ := strings.Cut(text, "/")
		if n, err := strconv.Atoi(all); err == nil && n > 0 {
			fewer, _ := strconv.Atoi(transient) // most have none
			replicas[key] = n - fewer
		}
	}
	return replicas
}

// Total counts the replicas in all datacenters.
func (r Replicas) Total() (total int) {
	for _, n := range r {
		total += n
	}
	return total
}

// String is the value of a keyspace's replication option.
func (r Replicas) String() string {
	text := "{'class': 'NetworkTopologyStrategy'"
	if r[Anywhere] > 0 {
		text = "{'class': 'SimpleStrategy'"
	}
	for _, datacenter := range slices.Sorted(maps.Keys(r)) {
		text += fmt.Sprintf(", %s: %d", Literal(datacenter), r[datacenter])
	}
	return text + "}"
}

// Literal spells a text for CQL.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// CreateKeyspace takes a name as CQL spells it. It may be repeated.
func CreateKeyspace(ctx context.Context, session *gocql.Session, name string, replicas Replicas) error {
	statement := fmt.Sprintf("CREATE KEYSPACE IF NOT EXISTS %s WITH replication = %s", name, replicas)
	err := session.Query(statement).WithContext(ctx).Exec()
	if err == nil {
		return nil
	}
	// ScyllaDB can be set to want one rack for each replica of a keyspace that uses tablets.
	if text := err.Error(); strings.Contains(text, "number of racks") || strings.Contains(text, "RF-rack-valid") {
		return fmt.Errorf("create the keyspace: %w; give the cluster one rack for each replica, or create it without tablets: "+
			"%s AND tablets = {'enabled': false}", err, statement)
	}
	return fmt.Errorf("%w, in: %s", err, statement)
}
