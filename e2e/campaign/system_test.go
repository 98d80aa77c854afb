package campaign

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

// setup says which installation to run.
type setup struct {
	// embedded is one process on the embedded Kafka and store, rather than eight on real servers.
	embedded bool
	// smallDisk puts the folder that has the warehouse on a disk that can be filled.
	smallDisk bool
	// keep, unless 0, is every retention and expiry.
	keep time.Duration
}

// placement is a process's roles, and the servers that they use.
type placement struct{ name, roles, servers string }

// On DuckDB, the roles that use the warehouse share a process. The first process has them.
var (
	spread = []placement{
		{"warehouse", "load derive export console", "kafka"},
		{"capture-1", "capture", "postgres kafka"}, {"capture-2", "capture", "postgres kafka"},
		{"ingest", "ingest registry", "kafka"},
		{"sink", "sink", "kafka cassandra"},
		{"features", "features", "cassandra"},
		{"messages-1", "messages", "kafka cassandra"}, {"messages-2", "messages", "kafka cassandra"},
	}
	together = []placement{{"sluice", "capture registry ingest messages load derive export sink features console", "postgres"}}
)

const keyspace = "campaign"

// system is a running installation.
type system struct {
	setup
	servers   map[string]cluster
	processes []*process
	// brokers are Kafka's addresses, and prefix begins its topics' names.
	brokers []string
	prefix  string
	http    *http.Client
}

// newSystem starts the servers and the processes, and waits until the empty tables have been loaded.
func newSystem(t testing.TB, setup setup) *system {
	s, placements := &system{setup: setup, servers: map[string]cluster{}, http: &http.Client{Transport: new(http.Transport)}}, together
	if s.brokers = []string{steadyAddress()}; !s.embedded {
		s.servers["cassandra"], s.servers["kafka"] = launchCassandra(t), launchKafka(t, cmp.Or(s.keep/9, 24*time.Hour))
		s.brokers, placements = s.servers["kafka"].addresses(), spread
	}
	s.servers["postgres"] = cluster{launchPostgres(t)}
	base := sluicetest.New(t, os.DirFS("testdata/project"))
	if s.prefix = base.TopicPrefix; s.keep > 0 {
		for _, file := range []string{"topics/clicks.yaml", "topics/visits.yaml"} {
			base.Write(file, fmt.Sprintf("%sretention: %v\nexpire: %[2]v\n", base.Read(file), s.keep))
		}
	}
	for _, server := range s.servers {
		must(t, persist(t.Context(), server.ready))
	}
	createBank(t, s)
	base.Write("sluice.yaml", s.config("127.0.0.1:0", nil))
	base.Run("check", "--refresh") // for the processes that have models and no capture
	must(t, os.RemoveAll(base.Dir+"/.sluice"))
	for _, place := range placements {
		s.processes = append(s.processes, s.newProcess(t, place, base.Sibling()))
	}
	if s.smallDisk {
		mountDisk(t, s.warehouse().dataFolder(), 512)
	}
	for _, p := range s.processes {
		p.start()
		t.Cleanup(p.kill)
	}
	must(t, persist(t.Context(), func() error {
		_, err := queryValue[int64](t.Context(), s, "SELECT COUNT(*) FROM core.positions, bank.transfers_history, bank.prices")
		return err
	}))
	return s
}

func (s *system) newProcess(t testing.TB, place placement, project *sluicetest.Project) *process {
	listen := steadyAddress()
	p := &process{
		t: t, name: place.name, url: "http://" + listen, roles: strings.Fields(place.roles), project: project,
		log: newLog(t, place.name), links: map[string][]*testenv.Proxy{},
	}
	for name := range strings.FieldsSeq(place.servers) {
		spelling := testenv.AsKafkaSpells // which PostgreSQL's replies never have
		if name == "cassandra" {
			spelling = testenv.AsCQLSpells
		}
		p.links[name] = testenv.NewClusterProxies(t, byte(1+len(s.processes)), s.servers[name].addresses(), spelling)
	}
	project.Write("sluice.yaml", s.config(listen, p.links))
	return p
}

func (s *system) config(listen string, links map[string][]*testenv.Proxy) string {
	addresses := func(server string) []string {
		all := s.servers[server].addresses()
		for i, link := range links[server] {
			all[i] = link.Address
		}
		return all
	}
	retention := cmp.Or(s.keep, 7*24*time.Hour)
	text := fmt.Sprintf(`listen: %s
topic_prefix: %s
sources:
  bank:
    url: %s
    takeover_after: 4s
    history: [transfers]
    exports: {accounts: {columns: [seq, balance]}}
    retention: %[4]v
    layout: {transfers_history: {expire: %[4]v}}
erasure: {person: [events.visits.person]}
messages: {partitions: 4, retention: %[4]v}
warehouse: {commit_interval: 500ms, log_retention: %[4]v}
`, listen, s.prefix, postgresURL(addresses("postgres")[0]), retention)
	if s.embedded {
		return text + fmt.Sprintf("kafka: {listen: %q}\n", s.brokers[0])
	}
	return text + fmt.Sprintf("kafka: {brokers: [%s]}\nstore: {hosts: [%s], keyspace: %s}\n",
		strings.Join(addresses("kafka"), ", "), strings.Join(addresses("cassandra"), ", "), keyspace)
}

func (s *system) warehouse() *process { return s.processes[0] }

// running returns the processes that have a role.
func (s *system) running(role string) []*process {
	return slices.DeleteFunc(slices.Clone(s.processes), func(p *process) bool { return !slices.Contains(p.roles, role) })
}

// expired reports whether the warehouse may have removed a row of that time.
func (s *system) expired(at time.Time) bool { return s.keep > 0 && time.Since(at) > s.keep }

func (s *system) control(p *process) control.Client { return control.Client{URL: p.url, HTTP: s.http} }

// callPatience bounds one request, which a frozen process would never answer.
const callPatience = 10 * time.Second

// queryValue runs a query that gives one value. All that it reads is of one moment.
func queryValue[T any](ctx context.Context, s *system, sql string) (value T, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*callPatience)
	defer cancel()
	err = control.Query.Stream(ctx, s.control(s.warehouse()), control.QueryRequest{SQL: sql}, func(batch control.Rows) error {
		if len(batch.Rows) == 0 {
			return nil
		}
		return json.Unmarshal(batch.Rows[0][0], &value)
	})
	return value, err
}
