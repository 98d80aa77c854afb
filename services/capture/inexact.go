package capture

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/sluice/internal/event"
	"example.com/sluice/internal/table"
)

// When a column first has a value with no exact form, its table gains a companion column, which holds the exact text of
// such values and is NULL for all others. That is a column added like any other, so it needs no operator.

// companionSuffix follows a column's name in its companion's.
const companionSuffix = event.CompanionSuffix

// exactor is a source whose [Inexact] values have been split between their columns and those columns' companions.
type exactor struct {
	Source
	// Hidden columns get no companion. Their text takes the value's place, to be hashed or left out.
	rules   rules
	known   map[string]table.Schema
	nearest func(table.Value) (table.Value, bool)
	// keys are those of the last description, and shapes the latest of each table's changes.
	keys   map[TableName][]string
	shapes map[TableName]*widening

	mu sync.Mutex
	// wanted names each table's companions, and additions counts the changes to it.
	wanted    map[TableName][]string
	additions atomic.Int64
}

func newExactor(source Source, rules rules, c Config) *exactor {
	return &exactor{
		Source: source, rules: rules, known: c.Known, nearest: c.NearestJSON,
		shapes: map[TableName]*widening{}, wanted: map[TableName][]string{},
	}
}

// recall also takes an array's namesake for its companion, which the earliest cuts do not list.
func (e *exactor) recall(name TableName, companions []string, schema table.Schema) {
	e.wanted[name] = append([]string{}, companions...)
	for _, c := range schema {
		if c.Type.Kind == table.KindArray && schema.Index(c.Name+companionSuffix) >= 0 {
			e.wanted[name] = append(e.wanted[name], c.Name+companionSuffix)
		}
	}
}

// companions returns those of a table. One that has never been captured has those that others expect.
func (e *exactor) companions(name TableName) []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if _, seen := e.wanted[name]; !seen {
		e.wanted[name] = e.known[name.Table].Names()
	}
	return e.wanted[name]
}

func (e *exactor) want(name TableName, companions []string) {
	had := e.companions(name)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.wanted[name] = slices.Concat(had, companions)
	e.additions.Add(1)
}

func (e *exactor) Describe(ctx context.Context) (Catalog, error) {
	catalog, err := e.Source.Describe(ctx)
	e.keys, catalog.Tables = map[TableName][]string{}, slices.Clone(catalog.Tables)
	for i := range catalog.Tables {
		t := &catalog.Tables[i]
		e.keys[t.Name] = t.Key
		w := e.widen(&Shape{Name: t.Name, Schema: t.Schema, Inputs: t.Inputs}, t.Key, e.companions(t.Name))
		for column, place := range w.companion {
			if place == 0 {
				continue
			}
			name, c := w.to.Schema[place].Name, t.Schema[column]
			t.Companions = append(t.Companions, name)
			warning := fmt.Sprintf("column %s of table %s has values that %s cannot hold: it has the nearest, and column %s their exact text",
				c.Name, t.Name, c.Type, name)
			if len(t.Inputs[c.Name]) > 0 {
				warning = fmt.Sprintf("generated column %s of table %s lacks some exact values; column %s has their text, or `unavailable` "+
					"where PostgreSQL did not log a long input, as it does with REPLICA IDENTITY FULL", c.Name, t.Name, name)
			}
			t.Warnings = append(slices.Clip(t.Warnings), warning)
		}
		t.Schema = w.to.Schema
		for _, place := range w.keyCompanions {
			t.Key = append(slices.Clip(t.Key), t.Schema[place].Name)
		}
	}
	return catalog, err
}

// without returns a schema as the source has it.
func without(schema table.Schema, companions []string) table.Schema {
	return slices.DeleteFunc(slices.Clone(schema), func(c table.Column) bool { return slices.Contains(companions, c.Name) })
}

func (e *exactor) Rewritten(ctx context.Context, was, now Table) (string, error) {
	for _, c := range now.Schema {
		wasCompanion, isCompanion := slices.Contains(was.Companions, c.Name), slices.Contains(now.Companions, c.Name)
		if wasCompanion == isCompanion || was.Schema.Index(c.Name) < 0 {
			continue
		}
		ofArray := slices.ContainsFunc(now.Schema, func(a table.Column) bool {
			return a.Type.Kind == table.KindArray && a.Name+companionSuffix == c.Name
		})
		if wasCompanion || !ofArray {
			return fmt.Sprintf("column %s has come or gone in place of a companion", c.Name), nil
		}
	}
	was.Schema, now.Schema = without(was.Schema, slices.Concat(was.Companions, now.Companions)), without(now.Schema, now.Companions)
	return e.Source.Rewritten(ctx, was, now)
}

func (e *exactor) readChunk(ctx context.Context, read chunkReader, request ChunkRequest) (Chunk, error) {
	t := &request.Table
	t.Schema = without(t.Schema, t.Companions)
	t.Key = slices.DeleteFunc(slices.Clone(t.Key), func(name string) bool { return slices.Contains(t.Companions, name) })
	chunk, err := read(ctx, request)
	if err != nil {
		return chunk, err
	}
	w := e.widen(&Shape{Name: t.Name, Schema: t.Schema, Inputs: t.Inputs}, t.Key, t.Companions)
	for i, row := range chunk.Rows {
		var inexact bool
		if chunk.Rows[i], inexact = w.row(row); inexact {
			chunk.inexact++
		}
	}
	if len(w.lacking) > 0 {
		e.want(t.Name, w.lacking)
		return Chunk{}, fmt.Errorf("%w: a value with no exact form needs a further column", ErrNotYet)
	}
	return chunk, nil
}

func (e *exactor) adapt(event *Event) {
	plain := *event
	w := e.shapes[plain.Shape.Name]
	additions, key := e.additions.Load(), e.keys[plain.Shape.Name]
	if w == nil || w.from != plain.Shape || w.additions != additions || !slices.Equal(w.key, key) {
		w = e.widen(plain.Shape, key, e.companions(plain.Shape.Name))
		w.additions, e.shapes[plain.Shape.Name] = additions, w
	}
	if event.Shape = w.to; event.Fault != nil {
		return
	}
	event.Row, event.inexact = w.row(plain.Row)
	event.Before, _ = w.row(plain.Before)
	event.keyCompanions = len(w.keyCompanions)
	if len(w.lacking) > 0 {
		e.want(plain.Shape.Name, w.lacking)
		*event = plain
		e.adapt(event)
		return
	}
	for _, column := range plain.Unchanged {
		if place := w.companion[column]; place != 0 {
			event.Unchanged = append(slices.Clip(event.Unchanged), place)
		}
	}
}
