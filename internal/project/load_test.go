package project_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse"
)

func loadConfig(text string, env map[string]string) (*project.Project, fault.List) {
	return project.LoadFS(fstest.MapFS{"sluice.yaml": {Data: []byte(text)}}, func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	})
}

func write(t testing.TB, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

const everySetting = `
listen: "${HOST:-127.0.0.1}:8000"
kafka: {brokers: "${BROKERS}"}
registry: {url: "http://registry:8081"}
warehouse:
  commit_interval: 1m30s
  bigquery: {project: acme, location: US, endpoint: "http://127.0.0.1:1/bigquery/v2/", storage_endpoint: "127.0.0.1:2"}
store: {hosts: [scylla, "10.0.0.2:9042"], keyspace: features}
dataset_prefix: ${PREFIX:-}
topic_prefix: prod.
sources:
  shop: &shop
    url: postgres://app:$${a}${PASSWORD}@db/shop
    tables: [orders, "audit.log_*"]
    partitions: ${PARTITIONS}
    retention: 2w
    as_string: orders.ratio
    pii: [orders.email]
    history: orders
  mirror:
    <<: *shop
    partitions: 1
derive: {workers: 8, webhook: "https://hooks.test/x", max_rebuild_rows: 1_000_000}
external:
  finance.rates:
    schema: [{name: who, type: string, pii: true}]
`

func TestEverySetting(t *testing.T) {
	p, faults := loadConfig(everySetting, map[string]string{"BROKERS": "a:9092, b:9092", "PASSWORD": "${not_again}", "PARTITIONS": "6\n"})
	if len(faults)+len(p.Unset) > 0 {
		t.Fatal(faults, p.Unset)
	}
	shop := project.Source{
		Name: "shop", URL: "postgres://app:${a}${not_again}@db/shop", Tables: []string{"orders", "audit.log_*"}, Partitions: 6,
		Retention: 14 * 24 * time.Hour, AsString: []string{"orders.ratio"}, PII: []string{"orders.email"}, History: []string{"orders"},
	}
	mirror := shop
	mirror.Name, mirror.Partitions = "mirror", 1
	want := project.Config{
		Listen: "127.0.0.1:8000", Kafka: project.Kafka{Brokers: []string{"a:9092", "b:9092"}}, RegistryURL: "http://registry:8081",
		Warehouse: project.Warehouse{
			CommitInterval: 90 * time.Second,
			BigQuery:       &project.BigQuery{Project: "acme", Location: "US", DailyBudget: project.DefaultDailyBudget, DeferMerges: true, Endpoint: "http://127.0.0.1:1/bigquery/v2/", StorageEndpoint: "127.0.0.1:2"},
		},
		Store: project.Store{Hosts: []string{"scylla", "10.0.0.2:9042"}, Keyspace: "features"}, TopicPrefix: "prod.",
		Sources: []project.Source{mirror, shop},
		Derive:  project.Derive{Workers: 8, Webhook: "https://hooks.test/x", MaxRebuildRows: 1_000_000},
		External: []project.External{{
			Name: table.Name{Dataset: "finance", Table: "rates"}, Schema: table.Schema{{Name: "who", Type: table.Of(table.KindString)}}, PII: []string{"who"},
		}},
	}
	if diff := cmp.Diff(want, p.Config); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
	if shown := fmt.Sprintf("%v %+v %#v %s", p.Config, p.Config, p.Config, testenv.Value(json.Marshal(p.Config))); strings.Contains(shown, "not_again") {
		t.Errorf("a printed config shows a password: %s", shown)
	}

	p, faults = loadConfig("kafka: {listen: '127.0.0.1:9092'}\nwarehouse: {duckdb: {memory_limit: 1.5 GiB}}", nil)
	if len(faults) > 0 || p.Kafka.Listen != "127.0.0.1:9092" || p.Warehouse.DuckDB.MemoryLimit != 3<<29 {
		t.Errorf("got %+v and %v", p.Config, faults)
	}
}

func TestUnsetVariablesAreKeptApart(t *testing.T) {
	p, faults := loadConfig("kafka:\n  brokers: ${BROKERS}\nsources:\n  shop:\n    url: ${SHOP_URL}\n", map[string]string{"SHOP_URL": ""})
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	got := []string{p.Unset.Error(), p.Sources[0].Unset.Error()}
	want := []string{
		"sluice.yaml:2:12: brokers reads the environment variable BROKERS, which is not set; export it",
		"sluice.yaml:5:10: url reads the environment variable SHOP_URL, which is not set; export it",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestNoFaultShowsASecret(t *testing.T) {
	const secret = "hunter2"
	// Every scalar of a full config in turn reads a variable that fits none of them.
	doc, refused := strings.Fields(strings.NewReplacer("\n", " ", "{", " ", "}", " ", ",", " ", "[", " ", "]", " ").Replace(everySetting)), 0
	for _, word := range doc {
		key, isKey := strings.CutSuffix(word, ":")
		if !isKey {
			continue
		}
		text := strings.ReplaceAll(everySetting, " "+key+": ", " "+key+`: "${S}"`+"\n#") // for a key on a line of its own
		flow := strings.Replace(everySetting, key+": ", key+`: "${S}", other: `, 1)
		for _, text := range []string{text, flow} {
			_, faults := loadConfig(text, map[string]string{"S": "ftp://u:" + secret + "@[h"})
			if refused += strings.Count(faults.Error(), " must be "); strings.Contains(faults.Error(), secret) {
				t.Errorf("%s: %v", key, faults)
			}
		}
	}
	if refused < 10 {
		t.Errorf("only %d settings refused the variable", refused)
	}
	for _, text := range []string{
		"sources: {a: {url: 'other://u:hunter2@db'}}",
		"sources: {a: {url: postgres://u:x,hunter2@db}}",
		"sources: {a: {url:postgres://u:hunter2@db}}",
		"sources:\n  a: postgres://u:hunter2@db",
		"sources:\n  a:\n    url: 'postgres://u:hunter2@db",
		"derive: {webhook: *hunter2}",
		"kafka: {brokers: ['u:hunter2@kafka:9092']}",
	} {
		if _, faults := loadConfig(text, nil); len(faults) == 0 || strings.Contains(faults.Error(), secret) {
			t.Errorf("%s: %v", text, faults)
		}
	}
}

func TestModelAndTopicKeys(t *testing.T) {
	p, faults := project.LoadFS(withBase(file("models/m/all.yaml", `
description: All keys
owner: growth
merge_key: id, day
schedule: 30 2 * * *
timezone: America/New_York
window: 7d
start: 2026-07-01
lateness: 0
partition_by: day
cluster_by: [id]
export: {name: view, key: id, columns: [n], ttl: 36h, allow_pii: n}
query: SELECT 1
`), file("topics/last-click.yaml", `
schema: click.avsc
description: The last click
key: [Customer_ID]
partitions: 6
retention: forever
load: upsert
partition_by: {field: clicked_at, granularity: Month}
cluster_by: page
`)), noEnv)
	if len(faults) > 0 {
		t.Fatal(faults)
	}
	got := p.Models[1]
	want := &model.Spec{
		Name: table.Name{Dataset: "m", Table: "all"}, Description: "All keys", Owner: "growth", Strategy: model.Merge, MergeKey: []string{"id", "day"},
		Window: model.Span{Days: 7}, Start: time.Date(2026, 7, 1, 4, 0, 0, 0, time.UTC), Lateness: &model.Span{},
		Partition: &model.PartitionSpec{Column: "day", Granularity: "DAY"}, Cluster: []string{"id"}, Query: "SELECT 1",
		Export: &model.Export{Name: "view", Key: []string{"id"}, Columns: []string{"n"}, TTL: 36 * time.Hour, AllowPII: []string{"n"}},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(model.Spec{}, "Origin", "Schedule")); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
	if tick := got.Schedule.Next(got.Start); !tick.Equal(got.Start.Add(150 * time.Minute)) {
		t.Errorf("the first tick is %v", tick)
	}
	key := []string{"customer_id"}
	topics := []project.Topic{{
		Name: "clicks", File: "topics/clicks.yaml", SchemaFile: "schemas/click.avsc", Key: key, Retention: 7 * 24 * time.Hour, Load: project.LoadAppend, PII: []string{"ip"},
		Table: warehouse.Table{Name: table.Name{Dataset: "events", Table: "clicks"}},
	}, {
		Name: "last-click", File: "topics/last-click.yaml", SchemaFile: "schemas/click.avsc", Key: key, Partitions: 6, Load: project.LoadUpsert,
		Table: warehouse.Table{
			Name: table.Name{Dataset: "events", Table: "last_click"}, Description: "The last click", Key: key,
			Partition: &warehouse.Partition{Column: "clicked_at", Granularity: "MONTH"}, Cluster: []string{"page"},
		},
	}}
	if diff := cmp.Diff(topics, p.Topics, cmpopts.IgnoreFields(project.Topic{}, "Schema", "Codec", "Table.Schema", "origin")); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestLimits(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 20 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 8))
	}
	for want, text := range map[string]string{
		"larger than 4 MiB":      strings.Repeat("#", 4<<20+1),
		"nested more than 64":    strings.Repeat("[", 100) + strings.Repeat("]", 100),
		"invalid YAML":           strings.Repeat("[", 1<<20),
		"alias":                  bomb,
		"save the file as UTF-8": "listen: x\ntopic_prefix: caf\xe9\n",
	} {
		if _, faults := loadConfig(text, nil); len(faults) != 1 || !strings.Contains(faults.Error(), want) {
			t.Errorf("want one fault with %q, got %.300v", want, faults)
		}
	}
}
