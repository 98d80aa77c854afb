// Package drain lets a service that has been told to stop finish the step that it is in.
package drain

import (
	"context"
	"time"
)

// Grace is how long a step may go on once its service has been told to stop.
const Grace = 10 * time.Second

// Context returns a context for steps, which ends Grace after stop does, or when it is cancelled.
func Context(stop context.Context) (context.Context, context.CancelFunc) {
	work, cancel := context.WithCancel(context.WithoutCancel(stop))
	release := context.AfterFunc(stop, func() {
		select {
		case <-time.After(Grace):
			cancel()
		case <-work.Done():
		}
	})
	return work, func() {
		release()
		cancel()
	}
}
