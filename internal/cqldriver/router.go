package cqldriver

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gocql/gocql"
)

// router sends each request to a replica, as gocql's token-aware policy does, and survives any keyspace's replication.
//
// That policy panics, on the driver's goroutine and with its lock held, over a keyspace that has replicas in a
// datacenter whose nodes it has not been given. So it is never told of other keyspaces, and never changed: a new one
// is built for each change, and while none can be, the nodes are asked in turn.
type router struct {
	// HostSelectionPolicy asks the nodes in turn, and knows which are up.
	gocql.HostSelectionPolicy
	keyspace string
	log      *slog.Logger
	current  atomic.Pointer[gocql.HostSelectionPolicy]

	mu          sync.Mutex
	session     *gocql.Session
	partitioner string
	// hosts are keyed by address, as the driver's own lists are.
	hosts map[string]*gocql.HostInfo
}

// bulkAdder is a policy that builds its ring once for many nodes.
type bulkAdder interface{ AddHosts([]*gocql.HostInfo) }

func newRouter(keyspace string, log *slog.Logger) *router {
	r := &router{HostSelectionPolicy: gocql.RoundRobinHostPolicy(), keyspace: keyspace, log: log, hosts: map[string]*gocql.HostInfo{}}
	r.current.Store(&r.HostSelectionPolicy)
	return r
}

func (r *router) Pick(query gocql.ExecutableQuery) gocql.NextHost {
	return (*r.current.Load()).Pick(query)
}

func (r *router) Init(session *gocql.Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.session = session
}

func (r *router) SetPartitioner(partitioner string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if partitioner != r.partitioner {
		r.partitioner = partitioner
		r.rebuild()
	}
}

func (r *router) KeyspaceChanged(event gocql.KeyspaceUpdateEvent) {
	if event.Keyspace != r.keyspace {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.rebuild()
}

func (r *router) AddHost(host *gocql.HostInfo) { r.AddHosts([]*gocql.HostInfo{host}) }

func (r *router) AddHosts(hosts []*gocql.HostInfo) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed := false
	for _, host := range hosts {
		address := host.ConnectAddress().String()
		changed = changed || r.hosts[address] != host
		r.hosts[address] = host
		r.HostSelectionPolicy.AddHost(host)
	}
	if changed {
		r.rebuild()
	}
}

func (r *router) RemoveHost(host *gocql.HostInfo) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.hosts, host.ConnectAddress().String())
	r.HostSelectionPolicy.RemoveHost(host)
	r.rebuild()
}

func (r *router) rebuild() {
	defer func() {
		if cause := recover(); cause != nil {
			r.current.Store(&r.HostSelectionPolicy)
			r.log.Warn("the keyspace's replicas cannot be located, so requests go to any node; check its replication",
				"keyspace", r.keyspace, "cause", cause)
		}
	}()
	policy := gocql.TokenAwareHostPolicy(r.HostSelectionPolicy)
	policy.Init(r.session)
	policy.(bulkAdder).AddHosts(slices.Collect(maps.Values(r.hosts)))
	policy.SetPartitioner(r.partitioner)
	r.current.Store(&policy)
}
