package campaign

import (
	"slices"
	"time"
)

// recentSpan is the sliding window of derived.recent.
const recentSpan = 8 * time.Second

// recentRow is that model's one row: the transaction that it is at, and the transfers in its window.
type recentRow struct{ Seq, Transfers, Amount int64 }

// checkRecent wants the row that the query gives at that transaction, with a clock that is not ahead. In the end the
// clock alone has to empty the window.
func (b *bank) checkRecent(v *verdicts, row recentRow, final bool) {
	kept := numbers(row.Seq-keptTransfers+1, row.Seq)
	slices.SortFunc(kept, func(m, n int64) int { return b.ledger[n].madeAt.Compare(b.ledger[m].madeAt) })
	if !v.expect(modelEqualsQuery, 0 <= row.Transfers && row.Transfers <= int64(len(kept)), "derived.recent is %+v, with too many transfers", row) {
		return
	}
	inside, outside := kept[:row.Transfers], kept[row.Transfers:]
	amount := b.sum(inside).Amount
	v.expect(modelEqualsQuery, row.Amount == amount, "derived.recent is %+v, and its newest transfers sum to %d", row, amount)
	if len(outside) > 0 {
		v.expect(modelEqualsQuery, time.Since(b.ledger[outside[0]].madeAt) >= recentSpan, "derived.recent is %+v, without transfer %d", row, outside[0])
	}
	if final {
		v.expect(modelEqualsQuery, row == recentRow{Seq: b.last()}, "derived.recent ends as %+v", row)
	}
}
