package project

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/model"
	"example.com/sluice/internal/project/document"
	"example.com/sluice/internal/table"
)

func (l *loader) readModel(file string) {
	at := fault.Position{File: file}
	dataset, _, inFolder := strings.Cut(strings.TrimPrefix(file, "models/"), "/")
	if !inFolder {
		l.faults.Addf(at, "a model's folder names its dataset; move this file to one, such as models/core/")
		return
	}
	spec := &model.Spec{Name: table.Name{Dataset: dataset, Table: stem(file)}, Origin: model.Origin{File: file, Texts: map[string]model.Text{}}}
	err := cmp.Or(checkDataset("dataset", dataset), checkName("model", spec.Name.Table))
	if source, taken := l.project.source(dataset); taken {
		err = fmt.Errorf("dataset %s holds the tables of source %s; move the model to another folder, such as models/core/", dataset, source.Name)
	}
	if strings.EqualFold(dataset, SeedsDataset) && len(l.under("seeds")) > 0 {
		err = errors.New("dataset seeds holds the files of seeds/; move the model to another folder, such as models/core/")
	}
	if err != nil {
		l.faults.Addf(at, "%v", err)
	}
	read := func(doc *document.Document) {
		spec.Origin.Places = doc.Places
		doc.Root().Fields(func(f *document.Fields) { l.readSpec(f, spec) })
	}
	var sound bool
	if isSQL(file) {
		sound = l.parseSQL(spec, read)
	} else {
		sound = l.parse(file, read)
	}
	spec.Broken = err != nil || !sound
	l.project.Models = append(l.project.Models, spec)
}

func (l *loader) readSpec(f *document.Fields, spec *model.Spec) {
	if name := f.Get("table_name"); name.Text() != spec.Name.Table && name.IsScalar() {
		name.Faultf("table_name is %s, but the file's name makes it %q; change one of them, or remove table_name", table.Quote(name.Text()), spec.Name.Table)
	}
	if !isSQL(spec.Origin.File) {
		spec.Query = readSQL(f.Need("query", "the SELECT that gives its rows"), spec.Origin)
	}
	spec.Schema, spec.PII = readSchema(f.Get("schema"), columnNaming)
	spec.Strategy = document.Choice(f.Get("strategy"), model.Replace, model.Append, model.Merge, model.View)
	l.readTable(f, spec, func(string, *document.Fields) {})
	l.readTiming(f, spec)
	l.readAllowance(f, spec)
	if spec.Strategy == model.View {
		refuseStorage(f)
	}
}

// viewKeys are those that a view may have.
var viewKeys = []string{"query", "table_name", "description", "owner", "strategy", "columns", "pii", "checks"}

func refuseStorage(f *document.Fields) {
	for _, e := range f.Entries() {
		if !slices.Contains(viewKeys, e.Key) && f.Knows(e.Key) {
			e.Faultf("%s does not go with strategy: view, which stores nothing; remove one of them", e.Key)
		}
	}
}

// readTable reads the keys that models and seeds share. More reads any further keys of a column.
func (l *loader) readTable(f *document.Fields, spec *model.Spec, more func(column string, f *document.Fields)) {
	spec.Description, spec.Owner = strings.TrimSpace(f.Get("description").Text()), f.Get("owner").Text()
	spec.PII, spec.MergeKey = withTagged(f.Get("pii").Names(), spec.PII), f.Get("merge_key").Names()
	for _, e := range f.Get("columns").Entries() {
		description := e.Value
		if !e.Value.IsScalar() {
			e.Value.Fields(func(f *document.Fields) {
				if description = f.Get("description"); boolean(f.Get("pii")) {
					spec.PII = withTagged(spec.PII, []string{e.Key})
				}
				more(e.Key, f)
			})
		}
		spec.Described = append(spec.Described, table.Column{Name: e.Key, Description: strings.TrimSpace(description.Text())})
	}
	if spec.Strategy == "" {
		if spec.Strategy = model.Replace; len(spec.MergeKey) > 0 {
			spec.Strategy = model.Merge
		}
	}
	spec.Partition, spec.Cluster = readPartition(f.Get("partition_by")), f.Get("cluster_by").Names()
	spec.Checks = readChecks(f.Get("checks"), spec.Origin)
	if changes := f.Get("changes"); changes.Given() {
		spec.Changes = l.readChanges(changes)
	}
	if export := f.Get("export"); f.Has("export") {
		export.Fields(func(f *document.Fields) {
			key := f.Get("key").Names()
			spec.Export = new(readExport(f))
			spec.Export.Key = key
		})
	}
}

func readSQL(v document.Value, origin model.Origin) string {
	text := v.Text()
	if text != "" {
		origin.Texts[v.Path()] = v.Spelling()
	}
	return text
}

func (l *loader) readTiming(f *document.Fields, spec *model.Spec) {
	schedule, timezone := f.Get("schedule"), f.Get("timezone")
	zone, _ := document.Parsed(timezone, l.zone)
	if zone != nil && !schedule.Given() && timezone.IsScalar() {
		timezone.Faultf("timezone is that of the schedule, and there is none; add schedule, or remove timezone")
	}
	zone = cmp.Or(zone, time.UTC)
	spec.Schedule, _ = document.Parsed(schedule, func(text string) (*model.Schedule, error) { return model.ParseSchedule(text, zone) })
	spec.Window, _ = document.Parsed(f.Get("window"), parseWindow)
	spec.Start, _ = document.Parsed(f.Get("start"), func(text string) (time.Time, error) { return model.ParseTime(text, zone) })
	lag, _ := document.Parsed(f.Get("lag"), model.ParseSpan)
	spec.Lag = lag.Duration()
	spec.MaxBytes = byteSize(f.Get("max_bytes_billed"), 64)
	if lateness, ok := document.Parsed(f.Get("lateness"), model.ParseSpan); ok {
		spec.Lateness = &lateness
	}
	for _, item := range f.Get("as_of_run").Items() {
		if name, ok := document.Parsed(item, table.ParseName); ok {
			spec.AsOfRun = append(spec.AsOfRun, name)
		}
	}
}

func (l *loader) zone(name string) (*time.Location, error) {
	if zone, ok := l.zones[name]; ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if strings.EqualFold(name, "utc") {
		zone, err = time.UTC, nil
	}
	if err != nil || zone == time.Local { // the machine's own zone would make results depend on the machine
		return nil, fmt.Errorf("%s is not a time zone; write an IANA name such as Europe/Paris, in its own letter case", table.Quote(name))
	}
	l.zones[name] = zone
	return zone, nil
}

func parseWindow(text string) (model.Span, error) {
	span, err := model.ParseSpan(text)
	if err == nil && span.IsZero() {
		err = errors.New("a window cannot be empty; remove window to make each begin at the previous tick")
	}
	return span, err
}

func parseTTL(text string) (model.Span, error) {
	const longest = 10 * 365 * 24 * time.Hour
	span, err := model.ParseSpan(text)
	if ttl := span.Duration(); err == nil && (ttl < time.Second || ttl > longest) {
		err = errors.New("it must be from 1s to 3650d; remove ttl to keep rows for ever")
	}
	return span, err
}
