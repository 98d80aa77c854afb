package project

import (
	"cmp"
	"maps"
	"slices"

	"example.com/sluice/internal/warehouse"
)

// MergeTables gives, sorted, the tables that the warehouse would have after loading first the old and then the new.
func MergeTables(old, newer []SourceTable) []SourceTable {
	merged := slices.Clone(old)
	for _, t := range newer {
		i := slices.IndexFunc(old, func(o SourceTable) bool { return o.Name == t.Name })
		if i < 0 {
			merged = append(merged, t)
			continue
		}
		was := warehouse.Table{Schema: old[i].Schema, Key: old[i].Key}
		if evolved, err := was.Evolve(warehouse.Table{Schema: t.Schema, Key: t.Key}); err == nil {
			t.Schema = evolved.Schema
		}
		t.Inputs = warehouse.JoinInputs(old[i].Inputs, t.Inputs)
		merged[i] = t
	}
	slices.SortFunc(merged, func(a, b SourceTable) int { return cmp.Compare(a.Name, b.Name) })
	return merged
}

// SameTables reports whether two lists, in the order of their names, give models the same tables to read.
func SameTables(a, b []SourceTable) bool {
	return slices.EqualFunc(a, b, func(a, b SourceTable) bool {
		return a.Name == b.Name && a.Stale == b.Stale && a.Schema.Equal(b.Schema) &&
			maps.EqualFunc(warehouse.JoinInputs(nil, a.Inputs), warehouse.JoinInputs(nil, b.Inputs), slices.Equal)
	})
}
