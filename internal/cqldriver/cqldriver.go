// Package cqldriver sets up gocql alike for the store and the migrator.
package cqldriver

import (
	"cmp"
	"log/slog"

	"github.com/gocql/gocql"

	"example.com/sluice/internal/tlsfiles"
)

// LockTable is where the store's processes take turns to change its tables. It holds nothing that lasts.
const LockTable = "sluice_locks"

// Config is how to reach a cluster. Consistency defaults to a quorum, within Datacenter if that is set.
type Config struct {
	Hosts                   []string
	Datacenter, Consistency string
	// Keyspace, if set, is the one that sessions start in, and whose replicas they locate. It must exist.
	Keyspace string
	// TLS is nil, and User empty, where the nodes want neither.
	TLS            *tlsfiles.Client
	User, Password string
	Logger         *slog.Logger
}

// Cluster returns the settings that reach the cluster, with the driver's own timeouts and retries.
// Its errors name the TLS files as the keys under tlsSetting.
func (cfg Config) Cluster(tlsSetting string) (*gocql.ClusterConfig, error) {
	cluster := gocql.NewCluster(cfg.Hosts...)
	cluster.ProtoVersion = 4
	cluster.Keyspace = cfg.Keyspace
	cluster.PoolConfig.HostSelectionPolicy = newRouter(cfg.Keyspace, cfg.Logger)
	cluster.Logger = slog.NewLogLogger(cfg.Logger.Handler(), slog.LevelDebug)
	quorum := gocql.Quorum
	if cfg.Datacenter != "" {
		quorum, cluster.HostFilter = gocql.LocalQuorum, gocql.DataCentreHostFilter(cfg.Datacenter)
	}
	if cfg.User != "" {
		cluster.Authenticator = gocql.PasswordAuthenticator{Username: cfg.User, Password: cfg.Password}
	}
	var err error
	if cfg.TLS != nil {
		cluster.SslOpts = &gocql.SslOptions{EnableHostVerification: true}
		if cluster.SslOpts.Config, err = cfg.TLS.Load(tlsSetting); err != nil {
			return nil, err
		}
	}
	cluster.Consistency, err = gocql.ParseConsistencyWrapper(cmp.Or(cfg.Consistency, quorum.String()))
	return cluster, err
}
