package drain_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"example.com/sluice/internal/drain"
)

func TestWorkOutlastsTheStopByTheGrace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		work, cancel := drain.Context(ctx)
		defer cancel()
		time.Sleep(time.Hour)
		stop()
		stopped := time.Now()
		<-work.Done()
		if waited := time.Since(stopped); waited != drain.Grace {
			t.Errorf("the work ended %v after the stop, want %v", waited, drain.Grace)
		}
	})
}
