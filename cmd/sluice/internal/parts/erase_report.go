package parts

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/feature"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/services/load"
	"example.com/sluice/topics"
)

// subjectsIn returns the columns of a table that hold subjects' keys.
func (r *eraser) subjectsIn(state warehouse.State) erasure.Columns {
	name := state.Name
	if _, captured := r.models.version.Source(name.Dataset); captured {
		name, _ = load.RecordedIn(state)
	}
	return erasure.Columns(r.models.subjects()[name]).In(state.Schema)
}

// count gives, for each table that has such columns, the rows of some digests, or with none, of all that are erased.
func (r *eraser) count(ctx context.Context, digests []string) (map[table.Name]int64, error) {
	catalog, err := r.Backends.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	counts := map[table.Name]int64{}
	for name, state := range catalog.Tables {
		if f := (erasure.Finder{Analyzer: r.config.Analyzer, Columns: r.subjectsIn(state)}); len(f.Columns) > 0 {
			if counts[name], err = f.Count(ctx, r.config.Warehouse, state.Table, digests); err != nil {
				return nil, err
			}
		}
	}
	return counts, nil
}

// report counts again, so that it tells what the warehouse has, and not what was asked of it.
func (r *eraser) report(ctx context.Context, digests []string, before map[table.Name]int64) (done control.Erasure, _ error) {
	after, err := r.count(ctx, digests)
	if err != nil {
		return done, err
	}
	catalog, err := r.Backends.Catalog(ctx)
	if err != nil {
		return done, err
	}
	done = control.Erasure{Tables: []control.ErasedTable{}, Unreached: []string{}, Copies: r.copies(time.Now())}
	done.Unreached = append(append(done.Unreached, r.models.version.Unreachable(r.models.graph)...), r.unsearched...)
	for _, name := range slices.SortedFunc(maps.Keys(catalog.Tables), table.Name.Compare) {
		left, counted := after[name]
		if note := r.remark(catalog.Tables[name], left); counted || note != "" {
			done.Tables = append(done.Tables, control.ErasedTable{Name: name.String(), Removed: max(before[name]-left, 0), Left: left, Note: note})
		} else if r.isStray(name) {
			done.Unreached = append(done.Unreached, name.String()+" is not in the project, so it was not searched; drop it")
		}
	}
	for _, topic := range slices.Sorted(maps.Keys(r.letters)) {
		if dropped := r.letters[topic]; dropped > 0 {
			done.Tables = append(done.Tables, control.ErasedTable{Name: warehouse.DeadLettersTable.String(), Removed: dropped, Note: "of topic " + topic})
		}
	}
	if len(digests) > 0 && !slices.ContainsFunc(done.Tables, func(t control.ErasedTable) bool { return t.Removed+t.Left > 0 }) {
		r.note("no loaded row has such a key; keys are compared as exact text")
	}
	return done, nil
}

func (r *eraser) remark(state warehouse.State, left int64) string {
	_, captured := r.models.version.Source(state.Name.Dataset)
	switch m := r.models.graph.Model(state.Name); {
	case m != nil && r.reached(state.Name) && r.models.graph.Outlives(m):
		return "the totals of windows that cannot run again may still count the subject"
	case m != nil && r.reached(state.Name) && len(r.subjectsIn(state)) == 0:
		return "it has followed its inputs, and has no key to count by"
	case left == 0:
		return ""
	case captured:
		return "the source still has them; delete them there, and run `sluice erase`"
	case m != nil:
		return "its inputs still have them"
	default:
		return "they have come since; run `sluice erase`"
	}
}

// isStray reports a table of users' rows that the project does not have, as of a removed model or an environment.
func (r *eraser) isStray(name table.Name) bool {
	if name.Dataset == feature.HistoryTable("").Dataset {
		return !slices.Contains(r.models.version.Histories(r.models.graph), name)
	}
	_, known := r.models.graph.Schema(name)
	return !known && name.Dataset != warehouse.MetaDataset && !strings.HasPrefix(name.Dataset, "sluice_")
}

// copies says where the subjects' data stays until it expires.
func (r *eraser) copies(now time.Time) (copies []string) {
	v := r.models.version
	until := func(what string, retention time.Duration) {
		end := "for ever, unless you set a retention"
		if retention > 0 {
			end = "until about " + now.Add(retention).Format(time.DateOnly)
		}
		copies = append(copies, what+": "+end)
	}
	for _, s := range v.Sources {
		if len(s.Erasure) > 0 {
			until("Kafka, the topics of source "+s.Name, load.SourceOf(s).KeepCuts)
		}
	}
	for _, t := range v.Topics {
		if len(t.Erasure) > 0 && t.Foreign != "" {
			copies = append(copies, "Kafka, topic "+t.Foreign+": as long as its owner keeps it")
		} else if len(t.Erasure) > 0 && t.Own {
			until("Kafka, the topics of the messages", t.Retention)
		} else if len(t.Erasure) > 0 {
			until("Kafka, topic "+t.Name, t.Retention)
		}
	}
	for _, m := range r.models.graph.Models() {
		if m.Changes != nil && r.reached(m.Table.Name) {
			until("Kafka, topic "+m.Changes.Topic, m.Changes.Retention)
		}
	}
	until("Kafka, the topics of exports", topics.Features.Retention)
	if v.OnBigQuery() {
		until("BigQuery's time travel and fail-safe", 14*24*time.Hour)
	} else {
		copies = append(copies, "the free space of the warehouse's file: until it is used again")
	}
	if len(v.Store.Hosts) == 0 {
		return append(copies, "the store's write-ahead log: until it is used again, or Sluice stops")
	}
	return append(copies, "the store's files: until they are compacted")
}
