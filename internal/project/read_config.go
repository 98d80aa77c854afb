package project

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/table"
)

var (
	datasetPrefix  = regexp.MustCompile(`^[A-Za-z]\w{0,63}$`)
	installationID = regexp.MustCompile(`^[0-9a-f]{10}-[0-9a-f]{10}$`)
	topicPrefix    = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)
)

func (l *loader) readConfig(lookupEnv func(string) (string, bool)) {
	p := l.project
	files := slices.DeleteFunc(slices.Clone(ConfigFiles), func(name string) bool { return !l.has(name) })
	if len(files) > 1 {
		l.faults.Addf(fault.Position{File: files[1]}, "there is also a %s; keep one of them", files[0])
	}
	if len(files) > 0 {
		ok := l.parse(files[0], func(doc *document.Document) {
			doc.LookupEnv = lookupEnv
			p.origin = model.Origin{File: files[0], Places: doc.Places, Texts: map[string]model.Text{}}
			doc.Root().Fields(p.read)
			p.Unset = doc.Unset.Sorted()
		})
		p.incomplete = !ok && len(p.Sources) == 0
	}
	p.Listen, p.Store.Keyspace = cmp.Or(p.Listen, DefaultListen), cmp.Or(p.Store.Keyspace, "sluice")
	if m := p.Messages; m != nil && m.NextStore != nil {
		m.NextStore.Keyspace = cmp.Or(m.NextStore.Keyspace, p.Store.Keyspace)
	}
}

func (p *Project) read(f *document.Fields) {
	p.Config.read(f, p.origin)
	p.Library.Vars, p.Erasure = readVars(f.Get("vars")), readErasure(f.Get("erasure"))
}

func (c *Config) read(f *document.Fields, origin model.Origin) {
	c.Listen = address(f.Get("listen"))
	c.Memory = byteSize(f.Get("memory"), 512)
	f.Get("security").Fields(c.Security.read)
	f.Get("kafka").Fields(c.Kafka.read)
	f.Get("registry").Fields(func(f *document.Fields) { c.RegistryURL = webURL(f.Get("url")) })
	f.Get("warehouse").Fields(c.Warehouse.read)
	f.Get("store").Fields(c.Store.read)
	if messages := f.Get("messages"); f.Has("messages") {
		c.Messages = &Messages{}
		if messages.Fields(c.Messages.read); c.Messages.NextStore != nil && len(c.Store.Hosts) == 0 {
			messages.Faultf("next_store needs store.hosts, since messages move only between CQL clusters")
		}
	}
	c.DatasetPrefix = matching(f.Get("dataset_prefix"), "a letter and then at most 63 letters, digits or underscores", datasetPrefix)
	c.TopicPrefix = matching(f.Get("topic_prefix"), "a letter or digit and then at most 63 of those, dots, hyphens or underscores", topicPrefix)
	for _, item := range f.Get("replaces").Items() {
		if id := matching(item, "an installation's id, as the refusal or `sluice doctor` prints it", installationID); id != "" {
			c.Replaces = append(c.Replaces, id)
		}
	}
	for _, e := range f.Get("sources").Entries() {
		c.readSource(e, origin)
	}
	slices.SortFunc(c.Sources, func(a, b Source) int { return cmp.Compare(a.Name, b.Name) })
	c.Runner = readRunner(f.Get("runner"))
	f.Get("derive").Fields(func(f *document.Fields) {
		c.Derive = Derive{
			Workers:        int(count(f.Get("workers"), 1, 1000)),
			MaxJobs:        int(count(f.Get("max_jobs"), 1, 1000)),
			Webhook:        webURL(f.Get("webhook")),
			MaxRebuildRows: count(f.Get("max_rebuild_rows"), 0, 1e18),
		}
	})
	for _, e := range f.Get("external").Entries() {
		c.readExternal(e, origin)
	}
	slices.SortFunc(c.External, func(a, b External) int { return a.Name.Compare(b.Name) })
	for _, e := range f.Get("feature_services").Entries() {
		c.readFeatureService(e)
	}
}

func (w *Warehouse) read(f *document.Fields) {
	w.CommitInterval = duration(f.Get("commit_interval"))
	w.LogRetention = duration(f.Get("log_retention"))
	f.Get("duckdb").Fields(func(f *document.Fields) {
		w.DuckDB.MemoryLimit = byteSize(f.Get("memory_limit"), 64)
		w.DuckDB.QueryTimeout = duration(f.Get("query_timeout"))
	})
	if bigQuery := f.Get("bigquery"); f.Has("bigquery") {
		if f.Has("duckdb") {
			bigQuery.Faultf("a project has one warehouse; remove bigquery or duckdb")
		}
		bigQuery.Fields(func(f *document.Fields) {
			w.BigQuery = &BigQuery{
				Project:         text(f.Need("project", "the Google Cloud project's id")),
				Location:        text(f.Get("location")),
				Endpoint:        webURL(f.Get("endpoint")).Reveal(),
				StorageEndpoint: address(f.Get("storage_endpoint")),
				DeferMerges:     !f.Has("defer_merges") || boolean(f.Get("defer_merges")),
			}
			if budget := f.Get("daily_budget"); !strings.EqualFold(budget.Text(), "none") {
				w.BigQuery.DailyBudget = cmp.Or(byteSize(budget, 1000), DefaultDailyBudget)
			}
		})
	}
}

