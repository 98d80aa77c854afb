package render

import (
	"maps"
	"slices"
)

func NativeCalls() []string { return slices.Sorted(maps.Keys(natives)) }
func NativeCasts() []string { return slices.Sorted(maps.Keys(nativeCasts)) }
