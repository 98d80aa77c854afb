package chat_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"example.com/sluice/internal/chat"
)

func TestIDsRiseWhateverTheClockDoes(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	rapid.Check(t, func(t *rapid.T) {
		shard := rapid.SampledFrom([]int32{0, 1, 63, chat.MaxShards - 1}).Draw(t, "shard")
		last := chat.FirstID(start) + rapid.Int64Range(0, 1<<23).Draw(t, "an imported id")
		for _, millis := range rapid.SliceOfN(rapid.Int64Range(-5, 5), 1, 3).Draw(t, "clock") {
			now := start.Add(time.Duration(millis) * time.Millisecond)
			for range 5000 { // more than a millisecond's counter holds
				id := chat.NextID(last, shard, now)
				if id <= last || int32(id>>12&1023) != shard || chat.TimeOf(id).Before(now) || chat.TimeOf(id).Sub(start) > 20*time.Millisecond {
					t.Fatalf("after %d, shard %d at %v made %d", last, shard, now, id)
				}
				last = id
			}
		}
	})
}

func TestBucketsAreTenDaysFrom2015(t *testing.T) {
	id := chat.FirstID(time.Date(2015, 1, 21, 0, 0, 0, 0, time.UTC))
	if low, high := (chat.Bucket{Number: 2}).Bounds(); low != id || chat.BucketOf(id-1) != 1 || chat.BucketOf(high) != 2 || chat.BucketOf(high+1) != 3 {
		t.Errorf("bucket 2 is from %d to %d, and 21 January begins at %d", low, high, id)
	}
}
