package warehousetest

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

func runIsLoggedWithItsCommit(h *harness) {
	h.ensure(users, visits)
	input := h.write(adding(visits, h.people("1, 'a'", "2, 'b'"))).Tables[visits.Name].Version
	run := warehouse.Run{ID: "r1", Model: users.Name, Mode: "window", Started: time.Now(), WindowEnd: time.Date(2026, 1, 5, 11, 0, 0, 0, time.UTC)}
	h.must(h.w.Log(h.ctx, run.Start()))

	c := h.next(everything(users, h.people("1, 'a'", "1, 'b'")))
	c.Run, c.Inputs = &run, []warehouse.Input{{Table: visits.Name, Mark: 5}}
	c.Log = []warehouse.LogEntry{{Table: warehouse.LineageTable, Rows: []table.Row{
		{table.String("core.users"), table.Null, table.String("id"), table.Null, table.Null, table.Instant(run.Started)},
	}}}
	if _, err := h.try(c); err == nil {
		h.Fatal("a commit with a repeated key succeeded")
	}
	h.must(h.w.Log(h.ctx, run.End(warehouse.Outcome{Finished: time.Now(), Err: errors.New("twice")})))
	c.Writes[0].Rows = h.query("SELECT * FROM events.visits")
	version := h.commit(c).Tables[users.Name].Version

	h.wantRows("SELECT run_id, model FROM meta.starts", "(r1, core.users)")
	h.wantRows("SELECT model, column_name FROM meta.lineage", "(core.users, id)")
	h.wantRows("SELECT status, error, window_end, rows_added, version, inputs, duration_ms >= 0 FROM meta.runs",
		"(failed, twice, 2026-01-05T11:00:00Z, 0, 0, [], true)",
		fmt.Sprintf("(succeeded, NULL, 2026-01-05T11:00:00Z, 2, %d, [(events.visits, %d)], true)", version, input))
}

func trimmingForgetsOldRuns(h *harness) {
	limit := time.Now().Add(-48 * time.Hour).Truncate(time.Microsecond)
	old := limit.Add(-72 * time.Hour)
	for id, started := range map[string]time.Time{"old": old, "just before": limit.Add(-time.Microsecond), "at the limit": limit} {
		run := warehouse.Run{ID: id, Model: users.Name, Started: started}
		h.must(h.w.Log(h.ctx, run.Start()))
		h.must(h.w.Log(h.ctx, run.End(warehouse.Outcome{Finished: time.Now()})))
	}
	letter := warehouse.DeadLetter{Topic: "clicks", Cause: errors.New("unreadable"), Logged: old}
	h.must(h.w.Log(h.ctx, warehouse.LogEntry{Table: warehouse.DeadLettersTable, Rows: []table.Row{letter.Row()}}))
	h.must(h.w.Log(h.ctx, warehouse.LogEntry{Table: warehouse.LineageTable, Rows: []table.Row{
		{table.String("core.users"), table.Null, table.String("id"), table.Null, table.Null, table.Instant(old)},
	}}))

	c := h.next()
	c.Run = &warehouse.Run{ID: "meanwhile", Model: users.Name, Started: time.Now()}
	var group errgroup.Group
	for range 2 {
		group.Go(func() error { return h.w.TrimLog(h.ctx, limit) })
	}
	_, err := h.try(c)
	h.must(errors.Join(err, group.Wait()))

	h.reopen(func() {})
	h.wantRows("SELECT run_id FROM meta.starts", "(at the limit)")
	h.wantRows("SELECT run_id FROM meta.runs", "(at the limit)", "(meanwhile)")
	h.wantRows("SELECT topic FROM meta.dead_letters", "(clicks)")
	h.wantRows("SELECT model FROM meta.lineage", "(core.users)")
}

func lettersCanBeDropped(h *harness) {
	now, cause := time.Now().Truncate(time.Microsecond), errors.New("unreadable")
	letters := []warehouse.DeadLetter{
		{Topic: "it's", Offset: 1, Cause: cause, Logged: now},
		{Topic: "it's", Offset: 2, Cause: cause, Logged: now},
		{Topic: "other", Offset: 1, Cause: cause, Logged: now},
	}
	h.must(h.w.Log(h.ctx, warehouse.LogEntry{Table: warehouse.DeadLettersTable, Rows: sql.Each(letters, warehouse.DeadLetter.Row)}))
	h.must(h.w.DropLetters(h.ctx, letters[:1]))
	h.wantRows("SELECT topic, kafka_offset FROM meta.dead_letters", "(it's, 2)", "(other, 1)")
}
