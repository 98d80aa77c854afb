package messages

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"example.com/sluice/internal/chat"
)

// A CQL store reads past every tombstone in a range, and fails at 100,000 of them. So each bucket
// lists the ranges that deletes have emptied, and queries go around the large ones.
const (
	// maxHoles is how many a bucket keeps. Those with the fewest deletes are forgotten.
	maxHoles = 256
	// wideHole is the number of deletes from which it is cheaper to make two queries.
	wideHole = 1000
	// neighbours bounds the messages that are read to find the holes around some deletes.
	neighbours = 200
)

func bucketNumbered(buckets []chat.Bucket, number int32) chat.Bucket {
	if i, ok := slices.BinarySearchFunc(buckets, number, func(b chat.Bucket, n int32) int { return cmp.Compare(b.Number, n) }); ok {
		return buckets[i]
	}
	return chat.Bucket{Number: number}
}

// makeRoom lists the buckets of messages with old ids, and splits the holes that they fall in. It writes a
// bucket even if that changes nothing, which voids any hole that a former owner may yet note there.
func (sh *shard) makeRoom(ctx context.Context, channel int64, ids []int64, stamp int64) error {
	if len(ids) == 0 {
		return nil
	}
	buckets, err := sh.store.Buckets(ctx, channel)
	if err != nil {
		return err
	}
	w := chat.Writes{Channel: channel, HoleStamp: stamp}
	for number, ids := range chat.ByBucket(ids) {
		b := bucketNumbered(buckets, number)
		for _, id := range ids {
			if i := slices.IndexFunc(b.Holes, func(h chat.Hole) bool { return h.Low <= id && id <= h.High }); i >= 0 {
				h := b.Holes[i] // whose tombstones could be on either side
				b.Holes = slices.Replace(b.Holes, i, i+1, chat.Hole{Low: h.Low, High: id - 1, Deleted: h.Deleted}, chat.Hole{Low: id + 1, High: h.High, Deleted: h.Deleted})
				b.Holes = slices.DeleteFunc(b.Holes, func(h chat.Hole) bool { return h.Low > h.High })
			}
		}
		w.Holed = append(w.Holed, withFewHoles(b))
	}
	return sh.store.Write(ctx, w)
}

func withFewHoles(b chat.Bucket) chat.Bucket {
	slices.SortFunc(b.Holes, func(x, y chat.Hole) int {
		return cmp.Or(cmp.Compare(y.Deleted, x.Deleted), cmp.Compare(y.High-y.Low, x.High-x.Low))
	})
	b.Holes = b.Holes[:min(len(b.Holes), maxHoles)]
	slices.SortFunc(b.Holes, func(x, y chat.Hole) int { return cmp.Compare(x.Low, y.Low) })
	return b
}

// noteHoles records the gaps between the messages that are left around some deletes.
func (sh *shard) noteHoles(ctx context.Context, channel int64, deletes []chat.Message, stamp int64) error {
	var ids []int64
	for _, d := range deletes {
		if d.ID <= sh.at.LastID { // a hole must end below every id that is yet to be given
			ids = append(ids, d.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	buckets, err := sh.store.Buckets(ctx, channel)
	if err != nil {
		return err
	}
	slices.Sort(ids)
	w, groups := chat.Writes{Channel: channel, HoleStamp: stamp}, chat.ByBucket(ids)
	for _, b := range buckets {
		if ids := groups[b.Number]; len(ids) > 0 {
			if b, err = sh.widen(ctx, channel, b, ids); err != nil {
				return err
			}
			w.Holed = append(w.Holed, b)
		}
	}
	return sh.store.Write(ctx, w)
}

// widen gives each of a bucket's deleted ids, which are in order, the hole between its neighbours.
func (sh *shard) widen(ctx context.Context, channel int64, b chat.Bucket, deleted []int64) (chat.Bucket, error) {
	low, high := b.Bounds()
	high = min(high, sh.at.LastID)
	only := []chat.Bucket{b}
	found := map[int64]chat.Hole{} // by their low ends
	for len(deleted) > 0 {
		// The messages from the one before the first id on, as far as the one after the last if that is near.
		before, err := scan(ctx, sh.store, chat.Range{Channel: channel, Low: low, High: deleted[0], Limit: 1}, only)
		if err != nil {
			return b, err
		}
		limit := min(len(deleted), neighbours)
		after, err := scan(ctx, sh.store, chat.Range{Channel: channel, Low: deleted[0] + 1, High: high, Oldest: true, Limit: limit}, only)
		if err != nil {
			return b, err
		}
		edge := low - 1
		if len(before) > 0 {
			edge = before[0].ID
		}
		if len(after) < limit {
			after = append(after, chat.Message{ID: high + 1})
		}
		for _, next := range after {
			h := chat.Hole{Low: edge + 1, High: next.ID - 1, Deleted: found[edge+1].Deleted}
			for ; len(deleted) > 0 && deleted[0] <= next.ID; deleted = deleted[1:] {
				h.Deleted++
			}
			if edge = next.ID; h.Deleted > 0 && h.Low <= h.High {
				found[h.Low] = h
			}
		}
	}
	holes := slices.Collect(maps.Values(found))
	for _, old := range b.Holes {
		if i := slices.IndexFunc(holes[:len(found)], func(h chat.Hole) bool { return h.Low <= old.High && old.Low <= h.High }); i >= 0 {
			holes[i].Deleted += old.Deleted
		} else {
			holes = append(holes, old)
		}
	}
	b.Holes = holes
	return withFewHoles(b), nil
}
