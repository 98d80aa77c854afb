package chat

import (
	"math"
	"time"
)

// An id is a snowflake: milliseconds since 2015, then ten bits for the shard that made it, then a counter.
const (
	epochMillis = 1420070400000
	counterBits = 12
	timeShift   = 22
	// MaxShards is how many shards the ids can tell apart.
	MaxShards    = 1 << (timeShift - counterBits)
	bucketMillis = 10 * 24 * 60 * 60 * 1000
)

// NextID returns a shard's first id that is above last and, if the clock allows, of the present.
func NextID(last int64, shard int32, now time.Time) int64 {
	own := int64(shard) << counterBits
	if id := FirstID(now) | own; id > last {
		return id
	}
	if (last+1)&(1<<timeShift-1<<counterBits) == own {
		return last + 1
	}
	return (last>>timeShift+1)<<timeShift | own
}

// FirstID returns the lowest id of a millisecond.
func FirstID(at time.Time) int64 { return (at.UnixMilli() - epochMillis) << timeShift }

// TimeOf returns when an id was made.
func TimeOf(id int64) time.Time { return time.UnixMilli(id>>timeShift + epochMillis) }

// BucketOf returns the number of an id's bucket.
func BucketOf(id int64) int32 { return int32(id >> timeShift / bucketMillis) }

// Bounds returns a bucket's lowest and highest id.
func (b Bucket) Bounds() (low, high int64) {
	const width = bucketMillis << timeShift
	low = int64(b.Number) * width
	return low, low + min(width-1, math.MaxInt64-low)
}

// ByBucket groups ids by their buckets.
func ByBucket(ids []int64) map[int32][]int64 {
	groups := map[int32][]int64{}
	for _, id := range ids {
		groups[BucketOf(id)] = append(groups[BucketOf(id)], id)
	}
	return groups
}
