package project

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/event"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/table"
	"example.com/sluice/topics"
)

var (
	underscored = strings.NewReplacer(".", "_", "-", "_")
	kafkaTopic  = regexp.MustCompile(`^[\w.-]{1,249}$`)
)

func (l *loader) readTopics() {
	owners := map[string]string{} // files, by the lower-case names of their tables
	for _, file := range l.under("topics") {
		if !isYAML(file) {
			continue
		}
		t, at := Topic{Name: stem(file), File: file, Load: LoadAppend}, fault.Position{File: file}
		t.Table.Name = table.Name{Dataset: EventsDataset, Table: underscored.Replace(t.Name)}
		folded := strings.ToLower(t.Table.Name.Table)
		if owners[folded] != "" {
			l.faults.Addf(at, "this topic and that of %s would both become %s; rename one of them", owners[folded], t.Table.Name)
			continue
		}
		if err := l.checkTopicName(t.Name); err != nil {
			l.faults.Addf(at, "%v", err)
		}
		owners[folded] = file
		l.parse(file, func(doc *document.Document) { l.readTopic(doc, file, &t) })
		l.project.Topics = append(l.project.Topics, t)
	}
}

func (l *loader) checkTopicName(name string) error {
	first, rest, _ := strings.Cut(name, ".")
	switch source, isSource := l.project.source(first); {
	case !topicName.MatchString(name):
		return fmt.Errorf("%s cannot name a topic; %s", table.Quote(name), topicNameRule)
	case strings.HasPrefix(strings.ToLower(underscored.Replace(name)), "sluice_"):
		return fmt.Errorf("topics whose names begin with %s are Sluice's own; choose another name", name[:len("sluice_")])
	case isSource && strings.Contains(rest, "."):
		return fmt.Errorf("topics named %s.NAMESPACE.TABLE hold the changes of source %s; choose another name", first, source.Name)
	default:
		return nil
	}
}

// readRetention gives 0 for ever.
func readRetention(v document.Value, otherwise time.Duration) time.Duration {
	if strings.EqualFold(v.Text(), "forever") {
		return 0
	}
	return cmp.Or(document.Setting(v, wantDuration+", or forever", positiveDuration), otherwise)
}

