package cql

import (
	"fmt"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"example.com/sluice/internal/cqldriver"
)

const (
	requestTimeout = time.Minute
	// reconnectInterval is how often a node that went down is tried again, in case no event tells of its return.
	reconnectInterval = 5 * time.Second
)

// cluster returns the driver's settings for one of the store's sessions.
func (cfg Config) cluster(keyspace string) (*gocql.ClusterConfig, error) {
	cluster, err := cqldriver.Config{
		Hosts: cfg.Hosts, Datacenter: cfg.Datacenter, Consistency: cfg.Consistency, Keyspace: keyspace,
		User: cfg.User, Password: cfg.Password, TLS: cfg.TLS, Logger: cfg.Logger,
	}.Cluster("store.tls")
	if err != nil {
		return nil, err
	}
	cluster.Timeout = requestTimeout
	cluster.ReconnectInterval = reconnectInterval
	cluster.WriteCoalesceWaitTime = 0                             // waiting to coalesce costs a point read a millisecond
	cluster.RetryPolicy = &gocql.SimpleRetryPolicy{NumRetries: 2} // safe, since every write gives its timestamp
	return cluster, nil
}

// connect opens a session. Its error names the setting to look at, if the cause points to one.
// The driver passes causes on as text alone.
func (cfg Config) connect(cluster *gocql.ClusterConfig) (*gocql.Session, error) {
	session, err := cluster.CreateSession()
	if err == nil {
		return session, nil
	}
	var remedy string
	switch text := err.Error(); {
	case strings.Contains(text, "failed to verify certificate"):
		remedy = "; check store.tls.ca_file and server_name"
	case strings.Contains(text, "authentication required"), strings.Contains(text, "password"):
		remedy = "; check store.user and password"
	case cfg.Datacenter != "" && (strings.Contains(text, "filtered") || strings.Contains(text, gocql.ErrNoConnectionsStarted.Error())):
		remedy = "; check that store.hosts are in store.datacenter"
	case cfg.TLS == nil && (strings.Contains(text, "EOF") || strings.Contains(text, "connection reset")):
		remedy = "; if the nodes want TLS, set store.tls"
	}
	return nil, fmt.Errorf("%w%s", err, remedy)
}
