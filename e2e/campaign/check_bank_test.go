package campaign

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sort"
	"time"
)

// bankView is the source's tables and the models over them, at one moment.
type bankView struct {
	Accounts, Positions, Branches []account
	Transfers, History            transfers
	Windows                       []windowRow
	Recent                        recentRow
	// Logged is the version of bank.accounts that the last run of core.positions read.
	Logged int64
}

// transfers sums up some transfers.
type transfers struct{ Oldest, Newest, Transfers, Amount int64 }

type windowRow struct {
	Ends int64
	transfers
}

const bankQuery = `SELECT STRUCT(
	ARRAY(SELECT AS STRUCT id, seq, balance FROM bank.accounts ORDER BY id) AS accounts,
	ARRAY(SELECT AS STRUCT * FROM core.positions ORDER BY id) AS positions,
	ARRAY(SELECT AS STRUCT * FROM derived.branches ORDER BY id) AS branches,
	(SELECT AS STRUCT MIN(n) AS oldest, MAX(n) AS newest, COUNT(*) AS transfers, SUM(amount) AS amount FROM bank.transfers) AS transfers,
	(SELECT AS STRUCT MIN(n) AS oldest, MAX(n) AS newest, COUNT(*) AS transfers, SUM(amount) AS amount FROM bank.transfers_history WHERE _op = 'c') AS history,
	ARRAY(SELECT AS STRUCT UNIX_SECONDS(window_end) AS ends, oldest, newest, transfers, amount FROM derived.volume ORDER BY window_end) AS windows,
	(SELECT AS STRUCT * FROM derived.recent) AS recent,
	(SELECT MAX(i.version) FROM (SELECT inputs FROM meta.runs WHERE model = 'core.positions' AND status = 'succeeded' ORDER BY finished_at DESC LIMIT 1),
		UNNEST(inputs) AS i WHERE i.name = 'bank.accounts') AS logged)`

// sighting says that the warehouse had transaction n by some time.
type sighting struct {
	by time.Time
	n  int64
}

func newest(accounts []account) (n int64) {
	for _, a := range accounts {
		n = max(n, a.Seq)
	}
	return n
}

