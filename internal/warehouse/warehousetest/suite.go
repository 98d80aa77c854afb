// Package warehousetest is the conformance suite that every warehouse back end must pass.
package warehousetest

import (
	"testing"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Storage is one empty warehouse's worth of space in a back end.
type Storage interface {
	// Open opens the warehouse. The suite closes it, and may then open it again.
	Open(t *testing.T) warehouse.Warehouse
	// CreateForeign makes, behind Sluice's back and while the warehouse is closed,
	// a table with one INT64 column n and one row that holds 7.
	CreateForeign(t *testing.T, name table.Name)
}

// Emulated is Storage that cannot hold every type that the back end can.
type Emulated interface {
	Lacks(kind table.Kind) bool
}

// Run runs the suite, giving each case new storage.
func Run(t *testing.T, storage func(*testing.T) Storage) {
	cases := []struct {
		name string
		run  func(*harness)
	}{
		{"load/staged rows show only once committed", stagedRowsShowOnceCommitted},
		{"load/every type comes back exactly", everyTypeComesBack},
		{"load/text stays text", textStaysText},
		{"load/several tables change together or not at all", tablesChangeTogether},
		{"load/writes to one table apply in order", writesApplyInOrder},
		{"load/readers see whole commits", readersSeeWholeCommits},
		{"keyed/only the difference is written", onlyTheDifferenceIsWritten},
		{"keyed/a scope bounds the write", scopeBoundsTheWrite},
		{"keyed/a large scope may or may not have old rows", largeScopes},
		{"keyed/rows can be made of the old ones and of what the scope carries", rowsReadTheirScope},
		{"keyed/a query that fails is told from other failures", failedQueryIsNamed},
		{"stages/each method keeps its table equal to the query", stagesEqualTheirQuery},
		{"keyed/a recursive query can stand anywhere", recursiveQueries},
		{"keyed/a table can be partitioned by ranges of an integer", integerRanges},
		{"keyless/the rows before a limit can be removed", rowsBeforeALimitGo},
		{"keyed/NULL is a key", nullIsAKey},
		{"keyed/a repeated key fails the commit", repeatedKeyFails},
		{"keyed/a required column refuses NULL", requiredRefusesNull},
		{"keyed/columns match by name", columnsMatchByName},
		{"names/none is taken for an alias, a keyword or a pseudo-column", namesAreNotCaptured},
		{"names/letter case is ignored", namesIgnoreCase},
		{"keyless/equal rows are counted", equalRowsAreCounted},
		{"keyless/a failed window keeps its rows", failedWindowKeepsItsRows},
		{"lost reply/a resent commit is harmless", resentCommitIsHarmless},
		{"lost reply/a new claim learns the outcome", newClaimLearnsTheOutcome},
		{"writer/an old epoch is fenced", oldEpochIsFenced},
		{"writer/a stale plan is refused", stalePlanIsRefused},
		{"writer/marks follow the snapshot", marksFollowTheSnapshot},
		{"writer/checks guard visibility", checksGuardVisibility},
		{"feed/trimming stops readers that are behind", trimmingStopsLateReaders},
		{"table/columns can be added", columnsCanBeAdded},
		{"table/a foreign table is read and never written", foreignTableIsNeverWritten},
		{"table/a swap replaces rows and columns", swapReplacesRowsAndColumns},
		{"table/a dropped table can be made again", droppedTableCanBeMadeAgain},
		{"meta/a run is logged with its commit", runIsLoggedWithItsCommit},
		{"meta/trimming forgets old runs and nothing else", trimmingForgetsOldRuns},
		{"meta/dead letters can be dropped", lettersCanBeDropped},
		{"catalog/waiting ends at a change", waitingEndsAtAChange},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) { c.run(newHarness(t, storage(t))) })
	}
}
