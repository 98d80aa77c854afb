package builtin

import (
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

var searchFunctions = family{
	"starts_with": total(func(a args) table.Value { return table.Bool(strings.HasPrefix(a[0].Text(), a[1].Text())) }),
	"ends_with":   total(func(a args) table.Value { return table.Bool(strings.HasSuffix(a[0].Text(), a[1].Text())) }),
	"strpos":      textual(position), "instr": textual(position),
	"edit_distance": strict(func(_ *Signature, a args) (table.Value, error) {
		x, y, most := bytesAsCharacters(a[0]), bytesAsCharacters(a[1]), optional(a, 2, table.Int64(math.MaxInt64)).Int64()
		switch {
		case most < 0:
			return fail("max_distance must not be negative")
		case max(len(x.Text()), len(y.Text())) >= 1<<16:
			return table.Null, Unsupported("a text of 64 KB or more")
		}
		return table.Int64(min(int64(levenshtein.ComputeDistance(x.Text(), y.Text())), most)), nil
	}),
	"contains_substr": lenient(func(_ *Signature, a args) (table.Value, error) {
		if a[1].IsNull() {
			return fail("the text to search for must not be NULL")
		}
		return containsFolded(a[0], foldCompatible(a[1].Text())), nil
	}),
}

func position(_ *Signature, a args) (table.Value, error) {
	return positionWhere(a, func(offset int) bool { return strings.HasPrefix(a[0].Text()[offset:], a[1].Text()) })
}

// positionWhere is INSTR, given the bytes at which a match begins. It counts occurrences that overlap,
// and goes backwards from a negative start.
func positionWhere(a args, matches func(offset int) bool) (table.Value, error) {
	text := a[0].Text()
	start, occurrence := optional(a, 2, table.Int64(1)).Int64(), optional(a, 3, table.Int64(1)).Int64()
	if start == 0 || occurrence < 1 {
		return fail("the position must not be 0, and the occurrence must be 1 or more")
	}
	step, size := int64(1), length(text)
	if start < 0 {
		step, start = -1, start+size+1
	}
	offsets := make([]int, 0, size+1)
	for i := range text + " " {
		offsets = append(offsets, i)
	}
	for at := start; at >= 1 && at <= size+1; at += step {
		if matches(offsets[at-1]) {
			if occurrence--; occurrence == 0 {
				return table.Int64(at), nil
			}
		}
	}
	return table.Int64(0), nil
}

// containsFolded searches every scalar within v. It gives NULL if none matches and one is NULL.
func containsFolded(v table.Value, sought string) table.Value {
	switch v.Kind() {
	case table.KindNull:
		return table.Null
	case table.KindJSON:
		root, err := parseJSON(v.Text())
		return table.Bool(err == nil && root.holds(func(text string) bool { return strings.Contains(foldCompatible(text), sought) }))
	case table.KindArray, table.KindStruct:
		found := sql.Each(v.Items(), func(item table.Value) table.Value { return containsFolded(item, sought) })
		if !slices.ContainsFunc(found, table.Value.Bool) && slices.ContainsFunc(found, table.Value.IsNull) {
			return table.Null
		}
		return table.Bool(slices.ContainsFunc(found, table.Value.Bool))
	}
	return table.Bool(strings.Contains(foldCompatible(castText(v)), sought))
}
