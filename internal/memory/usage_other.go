//go:build !linux

package memory

import "math"

// Only Linux tells these figures without cgo.

func processMemory() (resident, reserved int64) { return 0, 0 }

func dataLimit() int64 { return math.MaxInt64 }