func (c *Config) source(name string) (Source, bool) {
	i := slices.IndexFunc(c.Sources, func(s Source) bool { return strings.EqualFold(s.Name, name) })
	if i < 0 {
		return Source{}, false
	}
	return c.Sources[i], true
}

func (c *Config) readSource(e document.Entry, origin model.Origin) {
	if err := checkDataset("source", e.Key); err != nil {
		e.Faultf("%v", err)
	} else if other, taken := c.source(e.Key); taken {
		e.Faultf("source %s differs from %s only in letter case; rename one of them", e.Key, other.Name)
		return
	}
	s := Source{Name: e.Key}
	s.Unset = e.Value.TakeUnset(func() {
		e.Value.Fields(func(f *document.Fields) {
			s.read(f)
			s.readChecks(f.Get("checks"), origin)
		})
	})
	c.Sources = append(c.Sources, s)
}

func (s *Source) read(f *document.Fields) {
	s.URL = sourceURL(f.Need("url", "the database's address, such as ${DATABASE_URL}"))
	s.Owner = text(f.Get("owner"))
	s.Tables = readPatterns(f.Get("tables"))
	s.Partitions = int(count(f.Get("partitions"), 1, maxPartitions))
	s.Retention = duration(f.Get("retention"))
	s.AsString, s.PII = readSourceColumns(f.Get("as_string")), readSourceColumns(f.Get("pii"))
	s.Publication = text(f.Get("publication"))
	if url := s.URL.Reveal(); s.Publication != "" && url != "" && !strings.HasPrefix(url, "postgres") {
		f.Get("publication").Faultf("publication is for PostgreSQL; remove it")
	}
	s.readCapture(f)
	s.readFields(f)
	history := f.Get("history")
	s.History = history.Names()
	for _, name := range s.History {
		if isGlob(name) || strings.Contains(name, ".") {
			history.Faultf("history takes exact names, without a namespace, which %s is not", table.Quote(name))
		} else if !model.MatchTable(s.patterns(), name) {
			history.Faultf("history has %s, which tables does not cover%s", table.Quote(name), fault.DidYouMean(name, s.patterns()))
		}
	}
	s.readLayouts(f.Get("layout"))
	s.readExports(f.Get("exports"))
}

func readPatterns(v document.Value) []string {
	items := v.Items()
	if v.Given() && len(items) == 0 {
		v.Faultf("tables is empty; list some, or remove it to capture every table")
	}
	var patterns []string
	for _, item := range items {
		if !item.Given() || item.IsScalar() && strings.TrimSpace(item.Text()) == "" {
			item.Faultf("tables has an empty name")
		}
		patterns = append(patterns, document.Setting(item, "a table's name or a glob such as orders_*", func(s string) (found []string, ok bool) {
			for pattern := range strings.SplitSeq(s, ",") {
				if _, err := path.Match(pattern, ""); err != nil || strings.TrimSpace(pattern) == "" {
					return nil, false
				}
				found = append(found, strings.TrimSpace(pattern))
			}
			return found, true
		})...)
	}
	return patterns
}

func readSourceColumns(v document.Value) []string {
	return slices.DeleteFunc(v.Names(), func(entry string) bool {
		name, column := splitColumn(entry)
		if name == "" || column == "" {
			v.Faultf("%s must be written as TABLE.COLUMN", table.Quote(entry))
		}
		return name == "" || column == ""
	})
}

func (c *Config) readExternal(e document.Entry, origin model.Origin) {
	name, err := table.ParseName(e.Key)
	if err == nil {
		err = cmp.Or(checkDataset("dataset", name.Dataset), checkName("table", name.Table))
	}
	if err != nil {
		e.Faultf("%v", err)
		return
	}
	if source, taken := c.source(name.Dataset); taken {
		e.Faultf("dataset %s holds the tables of source %s; rename the source", name.Dataset, source.Name)
		return
	}
	external := External{Name: name}
	e.Value.Fields(func(f *document.Fields) {
		external.Schema, external.PII = readSchema(f.Need("schema", "the list of its columns"), columnNaming)
		external.Checks = readChecks(f.Get("checks"), origin)
	})
	c.External = append(c.External, external)
}
