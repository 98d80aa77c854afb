package campaign

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/duckdb/engine"
	"example.com/sluice/topics"
)

const (
	soakRetention = 3 * time.Minute
	soakSamples   = 180
	// levelRise is how much a gauge's mean may rise from the middle third of a soak to the last. One that grows
	// steadily from nothing rises by two thirds.
	levelRise = 0.15
)

// gauge is something that must stay level. A rise of up to slack does not count.
type gauge struct {
	name, unit string
	slack      float64
}

// BenchmarkSoak runs steady traffic with no faults, and fails if anything keeps growing.
func BenchmarkSoak(b *testing.B) {
	r := startTrial(b, setup{keep: soakRetention})
	client, err := kgo.NewClient(kgo.SeedBrokers(r.brokers...))
	must(b, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	for _, export := range exports { // whose retention is left to the operator
		retention := []kadm.AlterConfig{{Name: "retention.ms", Value: new(fmt.Sprint(soakRetention.Milliseconds()))}}
		_, err := admin.AlterTopicConfigs(b.Context(), retention, r.prefix+topics.Features.Name(export))
		must(b, err)
	}

	series, ticker := map[gauge][]float64{}, time.NewTicker(*soakLength/soakSamples)
	defer ticker.Stop()
	samples := newLog(b, "samples")
	for end := time.Now().Add(*soakLength); time.Now().Before(end); <-ticker.C {
		must(b, r.checker.err())
		note := func(g gauge, value float64) {
			series[g] = append(series[g], value)
			fmt.Fprintf(samples, "%s\t%s\t%s\t%.2f\n", time.Now().Format(time.TimeOnly), g.name, g.unit, value)
		}
		r.measureProcesses(note)
		r.measureKafka(admin, note)
		r.measureDatabases(note)
	}
	r.conclude()
	r.checkFeeds()

	b.Logf("%-48s %10s %10s %10s %10s", "mean in each third", "first", "middle", "last", "peak")
	for _, g := range slices.SortedFunc(maps.Keys(series), func(a, b gauge) int { return strings.Compare(a.unit+a.name, b.unit+b.name) }) {
		all := series[g]
		third := len(all) / 3
		first, middle, last := mean(all[:third]), mean(all[third:2*third]), mean(all[2*third:])
		b.Logf("%-48s %10.1f %10.1f %10.1f %10.1f", g.name+", "+g.unit, first, middle, last, slices.Max(all))
		if last > middle*(1+levelRise)+g.slack {
			b.Errorf("%s keeps growing, from %.1f to %.1f %s", g.name, middle, last, g.unit)
		}
	}
}

func mean(values []float64) (mean float64) {
	for _, value := range values {
		mean += value / float64(len(values))
	}
	return mean
}

func (r *trial) measureProcesses(note func(gauge, float64)) {
	for _, p := range r.processes {
		request, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, p.url+"/metrics", nil)
		must(r.t, err)
		response, err := r.http.Do(request)
		must(r.t, err)
		text, err := io.ReadAll(response.Body)
		response.Body.Close()
		must(r.t, err)
		metric := func(name string) (value float64) {
			_, rest, _ := strings.Cut(string(text), "\n"+name+" ")
			_, err := fmt.Sscan(rest, &value)
			must(r.t, err)
			return value
		}
		note(gauge{p.name, "MB resident", 0}, metric("process_resident_memory_bytes")/1e6)
		note(gauge{p.name, "goroutines", 5}, metric("go_goroutines"))
		note(gauge{p.name, "open files", 5}, metric("process_open_fds"))
	}
	note(gauge{"the warehouse's folder", "MB on disk", 2}, folderBytes(r.warehouse().dataFolder())/1e6)
}

// folderBytes leaves out a file that is removed meanwhile.
func folderBytes(folder string) (sum float64) {
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			sum += float64(info.Size())
		}
		return nil
	})
	return sum
}

func (r *trial) measureKafka(admin *kadm.Client, note func(gauge, float64)) {
	starts, err := admin.ListStartOffsets(r.t.Context())
	must(r.t, err)
	ends, err := admin.ListEndOffsets(r.t.Context())
	must(r.t, err)
	for topic, partitions := range ends {
		var records int64
		for partition, end := range partitions {
			records += end.Offset - starts[topic][partition].Offset
		}
		note(gauge{strings.TrimPrefix(topic, r.prefix), "records", 20}, float64(records))
	}
	dirs, err := admin.DescribeBrokerLogDirs(r.t.Context(), 1, ends.Offsets().TopicsSet())
	must(r.t, err)
	note(gauge{"Kafka's topics", "MB on disk", 0}, float64(dirs.Size())/1e6)
}

func (r *trial) measureDatabases(note func(gauge, float64)) {
	for _, name := range []string{"meta.runs", "meta.starts", "meta.lineage", "events.clicks", "bank.transfers_history", "derived.volume"} {
		rows, err := queryValue[float64](r.t.Context(), r.system, "SELECT COUNT(*) FROM "+name)
		must(r.t, err)
		note(gauge{name, "rows", 5}, rows)
	}
	var kept float64
	must(r.t, r.inPostgres(r.t.Context(), func(conn *pgx.Conn) error {
		return conn.QueryRow(r.t.Context(), "SELECT sum(pg_current_wal_lsn() - restart_lsn)::float8 FROM pg_replication_slots").Scan(&kept)
	}))
	note(gauge{"PostgreSQL's log for the slot", "MB on disk", 0.5}, kept/1e6)
}

// checkFeeds looks in the warehouse's file, since no query reaches the feeds.
func (r *trial) checkFeeds() {
	r.inWarehouse(r.t, func(conn *engine.Conn) {
		feeds := cells(r.t.Context(), r.t, conn, "SELECT table_name FROM information_schema.tables WHERE table_schema = '"+warehouse.FeedDataset+"'")
		if len(feeds) == 0 {
			r.t.Error("the warehouse has no feeds")
		}
		for _, feed := range feeds {
			counts := cells(r.t.Context(), r.t, conn, fmt.Sprintf("SELECT unnest([count(*), count(*) FILTER (%q < %d)])::text FROM %s.%q",
				warehouse.VersionColumn, time.Now().Add(-2*soakRetention).UnixMicro(), warehouse.FeedDataset, feed))
			if r.t.Logf("the feed of %s ends with %s rows", feed, counts[0]); counts[1] != "0" {
				r.t.Errorf("the feed of %s has %s rows that are older than %v", feed, counts[1], 2*soakRetention)
			}
		}
	})
}

func cells(ctx context.Context, t testing.TB, conn *engine.Conn, query string) (texts []string) {
	for row, err := range conn.Query(ctx, query, table.Schema{{Name: "text", Type: table.Of(table.KindString)}}) {
		must(t, err)
		texts = append(texts, row[0].Text())
	}
	return texts
}
