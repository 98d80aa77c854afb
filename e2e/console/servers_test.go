package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

func starter(t *testing.T) *sluicetest.Project {
	p := sluicetest.New(t, nil)
	for _, path := range []string{"topics/clicks.yaml", "schemas/click.avsc", "models/derived/user_clicks.yaml", "clicks.csv"} {
		p.Write(path, testenv.ReadFile(t, "../../examples/starter/"+path))
	}
	return p
}

func TestSignIn(t *testing.T) {
	t.Parallel()
	const reader, publisher = "reader-0123456789", "publisher-0123456789"
	p := starter(t)
	p.Configure("security: {tokens: {read: [%s], publish: [%s]}}", reader, publisher)
	p.Run("publish", "clicks", "clicks.csv")
	b := visit(t, p.Up().URL())
	b.allowFailedRequests()
	b.enter()

	b.see("#token:focus")
	b.count("#refusal:not([hidden])", 0)
	b.press("wrong-0123456789" + kb.Enter)
	b.see("#refusal", "refused")
	b.press(publisher + kb.Enter)
	b.see("#refusal", "scope")
	b.count(".node", 0)
	b.until(`() => sessionStorage.length ? "a refused token is kept" : ""`)
	b.press(reader + kb.Enter)
	b.see(".node[data-state=fresh][data-id='export:user_clicks']")

	// The read scope is enough for every page, and lasts across a reload.
	b.do(chromedp.Reload())
	for page, want := range map[string]string{
		"catalogue?table=derived.user_clicks": ".sample td", "catalogue?table=events.clicks&column=user_id": ".lineage .node", "runs": ".bar",
		"features?keys=u1": ".result td", "letters": ".card .empty", "migration": ".card .empty",
	} {
		b.open(page)
		b.see(want)
	}
	b.until(`(token) => (JSON.stringify(localStorage) + document.cookie + location.href).includes(token) ? "the token outlives the tab" : ""`, reader)
	b.click("button", "Sign out")
	b.see("#token:focus")
	b.until(`() => sessionStorage.length ? "the token is kept" : ""`)
	b.shoot("sign-in")
}

func TestMigration(t *testing.T) {
	t.Parallel()
	p := sluicetest.New(t, nil)
	p.UseCassandra()
	p.Configure("messages: {partitions: 2, next_store: {hosts: [%q], keyspace: %s}}", testenv.Cassandra(t)[0], testenv.Keyspace(t))
	var history strings.Builder
	for i := range 600 {
		fmt.Fprintf(&history, `{"channel_id": %d, "message_id": %d, "author_id": 1, "content": "old"}`+"\n", i+1, 4194304000+i)
	}
	p.Write("history.jsonl", history.String())
	p.Run("publish", "messages", "history.jsonl")
	p.Run("up", "--until-idle", "--only", "messages")
	b := visit(t, p.Up().URL()).enter()

	b.open("migration")
	b.see(".steps [aria-current]", "only the old store")
	b.see("main", "Ready for sluice migrate phase dual-write", "No copy has begun here")
	p.Run("migrate", "phase", "dual-write")
	watchCopy(b, p)
	p.Run("migrate", "copy")
	p.Run("migrate", "phase", "shadow-reads")
	b.see(".steps [aria-current]", "shadow-reads")
	b.see("main .note", "verif")
	b.see("tbody tr", "copy", ".messages", "100%600", "equal")
	b.inspect("migration")

	p.Write("sluice-migrate.db", strings.Repeat("not a database\n", 100))
	b.see("main .problem", "checkpoint file")
	b.see(".steps [aria-current]", "shadow-reads")
}

// watchCopy follows a copy that is too slow to end within the test, and then kills it.
func watchCopy(b *browser, p *sluicetest.Project) {
	copying := p.Command("migrate", "copy", "--rate", "2", "--workers", "1")
	b.must(copying.Start())
	defer func() {
		_ = copying.Process.Kill() // it may have failed, which the page then shows
		_ = copying.Wait()         // which says that it was killed
	}()
	const row = "tbody tr:has([data-state=unfinished])"
	const moreRows = `(selector, before, rows = document.querySelector(selector)?.textContent) =>
		Number(rows) > Number(before) ? "" : "the copy stands at " + rows`
	b.see(".steps [aria-current]", "dual-write")
	b.see(row, "copy", ".messages")
	b.see("main p", "Some work below is unfinished")
	b.selectText(".steps [aria-current] strong")
	b.until(moreRows, row+" td.right", b.text(row+" td.right"))
	b.wantSelected("dual-write")
	b.until(`(selector, { value } = document.querySelector(selector)) =>
		value > 0 && value < 1 ? "" : "the progress is " + value`, row+" progress")
	b.until(`() => (getSelection().empty(), "")`)
	b.inspect("migration-copying")
}

func TestBigQueryIsNotSampledUnasked(t *testing.T) {
	t.Parallel()
	p := starter(t)
	p.UseBigQuery()
	p.Run("publish", "clicks", "clicks.csv")
	p.Run("up", "--until-idle", "--only", "load,derive")
	b := visit(t, p.Up("--only", "console").URL()).enter()

	b.open("catalogue?table=derived.user_clicks")
	b.see(".sample", "bills for reading")
	if n := b.calls("query"); n > 0 {
		t.Errorf("%d queries ran unasked", n)
	}
	b.click(".sample button", "Read a sample")
	b.see(".sample td", "u1")
	b.see(".plot", "Time taken")
	b.see(".plot", "Freshness")
	b.see("#live", "Every minute")
	b.open("runs")
	b.see(".timeline .bar[data-tone=done]")
	b.see(".newest tr", "derived.user_clicks", "succeeded")
}
