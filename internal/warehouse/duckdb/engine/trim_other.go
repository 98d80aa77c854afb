//go:build !linux

package engine

// Trim has work to do only on Linux.
func Trim() {}
