package memory

import (
	"fmt"
	"math"
	"os"
	"syscall"
)

// processMemory leaves mapped files out of what is resident, since the system can drop them.
func processMemory() (resident, reserved int64) {
	text, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, 0
	}
	var size, all, files, code, unused, data int64
	if _, err := fmt.Sscan(string(text), &size, &all, &files, &code, &unused, &data); err != nil {
		return 0, 0
	}
	page := int64(os.Getpagesize())
	return (all - files) * page, data * page
}

func dataLimit() int64 {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return math.MaxInt64
	}
	return int64(min(limit.Cur, math.MaxInt64))
}
