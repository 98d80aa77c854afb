package postgres

import (
	"context"
	"fmt"
	"slices"
)

// The log leaves out a long value that an update has not changed. A column that is generated from that value alone is unchanged
// too. For one that reads others as well, the long value is taken from the table, unless it is known to be gone.

// supplyLongInputs fills in the inputs that a change lacks, and returns their size.
func (st *stream) supplyLongInputs(ctx context.Context, c *incomplete) (size int, _ error) {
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
	if len(l.key) == 0 || st.overwrites.since(*c, wanted) {
		c.lost = mixed
		return 0, nil
	}
	slices.Sort(wanted)
	wanted = slices.Compact(wanted)
	texts, own, err := st.readRow(ctx, *c, wanted)
	if err != nil && !lasting(err) {
		return 0, fmt.Errorf("read the long values of a row of table %s: %w", l.shape.Name, err)
	}
	if texts == nil || slices.ContainsFunc(texts, func(text []byte) bool { return text == nil }) {
		c.lost = mixed
		return 0, nil
	}
	st.queue.borrow(*c, wanted, mixed, own)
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
