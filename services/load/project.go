package load

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/avro"
	"example.com/sluice/internal/change"
	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/fault"
	"example.com/sluice/internal/project"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/topics"
)

// The functions here relate what has been loaded to what a project declares.

// TopicOf returns how a project's topic is loaded.
func TopicOf(t project.Topic) Topic {
	topic := Topic{
		Name: t.Name, Schema: t.Schema, Table: t.Table, Unique: t.Unique, UniqueWithin: t.UniqueWithin,
		Exclude: t.Exclude, CustomPartitioner: t.CustomPartitioner,
		Codec: t.Codec, Foreign: t.Foreign, Debezium: t.Load == project.LoadDebezium, Keyed: len(t.Key) > 0,
		Expire: t.Expire, Retention: t.Retention, Sequenced: t.Own, Erasure: t.Erasure,
	}
	if t.Own {
		topic.Exclude = []string{avro.AllFields}
	}
	return topic
}

// SourceOf returns how a project's source is loaded, but for what depends on the warehouse and on capture.
func SourceOf(s project.Source) Source {
	source := Source{
		Name: s.Name, History: s.History, PII: s.PII, KeepCuts: cmp.Or(s.Retention, topics.Changes.Retention),
		Layouts: map[string]Layout{}, SplitCommits: s.SplitCommits, Erasure: map[string]erasure.Columns{},
	}
	for name, columns := range s.Erasure {
		source.Erasure[name] = columns
	}
	for name, layout := range s.Layouts {
		source.Layouts[name] = Layout(layout)
	}
	return source
}

// FollowSchemas returns a source's tables as its snapshot should have them, given those that it has and the warehouse's.
func FollowSchemas(catalog *warehouse.Catalog, source string, known []project.SourceTable) (_ []project.SourceTable, changed bool) {
	loaded := Schemas(catalog, source)
	// A stale table is known only for as long as the warehouse has it.
	captured := slices.DeleteFunc(slices.Clone(known), func(t project.SourceTable) bool { return t.Stale != "" })
	tables := WithoutRetired(catalog, source, project.MergeTables(captured, loaded))
	return tables, (len(loaded) > 0 || len(captured) < len(known)) && !project.SameTables(tables, project.MergeTables(known, nil))
}

// Schemas lists a source's tables as the warehouse has them, which keeps the columns that the source has dropped.
func Schemas(catalog *warehouse.Catalog, source string) []project.SourceTable {
	var tables []project.SourceTable
	for _, name := range Tables(catalog, source) {
		state := catalog.Tables[name]
		key := slices.DeleteFunc(slices.Clone(state.Key), func(name string) bool { return strings.HasPrefix(name, table.HiddenPrefix) })
		t := project.SourceTable{Name: name.Table, Schema: state.Schema.Visible(), Key: key, Inputs: state.Inputs}
		if stale := catalog.Stale(name); stale != nil && !strings.HasPrefix(stale.Cause, heldPrefix) { // a hold passes, and its cause may quote a key
			t.Stale = stale.Cause
		}
		tables = append(tables, t)
	}
	return tables
}

// WithoutRetired leaves out the columns that the source has dropped, so that `check` finds the models that name them.
// A history keeps them, for its older rows.
func WithoutRetired(catalog *warehouse.Catalog, source string, tables []project.SourceTable) []project.SourceTable {
	tables = slices.Clone(tables)
	for i, t := range tables {
		state := catalog.Tables[table.Name{Dataset: source, Table: t.Name}]
		if _, history := RecordedIn(state); !history {
			tables[i].Schema = slices.DeleteFunc(slices.Clone(t.Schema), func(c table.Column) bool { return slices.Contains(state.Retired, c.Name) })
		}
	}
	return tables
}

