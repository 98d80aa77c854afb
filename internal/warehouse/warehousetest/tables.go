package warehousetest

import (
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

func columnsCanBeAdded(h *harness) {
	h.ensure(users, users)
	first := h.write(everything(users, h.people("1, 'a'"))).Tables[users.Name]

	wider := users
	wider.Schema = table.Schema{users.Schema[0], users.Schema[1], column("age", table.KindInt64)}
	h.ensure(wider)
	h.wantTable(wider, "(1, a, NULL)")
	h.write(everything(wider, h.query("SELECT 1 AS id, 'a' AS name, 30 AS age")))
	h.wantFeed(wider, first.Version, "(1, a, NULL, -1)", "(1, a, 30, 1)")

	h.must(h.w.Ensure(h.ctx, users))
	if got := h.catalog().Tables[users.Name].Schema; !got.Equal(wider.Schema) {
		h.Fatalf("schema = %v, want the added column to stay", got)
	}

	retyped, rekeyed := users, users
	retyped.Schema = table.Schema{users.Schema[0], column("name", table.KindInt64)}
	rekeyed.Key = []string{"name"}
	h.wantError(h.w.Ensure(h.ctx, retyped), warehouse.ErrIncompatible)
	h.wantError(h.w.Ensure(h.ctx, rekeyed), warehouse.ErrIncompatible)
}

func foreignTableIsNeverWritten(h *harness) {
	theirs := warehouse.Table{Name: table.Name{Dataset: "finance", Table: "rates"}, Schema: table.Schema{column("n", table.KindInt64)}}
	h.reopen(func() { h.storage.CreateForeign(h.T, theirs.Name) })
	h.claim()
	h.ensure(users)
	h.schemas[theirs.Name] = theirs.Schema

	h.wantError(h.w.Ensure(h.ctx, theirs), warehouse.ErrForeign)
	h.wantError(h.w.Swap(h.ctx, h.writer.Lease, users.Name, theirs.Name), warehouse.ErrForeign)
	h.must(h.w.Drop(h.ctx, theirs.Name))
	if _, err := h.try(h.next(everything(theirs, nil))); err == nil {
		h.Fatal("a commit wrote to a foreign table")
	}
	h.write(everything(users, h.query("SELECT n AS id FROM finance.rates")))
	h.wantTable(theirs, "(7)")
	h.wantTable(users, "(7, NULL)")
}

func swapReplacesRowsAndColumns(h *harness) {
	next := warehouse.Table{
		Name:   warehouse.WorkTable("rebuild", users.Name),
		Schema: table.Schema{column("name", table.KindString), column("score", table.KindFloat64)},
		Key:    []string{"name"},
	}
	h.ensure(users, next)
	h.write(everything(next, h.query("SELECT 'a' AS name, 1.5 AS score")), everything(users, h.people("1, 'a'")))
	old := h.write(everything(users, h.people("1, 'b'"))).Tables[users.Name].Version

	for range 2 {
		h.must(h.w.Swap(h.ctx, h.writer.Lease, next.Name, users.Name))
	}
	catalog := h.catalog()
	state := catalog.Tables[users.Name]
	if _, left := catalog.Tables[next.Name]; left || state.Name != users.Name || state.Version <= old || state.FeedStart != state.Version ||
		state.Writer != writerName || !state.Schema.Equal(next.Schema) {
		h.Fatalf("after the swap the table is %+v, and its work table is left: %v", state, left)
	}

	next.Name = users.Name
	h.ensure(next)
	h.wantTable(next, "(a, 1.5)")
	h.write(everything(next, h.query("SELECT 'a' AS name, 2.5 AS score")))
	h.wantFeed(next, state.Version, "(a, 1.5, -1)", "(a, 2.5, 1)")
}

func droppedTableCanBeMadeAgain(h *harness) {
	h.ensure(users)
	h.write(everything(users, h.people("1, 'a'")))
	old := h.write(everything(users, h.people("1, 'b'"))).Tables[users.Name].Version
	for range 2 {
		h.must(h.w.Drop(h.ctx, users.Name))
	}
	if _, ok := h.catalog().Tables[users.Name]; ok {
		h.Fatal("the catalog still holds the dropped table")
	}

	h.ensure(users)
	h.wantTable(users)
	h.wantFeed(users, 0)
	if version := h.write(everything(users, nil)).Tables[users.Name].Version; version <= old {
		h.Fatalf("version %d does not rise above %d", version, old)
	}
}
