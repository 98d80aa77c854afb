package capture

import (
	"context"
	"fmt"
	"slices"

	"example.com/sluice/internal/change"
	"example.com/sluice/internal/table"
)

// layer changes the tables and rows of the source beneath it.
type layer interface {
	Source
	// adapt is given each change that the source has streamed, in order, by the goroutine that calls Describe.
	adapt(*Event)
	// readChunk is ReadChunk by way of read, which stands for the source beneath. Calls may overlap.
	readChunk(ctx context.Context, read chunkReader, request ChunkRequest) (Chunk, error)
}

type chunkReader = func(context.Context, ChunkRequest) (Chunk, error)

// layered is a source as the config has it: with companions, then without hidden values, then under names that
// the warehouse takes. Its Stream sends the source's own events, which adapt has to be given.
type layered struct {
	Source
	opened Source
	layers []layer
	exact  *exactor
	// hider is nil if nothing is hidden.
	hider *hider
	named *namer
}

// prepare makes an opened source follow the config.
func (c Config) prepare(source Source) *layered {
	l := &layered{Source: source, opened: source}
	push := func(next layer) { l.Source, l.layers = next, append(l.layers, next) }
	rules := c.Hiding.rules()
	l.exact = newExactor(source, rules, c)
	push(l.exact)
	concealer, conceals := source.(Concealer)
	if private := slices.Concat(rules, Hiding{Exclude: c.PII}.rules()); conceals && len(private) > 0 {
		conceals = concealer.Conceal(private.hides)
	}
	if len(rules) > 0 {
		hidden := &hider{
			Source: l.Source, rules: rules, captures: c.matches, key: c.Hiding.Key, cursors: newSealer(c.Hiding.Key),
			hasher: newHasher(c.Hiding.Key), shapes: map[TableName]hiddenShape{}, concealed: conceals,
		}
		l.hider = hidden
		push(hidden)
	}
	l.named = newNamer(l.Source, c)
	push(l.named)
	return l
}

// recall gives, before the first Describe, the columns with which a table has been captured.
func (l *layered) recall(state change.Table, schema table.Schema) {
	l.exact.recall(sourceName(state), state.Companions, schema)
	l.named.recall(sourceName(state), state.Origins)
	l.named.captured[sourceName(state).Table] = schema
}

// after is prepare for a caller that only describes, and has the last cut but not its schemas.
func (c Config) after(source Source, last change.Cut) *layered {
	l := c.prepare(source)
	for _, state := range last.Tables {
		l.recall(state, c.Known[state.Name.Table])
	}
	return l
}

func (l *layered) adapt(event *Event) {
	for _, next := range l.layers {
		next.adapt(event)
	}
}

func (l *layered) ReadChunk(ctx context.Context, request ChunkRequest) (Chunk, error) {
	return l.through(l.opened.ReadChunk)(ctx, request)
}

// through returns a reader of the source's own chunks as one of the layers'.
func (l *layered) through(read chunkReader) chunkReader {
	for _, next := range l.layers {
		beneath := read
		read = func(ctx context.Context, request ChunkRequest) (Chunk, error) {
			return next.readChunk(ctx, beneath, request)
		}
	}
	return read
}

// freeName returns name, or else the first of name_2, name_3 and so on that is not taken.
func freeName(name string, taken func(string) bool) string {
	free := name
	for n := 2; taken(free); n++ {
		free = fmt.Sprint(name, "_", n)
	}
	return free
}
