package postgres

import (
	"context"
	"fmt"
	"slices"
)

// The log leaves out a long value that an update has not changed. A column that is generated from that value alone is unchanged
// too. For one that reads others as well, the long value is taken from the table, unless it is known to be gone.

// unavailable is the companion's text for a value that can no longer be computed.
const unavailable = "unavailable"

// supplyLongInputs fills in the inputs that a change lacks, and returns their size. Later has the queue's changes after it.
func (st *stream) supplyLongInputs(ctx context.Context, c *incomplete, later []incomplete) (size int, _ error) {
	l, g := c.layout, c.layout.generator
	var wanted, mixed []int
	for _, output := range g.outputs {
		inputs := l.columns[output].Inputs
		long := l.unchangedAmong(inputs, c.fields)
		switch {
		case len(long) == 0:
		case len(inputs) == 1:
			c.kept = append(c.kept, output)
		default:
			wanted, mixed = append(wanted, long...), append(mixed, output)
		}
	}
	if len(c.kept) > 0 {
		st.queue.keep(*c, c.kept)
	}
	if len(wanted) == 0 {
		return 0, nil
	}
	if len(l.key) == 0 || c.overwrittenBy(later, wanted) {
		c.lost = mixed
		return 0, nil
	}
	slices.Sort(wanted)
	wanted = slices.Compact(wanted)
	texts, err := st.readRow(ctx, *c, wanted)
	if err != nil && !lasting(err) {
		return 0, fmt.Errorf("read the long values of a row of table %s: %w", l.shape.Name, err)
	}
	if texts == nil || slices.ContainsFunc(texts, func(text []byte) bool { return text == nil }) {
		c.lost = mixed
		return 0, nil
	}
	c.fields = slices.Clone(c.fields) // the queue must not keep them
	for i, place := range wanted {
		c.fields[place], size = field{kind: textField, text: string(texts[i])}, size+len(texts[i])
	}
	return size, nil
}

// unchangedAmong returns the places of those of some columns that the log has left out.
func (l *layout) unchangedAmong(names []string, fields []field) (places []int) {
	for _, name := range names {
		if place := placeOf(l.columns, name); fields[place].kind == unchangedField {
			places = append(places, place)
		}
	}
	return places
}

// overwrittenBy reports whether a later change gives any of some columns of the row a new value.
func (c incomplete) overwrittenBy(later []incomplete, places []int) bool {
	return slices.ContainsFunc(later, func(next incomplete) bool {
		differs := func(place int) bool { return next.fields[place] != c.fields[place] }
		return next.layout == c.layout && !slices.ContainsFunc(c.layout.key, differs) && slices.ContainsFunc(places, differs)
	})
}
