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

	"example.com/sluice/internal/cqldriver"
	"example.com/sluice/internal/store"
	"example.com/sluice/internal/tlsfiles"
)

// Config says where the store is.
type Config struct {
	// Hosts are some of the cluster's nodes, as host or host:port.
	Hosts []string
	// Keyspace is created if it is missing, with up to three replicas in one datacenter, which is Datacenter if that is set.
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
	scylla   bool
	router   gocql.HostSelectionPolicy
	reads    gocql.Consistency
}

var _ store.Features = (*Store)(nil)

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
	s, err := untilUsable(ctx, func() (*Store, error) { return connectTo(cfg, keyspace) })
	if err != nil {
		return nil, err
	}
	if s.scylla, err = cqldriver.IsScylla(ctx, s.session); err == nil {
		err = s.ensureOwnTables(ctx)
	}
	if err != nil {
		s.session.Close()
		return nil, err
	}
	if s.scylla {
		if err := s.mendTombstones(ctx); err != nil { // as for a role that only reads
			cfg.Logger.Warn("could not set tombstone_gc; `sluice doctor` prints the statements", "keyspace", keyspace, "error", err)
		}
	}
	return s, nil
}

// connectTo needs the keyspace to exist: gocql routes by token only within the one that a session starts in.
func connectTo(cfg Config, keyspace string) (*Store, error) {
	cluster, err := cfg.cluster(keyspace)
	if err != nil {
		return nil, err
	}
	s := &Store{keyspace: keyspace, router: cluster.PoolConfig.HostSelectionPolicy}
	if s.reads, err = gocql.ParseConsistencyWrapper(cmp.Or(cfg.ReadConsistency, cluster.Consistency.String())); err != nil {
		return nil, err
	}
	s.session, err = cfg.connect(cluster)
	return s, err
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