func (b *bank) look(ctx context.Context, v *verdicts, final bool) (time.Time, error) {
	view, err := queryValue[bankView](ctx, b.system, bankQuery)
	if err != nil {
		return time.Time{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	n, positions, branches := newest(view.Accounts), newest(view.Positions), newest(view.Branches)
	if highest := max(n, positions, branches, view.Transfers.Newest, view.History.Newest, view.Recent.Seq); !v.expect(exactlyOnce, highest <= b.last(), "transaction %d was never sent", highest) {
		return time.Time{}, nil
	}
	b.checkSource(v, view, n)
	b.checkKeyed(v, view)
	b.checkWindows(v, view.Windows, n, final)
	b.checkRecent(v, view.Recent, final)
	b.sightings = append(b.sightings, sighting{time.Now(), n})
	if final {
		v.expect(exactlyOnce, n == b.last(), "the warehouse ends at transaction %d of %d", n, b.last())
		v.expect(modelEqualsQuery, min(positions, branches) == n, "the models end at transactions %d and %d of %d", positions, branches, n)
	}
	return b.ledger[min(n, positions, branches, view.Recent.Seq)].sent, nil
}

func (b *bank) checkSource(v *verdicts, view bankView, n int64) {
	var total int64
	for _, a := range view.Accounts {
		total += a.Balance
	}
	v.expect(wholeTransactions, total == 0, "the balances sum to %d", total)
	v.expect(wholeTransactions, view.Transfers.Newest == n && view.History.Newest == n,
		"accounts is at transaction %d, transfers at %d and its history at %d", n, view.Transfers.Newest, view.History.Newest)
	if len(b.sightings) > 0 {
		before := b.sightings[len(b.sightings)-1].n
		v.expect(exactlyOnce, n >= before, "the warehouse went back from transaction %d to %d", before, n)
	}
	accounts, kept := b.accountsAt(n), b.sum(numbers(n-keptTransfers+1, n))
	v.expect(exactlyOnce, slices.Equal(view.Accounts, accounts), "after transaction %d the accounts are %v, not %v", n, view.Accounts, accounts)
	v.expect(exactlyOnce, view.Transfers == kept, "the transfers are %+v, not %+v", view.Transfers, kept)
	first := max(view.History.Oldest, 1)
	if !b.expired(b.ledger[first-1].sent) {
		first = 1
	}
	all := b.sum(numbers(first, n))
	v.expect(exactlyOnce, view.History == all, "the history of transfers is %+v, not %+v", view.History, all)
}

// checkKeyed works out each model's query from the ledger, as of the newest transaction that the model shows.
func (b *bank) checkKeyed(v *verdicts, view bankView) {
	n := newest(view.Positions)
	positions := b.positionsAt(n)
	v.expect(modelEqualsQuery, slices.Equal(view.Positions, positions), "after transaction %d core.positions is %v, not %v", n, view.Positions, positions)

	// A version is the time of its write. So it lacks what was sent later, and has all that the warehouse showed earlier.
	version, least := time.UnixMicro(view.Logged), int64(0)
	if i := sort.Search(len(b.sightings), func(i int) bool { return !b.sightings[i].by.Before(version) }); i > 0 {
		least = b.sightings[i-1].n
	}
	if n > 0 && (view.Logged != 0 || !b.expired(b.ledger[n].sent)) {
		v.expect(modelEqualsQuery, n >= least && b.ledger[n].sent.Before(version), "core.positions is at transaction %d, but its run logged version %d", n, view.Logged)
	}

	n = newest(view.Branches)
	byBranch := map[int64]account{}
	for _, a := range b.positionsAt(n) {
		sum := byBranch[a.ID%3]
		byBranch[a.ID%3] = account{a.ID % 3, max(sum.Seq, a.Seq), sum.Balance + a.Balance, sum.Received + a.Received}
	}
	branches := slices.SortedFunc(maps.Values(byBranch), byID)
	v.expect(modelEqualsQuery, slices.Equal(view.Branches, branches), "after transaction %d derived.branches is %v, not %v", n, view.Branches, branches)
}

// checkWindows is given the transaction that the source's tables are at. A window may show an earlier state.
func (b *bank) checkWindows(v *verdicts, rows []windowRow, n int64, final bool) {
	for i, row := range rows {
		v.expect(windowsAreComplete, i == 0 || rows[i-1].Ends != row.Ends, "the window that ends at %d is there twice", row.Ends)
		var due []int64
		for _, m := range b.windows[row.Ends] {
			switch acknowledged := b.ledger[m].acknowledged; {
			case m < row.Oldest && m <= n-keptTransfers: // it has been deleted
			case m <= row.Newest:
				due = append(due, m)
			default:
				v.expect(windowsAreComplete, acknowledged.IsZero() || acknowledged.Unix() >= row.Ends,
					"the window that ends at %d ran without transfer %d, which was committed before that", row.Ends, m)
			}
		}
		v.expect(windowsAreComplete, row.transfers == b.sum(due), "the window that ends at %d has %+v, not %+v", row.Ends, row.transfers, b.sum(due))
	}
	if final {
		var want []windowRow
		for _, end := range slices.Sorted(maps.Keys(b.windows)) {
			if kept := slices.DeleteFunc(slices.Clone(b.windows[end]), func(m int64) bool { return m <= b.last()-keptTransfers }); len(kept) > 0 {
				want = append(want, windowRow{end, b.sum(kept)})
			}
		}
		v.expect(windowsAreComplete, slices.Equal(rows, want), "with all late changes the windows are %v, not %v", rows, want)
	}
}

func byID(a, b account) int { return cmp.Compare(a.ID, b.ID) }

func (b *bank) accountsAt(n int64) []account {
	return slices.SortedFunc(slices.Values(b.ledger[n].accounts[:]), byID)
}

func (b *bank) positionsAt(n int64) []account {
	positions := b.accountsAt(n)
	for _, m := range numbers(n-keptTransfers+1, n) {
		if i, open := slices.BinarySearchFunc(positions, account{ID: b.ledger[m].payee}, byID); open {
			positions[i].Received += b.ledger[m].amount
		}
	}
	return positions
}

// numbers lists the positive numbers from first to last.
func numbers(first, last int64) (all []int64) {
	for n := max(first, 1); n <= last; n++ {
		all = append(all, n)
	}
	return all
}

// sum takes rising numbers.
func (b *bank) sum(numbers []int64) (sum transfers) {
	for _, n := range numbers {
		sum = transfers{cmp.Or(sum.Oldest, n), n, sum.Transfers + 1, sum.Amount + b.ledger[n].amount}
	}
	return sum
}
