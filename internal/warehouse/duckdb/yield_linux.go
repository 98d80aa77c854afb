package duckdb

import (
	"runtime"
	"syscall"
	"time"
)

// yieldAfter lowers the priority of the caller's thread if it still runs after some time, so that the pipeline has a core.
// A priority cannot be raised again, so the goroutine must end soon after done, and that thread ends with it.
func yieldAfter(d time.Duration) (done func()) {
	const niceness = 10
	runtime.LockOSThread()
	thread, lowered := syscall.Gettid(), make(chan struct{})
	timer := time.AfterFunc(d, func() {
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, thread, niceness) // it then runs on as it did
		close(lowered)
	})
	return func() {
		if timer.Stop() {
			runtime.UnlockOSThread()
			return
		}
		<-lowered
	}
}
