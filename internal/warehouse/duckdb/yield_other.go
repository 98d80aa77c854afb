//go:build !linux

package duckdb

import "time"

// yieldAfter has work to do only on Linux, where a thread has a priority of its own.
func yieldAfter(time.Duration) (done func()) { return func() {} }