// removedSources lists, in order, the sources that have tables in the warehouse and are not in the project.
func removedSources(p *project.Project, catalog *warehouse.Catalog) (names []string) {
	for name, state := range catalog.Tables {
		if _, declared := p.Source(name.Dataset); !declared && state.Writer == warehouse.SourceWriter(name.Dataset) {
			names = append(names, name.Dataset)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// StaleIn lists the stale tables of a dataset. Only a source's has any, and all of a removed source's are.
func StaleIn(p *project.Project, catalog *warehouse.Catalog, dataset string) ([]*warehouse.StaleError, error) {
	if source, declared := p.Source(dataset); declared {
		return StaleTables(catalog, Source{Name: source.Name, History: source.History})
	}
	var all []*warehouse.StaleError
	for _, name := range Tables(catalog, dataset) {
		cause := fmt.Sprintf("sluice.yaml has no source %s; put it back, or remove the rows with `sluice drop %s`", dataset, name)
		all = append(all, &warehouse.StaleError{Table: name, Stale: warehouse.Stale{Cause: cause, Complete: catalog.Complete(name)}})
	}
	return all, nil
}

// VetReading refuses to read a table that has gone stale unasked, unless allowed to.
// It makes a note on each other table that is stale, or derived from one that is.
func VetReading(p *project.Project, catalog *warehouse.Catalog, names []table.Name, allowed bool, note func(string)) error {
	for _, name := range names {
		all, err := StaleIn(p, catalog, name.Dataset)
		if err != nil {
			return err
		}
		i := slices.IndexFunc(all, func(stale *warehouse.StaleError) bool { return stale.Table == name })
		switch input := catalog.StaleInput(name); {
		case i >= 0 && !allowed && !all[i].Intended:
			return fmt.Errorf("%w; `sluice query --stale` reads it as it is", all[i])
		case i >= 0:
			note(all[i].Error())
		case input != nil:
			note(fmt.Sprintf("%s is not being updated, because %v", name, input))
		}
	}
	return nil
}

// VetDrop refuses to drop tables that a source of the project still writes.
func VetDrop(catalog *warehouse.Catalog, source project.Source, cut change.Cut, names []table.Name) error {
	stale, err := StaleTables(catalog, Source{Name: source.Name, History: source.History})
	if err != nil {
		return err
	}
	for _, name := range names {
		base, history := RecordedIn(catalog.Tables[name])
		_, captured := cut.Table(base)
		isStale := slices.ContainsFunc(stale, func(s *warehouse.StaleError) bool { return s.Table == name })
		written := !history || name.Table == base.Table+"_history" && slices.Contains(source.History, base.Table)
		if written && (captured || !isStale) {
			return fmt.Errorf("%s is being captured; take it out of the source's settings, and run `sluice up`, before you drop it", name)
		}
	}
	return nil
}

// ToCompare lists the tables of a source that can be compared with its database, or with a name, that one.
// Its error names the others.
func ToCompare(catalog *warehouse.Catalog, cut change.Cut, source, only string, note func(string)) (names []table.Name, uncompared error) {
	var known []string
	wanted := func(name table.Name) bool {
		known = append(known, name.Table)
		return only == "" || strings.EqualFold(only, name.Table)
	}
	for _, t := range cut.Tables {
		if !wanted(t.Name) {
			continue
		}
		if stale := catalog.Stale(t.Name); stale != nil {
			uncompared = errors.Join(uncompared, stale)
		} else {
			names = append(names, t.Name)
		}
	}
	for _, name := range Tables(catalog, source) {
		_, captured := cut.Table(name)
		_, history := RecordedIn(catalog.Tables[name])
		if !captured && !history && wanted(name) {
			uncompared = errors.Join(uncompared, whyNotCompared(catalog, cut, name))
		}
	}
	for _, d := range cut.Detached {
		_, loaded := catalog.Tables[table.Name{Dataset: source, Table: d.Table}]
		if !loaded && (only == "" || strings.EqualFold(only, d.Table)) {
			note(fmt.Sprintf("%s.%s is detached, and the warehouse has no such table", source, d.Table))
		}
	}
	switch {
	case len(known) == 0:
		return nil, fmt.Errorf("no table of %s is captured yet; `sluice up` does that", source)
	case len(names) == 0 && uncompared == nil:
		return nil, fmt.Errorf("no table %q of %s is captured%s", only, source, fault.DidYouMean(only, known))
	}
	return names, uncompared
}

// whyNotCompared is for a table that the warehouse has and the last cut lacks, which the loader may have yet to see.
func whyNotCompared(catalog *warehouse.Catalog, cut change.Cut, name table.Name) error {
	if cut.Detaches(name) {
		return fmt.Errorf("%s is detached, so it was not compared; `sluice snapshot %[1]s` captures it again", name)
	}
	if stale := catalog.Stale(name); stale != nil {
		return stale
	}
	return &warehouse.StaleError{Table: name, Stale: warehouse.Stale{Cause: cut.Absence(name)}}
}
