// Package cql is the serving store on ScyllaDB or Apache Cassandra. A write's stamp is its CQL write
// timestamp, so the database itself settles which of two writes wins.
package cql

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/gocql/gocql"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/tlsfiles"
)

// Config says where the store is.
type Config struct {
	// Hosts are some of the cluster's nodes, as host or host:port.
	Hosts []string
	// Keyspace is created if it is missing, with up to three replicas in Datacenter, or in that of the node that answers.
	Keyspace string
	// Datacenter, if set, is the only one whose nodes are asked.
	Datacenter string
	// Consistency names a CQL level. The default is QUORUM, or LOCAL_QUORUM with a Datacenter.
	// ReadConsistency is for Get alone, and defaults to Consistency.
	Consistency, ReadConsistency string
	// TLS is nil, and User empty, where the nodes want neither.
	TLS            *tlsfiles.Client
	User, Password string
	Logger         *slog.Logger
}

// Store implements store.Features.
type Store struct {
	session  *gocql.Session
	keyspace string
	identity string
	router   gocql.HostSelectionPolicy
	reads    gocql.Consistency
}

var _ store.Features = (*Store)(nil)

const maxReplicas = 3

// Open connects, and creates the keyspace and Sluice's own tables if they are missing.
func Open(ctx context.Context, cfg Config) (*Store, error) {
	s, err := open(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("open keyspace %s at %s: %w", cfg.Keyspace, strings.Join(cfg.Hosts, ", "), err)
	}
	return s, nil
}

func open(ctx context.Context, cfg Config) (*Store, error) {
	keyspace := strings.ToLower(cfg.Keyspace)
	if err := ensureKeyspace(ctx, cfg, keyspace); err != nil {
		return nil, err
	}
	// gocql routes by token only within the keyspace that a session starts in, which must exist by then.
	cluster, err := cfg.cluster(keyspace)
	if err != nil {
		return nil, err
	}
	s := &Store{keyspace: keyspace, router: cluster.PoolConfig.HostSelectionPolicy}
	if s.reads, err = gocql.ParseConsistencyWrapper(cmp.Or(cfg.ReadConsistency, cluster.Consistency.String())); err != nil {
		return nil, err
	}
	if s.session, err = cfg.connect(cluster); err != nil {
		return nil, err
	}
	if err := s.ensureOwnTables(ctx); err != nil {
		s.session.Close()
		return nil, err
	}
	return s, nil
}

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
	found, err := texts(session.Query(`SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = ?`, keyspace).WithContext(ctx))
	if err != nil || len(found) > 0 {
		return err
	}
	var centre string
	if err := session.Query(`SELECT data_center FROM system.local`).WithContext(ctx).Scan(&centre); err != nil {
		return err
	}
	peers, err := texts(session.Query(`SELECT data_center FROM system.peers`).WithContext(ctx))
	if err != nil {
		return err
	}
	replicas := 1
	for _, peer := range peers {
		if peer == centre && replicas < maxReplicas {
			replicas++
		}
	}
	cfg.Logger.Info("creating keyspace", "keyspace", keyspace, "datacenter", centre, "replicas", replicas)
	return session.Query(fmt.Sprintf(`CREATE KEYSPACE IF NOT EXISTS %s WITH replication = {'class': 'NetworkTopologyStrategy', '%s': %d}`,
		store.Identifier(keyspace), strings.ReplaceAll(centre, "'", "''"), replicas)).WithContext(ctx).Exec()
}

// Identity implements store.Features.
func (s *Store) Identity() string { return s.identity }

// Close implements store.Features.
func (s *Store) Close() error {
	s.session.Close()
	return nil
}

func (s *Store) query(ctx context.Context, statement string, args ...any) *gocql.Query {
	return s.session.Query(statement, args...).WithContext(ctx).Idempotent(true)
}

// texts collects the rows of a query for one text column.
func texts(q *gocql.Query) ([]string, error) {
	var all []string
	rows := q.Iter()
	for text := ""; rows.Scan(&text); {
		all = append(all, text)
	}
	return all, rows.Close()
}
