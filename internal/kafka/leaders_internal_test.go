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

func TestALeaderCountsOnlyAsFarAsItsWitnessesConfirmIt(t *testing.T) {
	now := time.Now()
	ago := func(seconds int) time.Time { return now.Add(-time.Duration(seconds) * time.Second) }
	said := func(epoch int32, seconds int) view {
		return view{layout{epochs: []int32{epoch}}, ago(seconds)}
	}
	for name, c := range map[string]struct {
		replicas []int32
		views    map[int32]view
		want     time.Time
	}{
		"two replicas need none":      {[]int32{1, 2}, nil, now},
		"one of three is dead":        {[]int32{1, 2, 3}, map[int32]view{2: said(5, 1), 3: said(5, 9)}, ago(1)},
		"the leader is cut off":       {[]int32{1, 2, 3}, map[int32]view{1: said(5, 0), 2: said(5, 9), 3: said(5, 8)}, ago(8)},
		"the others know a successor": {[]int32{1, 2, 3}, map[int32]view{2: said(6, 0), 3: said(6, 0)}, time.Time{}},
		"a broker with no replica":    {[]int32{1, 2, 3}, map[int32]view{4: said(5, 0)}, time.Time{}},
		"a view after the look":       {[]int32{1, 2, 3}, map[int32]view{2: said(5, -1)}, now},
		"four replicas need two":      {[]int32{1, 2, 3, 4}, map[int32]view{2: said(5, 1), 3: said(4, 2), 4: said(5, 3)}, ago(2)},
	} {
		under := layout{leaders: []int32{1}, epochs: []int32{5}, replicas: [][]int32{c.replicas}}
		if got := (&Leaders{views: c.views}).witnessed(under, 0, now); !got.Equal(c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}
