package messages

import (
	"context"
	"slices"

	"example.com/sluice/internal/chat"
)

// runs divides a range into those that may have messages and have no wide hole, oldest first.
func runs(q chat.Range, buckets []chat.Bucket) (all []chat.Range) {
	joinable := false
	add := func(number int32, low, high int64) {
		low, high = max(low, q.Low), min(high, q.High)
		switch last := len(all) - 1; {
		case low > high:
		case joinable:
			all[last].Buckets, all[last].High = append(all[last].Buckets, number), high
		default:
			all, joinable = append(all, chat.Range{Channel: q.Channel, Buckets: []int32{number}, Low: low, High: high, Oldest: q.Oldest}), true
		}
	}
	for _, b := range buckets {
		low, high := b.Bounds()
		if len(b.Holes) == 1 && b.Holes[0].Low == low && b.Holes[0].High == high {
			continue
		}
		for _, h := range b.Holes {
			if h.Deleted >= wideHole {
				add(b.Number, low, h.Low-1)
				low, joinable = h.High+1, false
			}
		}
		add(b.Number, low, high)
	}
	return all
}

// scan reads a range in few queries. Each takes more buckets than the last, since a channel that
// had too little in one is likely to be quiet in the next.
func scan(ctx context.Context, store chat.Store, q chat.Range, buckets []chat.Bucket) (found []chat.Message, err error) {
	const growth, mostBuckets = 10, 100 // the latter is ScyllaDB's limit
	all, width := runs(q, buckets), 1
	if !q.Oldest {
		slices.Reverse(all)
	}
	for _, run := range all {
		rest := run.Buckets
		if !q.Oldest {
			slices.Reverse(rest)
		}
		for ; len(rest) > 0 && len(found) < q.Limit; width = min(width*growth, mostBuckets) {
			n := min(width, len(rest))
			run.Buckets, run.Limit, rest = rest[:n], q.Limit-len(found), rest[n:]
			more, err := store.Scan(ctx, run)
			if err != nil {
				return nil, err
			}
			found = append(found, more...)
		}
	}
	return found, nil
}
