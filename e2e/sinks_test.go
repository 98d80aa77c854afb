package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/sluice/client"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

const counterIDs = 200

// counting publishes ever higher numbers for some ids, and checks what is served for them.
// An id that has been retired is deleted, and never returns.
type counting struct {
	*testing.T
	server *client.Client
	// published is the highest number so far, and served the highest that a read has given.
	published, served atomic.Int64
}

func (c *counting) publish(ctx context.Context) {
	retired := map[int]bool{}
	for random := rand.New(rand.NewPCG(*killSeed, 1)); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		n := c.published.Load() + 1
		var lines strings.Builder
		for _, id := range random.Perm(counterIDs)[:20] {
			if !retired[id] {
				retired[id] = id%2 == 1 && random.IntN(60) == 0
				fmt.Fprintf(&lines, "{\"id\": %d, \"n\": %d, \"live\": %t}\n", id, n, !retired[id])
			}
		}
		if _, err := c.server.PublishFrom(context.Background(), "counters", strings.NewReader(lines.String()), client.PublishOptions{}); err != nil {
			c.Error(err)
			return
		}
		c.published.Store(n)
	}
}

func (c *counting) watch(ctx context.Context) {
	ids, highest, gone := make([]any, counterIDs), make([]float64, counterIDs), make([]bool, counterIDs)
	for id := range ids {
		ids[id] = id
	}
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		found, err := c.server.GetFeatures(ctx, client.Entities{"id": ids}, "counts:n", "counts:twice")
		if err != nil {
			continue // the table is yet to come, or a node has just died
		}
		for id, f := range found["counts:n"] {
			n, _ := f.Float64()
			twice, _ := found["counts:twice"][id].Float64()
			switch {
			case f.Status != client.FeaturePresent && highest[id] > 0 && id%2 == 0:
				c.Errorf("id %d was never deleted, and is %s", id, f.Status)
			case f.Status != client.FeaturePresent:
				gone[id] = highest[id] > 0
				continue
			case gone[id] || n < highest[id] || twice != 2*n:
				c.Errorf("id %d has %v and %v, after %v (deleted: %t)", id, n, twice, highest[id], gone[id])
			default:
				highest[id] = n
				c.served.Store(max(c.served.Load(), int64(n)))
				continue
			}
			return
		}
	}
}

// flows waits until numbers that are yet to be published are being served.
func (c *counting) flows() {
	c.Helper()
	goal := c.published.Load() + 5
	testenv.Eventually(c, func() error {
		if c.served.Load() < goal && !c.Failed() {
			return fmt.Errorf("%d is served, and %d published", c.served.Load(), c.published.Load())
		}
		return nil
	})
}

// shareWork waits until each sink writes rows, and none writes them all.
func shareWork(t *testing.T, sinks []*sluicetest.Process) {
	t.Helper()
	written := func() (rows []float64) {
		for _, sink := range sinks {
			rows = append(rows, sink.Metric(`sluice_export_rows_written_total{export="counts"}`))
		}
		return rows
	}
	testenv.Eventually(t, func() error {
		before := written()
		time.Sleep(time.Second)
		rows := written()
		for i := range rows {
			rows[i] -= before[i]
		}
		// Of four partitions, one of three sinks has two.
		if least := slices.Min(rows); least == 0 || slices.Max(rows) < 1.5*least || slices.Max(rows) > 3.5*least {
			return fmt.Errorf("the sinks wrote %v rows", rows)
		}
		return nil
	})
}

func TestSinksOnThreeNodesThroughKillsReplaysAndALostNode(t *testing.T) {
	cluster := testenv.PrivateCassandra(t, testenv.CassandraOptions{Nodes: 3})
	p := sluicetest.New(t, nil)
	p.UseKafka()
	p.Configure("store: {hosts: [%s], consistency: quorum}", strings.Join(cluster.Hosts, ", "))
	p.Write("schemas/counter.avsc", `{"type": "record", "name": "Counter", "fields": [{"name": "id", "type": "long"}, {"name": "n", "type": "long"}, {"name": "live", "type": "boolean"}]}`)
	p.Write("topics/counters.yaml", "{schema: counter.avsc, key: id, load: upsert}")
	p.Write("models/derived/counts.yaml", "{merge_key: id, export: {key: id}, query: 'SELECT id, n, 2 * n AS twice FROM events.counters WHERE live'}")
	siblings := []*sluicetest.Project{p.Sibling(), p.Sibling(), p.Sibling()}
	p.Run("up", "--until-idle")
	server, err := client.New(p.Up("--only", "ingest,load,derive,export,features").URL())
	must(t, err)
	sinks := make([]*sluicetest.Process, len(siblings))
	start := func(i int) { sinks[i] = siblings[i].Up("--only", "sink") }

	c := &counting{T: t, server: server}
	var publisher, watcher sync.WaitGroup
	publishing, stopPublishing := context.WithCancel(t.Context())
	watching, stopWatching := context.WithCancel(t.Context())
	publisher.Go(func() { c.publish(publishing) })
	watcher.Go(func() { c.watch(watching) })
	defer func() {
		stopPublishing()
		stopWatching()
		publisher.Wait()
		watcher.Wait()
	}()

	for i := range sinks {
		start(i)
		c.flows()
	}
	shareWork(t, sinks)
	session := testenv.CQL(t, cluster.Hosts[:1])
	var replicas map[string]string
	must(t, session.Query("SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = 'sluice'").Scan(&replicas))
	if replicas["datacenter1"] != "3" {
		t.Fatalf("the keyspace has the replication %v", replicas)
	}
	random := rand.New(rand.NewPCG(*killSeed, 2))
	for round := range 8 {
		victim := random.IntN(len(sinks))
		switch round {
		case 1, 5: // from the start of the topic
			for _, sink := range sinks {
				sink.Kill()
			}
			must(t, session.Query("DELETE FROM sluice.sluice_checkpoints WHERE export = 'counts'").Exec())
			for i := range sinks {
				start(i)
			}
		case 3:
			cluster.Kill(2)
			sinks[victim].Interrupt()
			c.flows()
			start(victim)
		default:
			if round%2 == 0 {
				p.Run("features", "refill", "counts")
			}
			time.Sleep(time.Duration(random.IntN(500)) * time.Millisecond)
			sinks[victim].Kill()
			start(victim)
		}
		c.flows()
	}
	shareWork(t, sinks)
	p.Run("verify", "export:counts")

	stopPublishing()
	publisher.Wait()
	testenv.Eventually(t, func() error {
		var stored []string
		rows := session.Query("SELECT id, n FROM sluice.counts").Iter()
		for id, n := 0, 0; rows.Scan(&id, &n); {
			stored = append(stored, fmt.Sprintf("%03d,%d", id, n))
		}
		if err := rows.Close(); err != nil || len(stored) == counterIDs {
			return fmt.Errorf("the store has %d rows, so none was deleted: %w", len(stored), err)
		}
		slices.Sort(stored)
		return p.Prints([]string{"query", "SELECT FORMAT('%03d', id) AS id, n FROM events.counters WHERE live ORDER BY id"}, stored...)
	})
}
