package load

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"example.com/sluice/internal/erasure"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// A loader looks for new erasures when it starts. It removes their rows, and from then on every write leaves them out, be it
// of new records, of a replay, or into a new warehouse. A captured table is left to mirror its source.

// Erased is how far a loader has come with erasures.
type Erased struct {
	// Through is their version, and Letters counts the dead letters that went when it rose to that.
	Through int64 `json:"through"`
	Letters int64 `json:"letters,omitempty"`
}

// guard keeps the rows of erased subjects out of some tables.
func (w *writer) guard(ctx context.Context, tables map[table.Name]erasure.Columns) (err error) {
	if maps.DeleteFunc(tables, func(_ table.Name, columns erasure.Columns) bool { return len(columns) == 0 }); len(tables) == 0 {
		return nil
	}
	if w.erasures, err = erasure.Sync(ctx, w.Kafka, w.Warehouse); w.erasures > 0 {
		w.guarded = tables
	}
	return err
}

func (w *writer) guardWrites(writes []warehouse.Write) (_ []warehouse.Write, err error) {
	writes = slices.Clone(writes)
	for i, write := range writes {
		if write.Rows == nil || w.guarded[write.Table] == nil {
			continue
		}
		if f := (erasure.Finder{Analyzer: w.Analyzer, Columns: w.guarded[write.Table].In(write.Rows.Schema)}); len(f.Columns) > 0 {
			if writes[i].Rows, err = f.Without(write.Rows); err != nil {
				return nil, err
			}
		}
	}
	return writes, nil
}

func (w *writer) removeErased(ctx context.Context, state warehouse.State, columns erasure.Columns) (err error) {
	c := w.state.Next()
	c.Writes, err = erasure.Finder{Analyzer: w.Analyzer, Columns: columns.In(state.Schema)}.Removal(state.Table)
	if err == nil && len(c.Writes) > 0 && state.Version > 0 {
		w.bill.OneOff = true
		err = w.send(ctx, c)
	}
	if err != nil {
		return fmt.Errorf("remove the erased rows of %s: %w", state.Name, err)
	}
	return nil
}

// erase also takes the histories that are no longer kept up.
func (s *source) erase(ctx context.Context, columns map[string]erasure.Columns) error {
	histories := map[table.Name]erasure.Columns{}
	for name, listed := range columns {
		histories[historyName(table.Name{Dataset: s.name, Table: name})] = listed
	}
	if err := s.guard(ctx, histories); err != nil {
		return err
	}
	maps.DeleteFunc(s.guarded, func(name table.Name, _ erasure.Columns) bool { // the source may have a table of that name
		return !slices.Contains(s.history, strings.TrimSuffix(name.Table, "_history"))
	})
	if s.progress.Erased.Through >= s.erasures {
		return nil
	}
	catalog, err := s.Warehouse.Catalog(ctx, 0)
	if err != nil {
		return err
	}
	for _, name := range Tables(catalog, s.name) {
		if base, history := RecordedIn(catalog.Tables[name]); history {
			if err := s.removeErased(ctx, catalog.Tables[name], columns[base.Table]); err != nil {
				return err
			}
		}
	}
	s.progress.Erased.Through = s.erasures
	if err := advance(s.writer, s.progress, time.Time{}); err != nil {
		return err
	}
	return s.flush(ctx, true)
}

func (l *topicLoader) erase(ctx context.Context, catalog *warehouse.Catalog) (err error) {
	if l.progress.Erased.Through >= l.erasures {
		return nil
	}
	name, done := l.topic.Table.Name, Erased{Through: l.erasures}
	if err := l.removeErased(ctx, catalog.Tables[name], l.guarded[name]); err != nil {
		return err
	}
	if !l.topic.secondary {
		if done.Letters, err = l.eraseLetters(ctx); err != nil {
			return fmt.Errorf("remove the dead letters of erased subjects: %w", err)
		}
	}
	l.progress.Version, l.progress.Erased = progressVersion, done
	if err := advance(l.writer, l.progress, time.Time{}); err != nil {
		return err
	}
	return l.flush(ctx, true)
}

// ErasedIn says how far a topic's loaders have come.
func ErasedIn(catalog *warehouse.Catalog, topic Topic) (Erased, error) {
	own, err := readProgress[topicProgress](catalog.Writers[warehouse.TopicWriter(topic.Name)])
	if _, begun := catalog.Tables[latestTable(topic.Table.Name)]; err != nil || !begun || !topic.Keyed || len(topic.Table.Key) > 0 {
		return own.Erased, err
	}
	latest, err := readProgress[topicProgress](catalog.Writers[latestWriter(topic.Name)])
	own.Erased.Through = min(own.Erased.Through, latest.Erased.Through)
	return own.Erased, err
}

// ErasedInSource does the like for a source's loader.
func ErasedInSource(catalog *warehouse.Catalog, source string) (Erased, error) {
	progress, err := readProgress[sourceProgress](catalog.Writers[warehouse.SourceWriter(source)])
	return progress.Erased, err
}
