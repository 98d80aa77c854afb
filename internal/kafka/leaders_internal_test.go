package kafka

import (
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestABrokerThatNamesAFormerLeaderIsNotBelieved(t *testing.T) {
	l := &Leaders{named: map[int32]time.Time{}}
	l.layout.Store(&layout{})
	now := time.Now()
	for _, step := range []struct {
		after               time.Duration
		leader, epoch, want int32
	}{{0, 1, 4, 1}, {time.Second, 2, 5, 2}, {time.Second, 1, 4, 2}, {epochMemory, 1, 4, 1}} {
		now = now.Add(step.after)
		l.adopt(layout{leaders: []int32{step.leader}, epochs: []int32{step.epoch}}, now)
		if got := l.Of(0); got != step.want {
			t.Errorf("after %+v the leader is %d", step, got)
		}
	}
}

func TestAShareOutlastsItsCoordinatorForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAssignment()
		want := func(when string, partitions ...int32) {
			t.Helper()
			if got := a.current().Partitions; !slices.Equal(got, partitions) {
				t.Errorf("%s the share is %v, want %v", when, got, partitions)
			}
		}
		a.gain([]int32{0, 1})
		a.OnGroupManageError(io.EOF)
		a.OnGroupManageError(kerr.CoordinatorNotAvailable)
		time.Sleep(patience / 2)
		want("while the coordinator is away", 0, 1)
		a.gain([]int32{1, 2})
		time.Sleep(patience)
		want("after joining afresh", 1, 2)
		a.OnGroupManageError(kerr.UnknownMemberID)
		want("once the group has dropped the member")
		a.gain([]int32{3})
		a.OnGroupManageError(io.EOF)
		time.Sleep(2 * patience)
		want("when the coordinator stays away")
	})
}