func (l *loader) readTopic(doc *document.Document, file string, t *Topic) {
	var (
		key, unique, pii           []string
		layout                     Layout
		load, exclude, partitioner document.Value
	)
	sound := doc.Root().Sound(func() {
		doc.Root().Fields(func(f *document.Fields) {
			t.Table.Description, key = strings.TrimSpace(f.Get("description").Text()), f.Get("key").Names()
			t.Owner = f.Get("owner").Text()
			load = f.Get("load")
			mode := document.Choice(load, LoadAppend, LoadUpsert, LoadDebezium, LoadNone)
			t.Load = cmp.Or(mode, LoadAppend)
			tagged := l.readEventSchema(f, t)
			// only reads a key that has a meaning for some modes alone.
			only := func(key, otherwise string, modes ...LoadMode) document.Value {
				v := f.Get(key)
				if v.Given() && !slices.Contains(modes, t.Load) && (mode != "" || !load.Given()) {
					v.Faultf("%s does not go with load: %s, since %s; remove one of them", key, t.Load, otherwise)
				}
				return v
			}
			if t.Foreign = matching(f.Get("topic"), "a Kafka topic's whole name", kafkaTopic); t.Load == LoadDebezium {
				t.Foreign = cmp.Or(t.Foreign, t.Name)
			}
			// own reads a key that has a meaning only for a topic that Sluice sets up.
			own := func(key string) document.Value {
				v := only(key, "Debezium sets up its own topics", LoadAppend, LoadUpsert, LoadNone)
				if v.Given() && t.Foreign != "" && t.Load != LoadDebezium {
					v.Faultf("%s does not go with topic, which names one that its owner sets up; remove one of them", key)
				}
				return v
			}
			t.Partitions = int(count(own("partitions"), 1, maxPartitions))
			t.Retention = readRetention(own("retention"), topics.Events.Retention)
			unique = only("unique", "only a table that keeps every event can tell a retry", LoadAppend).Names()
			if checks := only("checks", "it has no table", LoadAppend, LoadUpsert, LoadDebezium); checks.Given() {
				t.origin = model.Origin{File: file, Places: doc.Places, Texts: map[string]model.Text{}}
				t.Checks = readChecks(checks, t.origin)
			}
			t.EventTime = only("event_time", "only a table that keeps every event has a past", LoadAppend).Text()
			exclude = only("exclude", "nothing is kept of its events", LoadAppend, LoadUpsert, LoadDebezium)
			t.Exclude = exclude.Names()
			partitioner = own("partitioner")
			t.CustomPartitioner = document.Choice(partitioner, "java", "custom") == "custom" || t.Foreign != "" && t.Load != LoadDebezium
			layout, pii = readLayout(f, false), withTagged(f.Get("pii").Names(), tagged)
			within := f.Get("unique_within")
			t.UniqueWithin = duration(within)
			byTime := layout.Partition != nil && layout.Partition.Granularity != ""
			if within.Given() && (len(unique) == 0 || !byTime) {
				within.Faultf("unique_within needs unique, and partition_by with the column that gives an event's time")
			}
			if export := only("export", "only a model can be exported from Debezium's records", LoadAppend, LoadUpsert, LoadNone); f.Has("export") {
				t.Export = new(readDirectExport(export, t.Table.Name, func(*document.Fields) {}))
			}
		})
	})
	keyed := t.Load == LoadUpsert || t.Load == LoadDebezium
	if sound && keyed && len(key) == 0 {
		load.Faultf("load: %s needs key, the fields that identify a row", t.Load)
	}
	if t.Load == LoadNone && (layout.Partition != nil || len(layout.Cluster) > 0) {
		load.Faultf("load: none makes no table to partition or cluster; remove partition_by and cluster_by")
	}
	if sound && partitioner.Given() && !t.Ordered() {
		partitioner.Faultf("partitioner matters only to a topic with load: upsert or an export; remove it")
	}
	if t.Schema == nil {
		return
	}
	for _, field := range t.Exclude {
		if t.Schema.Has(strings.Split(field, ".")) {
			exclude.Faultf("field %s is in %s, so it is loaded; remove it from there or from exclude", table.Quote(field), t.SchemaFile)
		}
	}
	r := model.Resolver{Table: t.Table.Name, Schema: t.Schema.Columns(), Origin: model.Origin{File: file, Places: doc.Places}, Faults: &doc.Faults}
	t.Key, t.Unique, t.PII, t.Expire = r.Key("key", key), r.Key("unique", unique), r.Columns("pii", pii), layout.Expire
	t.Table.Schema, t.Table.Partition, t.Table.Cluster = r.Schema, r.Partition(layout.Partition), r.Cluster(layout.Cluster)
	t.EventTime = r.EventTime(t.EventTime)
	if t.Codec.Exact = t.Unique; t.Ordered() {
		t.Codec.Exact = slices.Concat(t.Key, t.Unique)
	}
	for _, name := range t.PII { // a companion has its column's values
		for _, i := range event.CompanionsOf(r.Schema, name) {
			t.PII = withTagged(t.PII, []string{r.Schema[i].Name})
		}
	}
	t.Codec.Private = slices.Clone(t.PII)
	for _, field := range t.Exclude {
		if column, _, nested := strings.Cut(field, "."); nested && r.Schema.Index(column) >= 0 {
			t.Codec.Private = append(t.Codec.Private, r.Schema[r.Schema.Index(column)].Name)
		}
	}
	if keyed {
		t.Table.Key = t.Key
	}
	if t.Export != nil && len(t.Key) == len(key) {
		t.Export.resolve(r.Schema, t.Key, t.PII, &doc.Faults)
	}
}

// Ordered reports whether each key's last event counts, so that Kafka must keep a key's events in order.
func (t Topic) Ordered() bool { return t.Load == LoadUpsert || t.Export != nil }
