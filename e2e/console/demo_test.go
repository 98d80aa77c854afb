package console

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

// startDemo returns the origin of the console that `sluice demo` names, once it has loaded its history.
func startDemo(t *testing.T) string {
	p := sluicetest.New(t, nil)
	log, err := os.Create(filepath.Join(p.Dir, "demo.log"))
	testenv.Must(t, err)
	defer log.Close()
	demo := p.Command("demo", "--listen", "127.0.0.1:0", "--keep", "shop")
	demo.Stderr = log
	testenv.Must(t, demo.Start())
	t.Cleanup(func() {
		_ = demo.Process.Kill() // it may have ended
		_ = demo.Wait()         // which says that it was killed
		if t.Failed() {
			t.Log(p.Read("demo.log"))
		}
	})
	printed := regexp.MustCompile(`(?s)console is at (http://127\.0\.0\.1:\d+)/console/\n.*sluice status`)
	var found []string
	testenv.Eventually(t, func() error {
		if found = printed.FindStringSubmatch(p.Read("demo.log")); found == nil {
			return fmt.Errorf("the demo has not printed %s", printed)
		}
		return nil
	})
	return found[1]
}

func TestDemo(t *testing.T) {
	t.Parallel()
	b := visit(t, startDemo(t)).enter()
	for _, walk := range []func(*browser){walkGraph, walkCatalogue, walkRuns, walkSQL, walkFeatures, walkTheRest, chooseScheme} {
		walk(b)
	}
	if b.calls("status") < 2 {
		t.Error("the console did not refresh the status, or its requests were not seen")
	}
}

// The walks use the keyboard alone.

func walkGraph(b *browser) {
	for _, id := range []string{"source:shop", "topic:chat", "table:shop.payments", "table:derived.user_spend", "export:user_spend"} {
		b.see(fmt.Sprintf(`.node[data-id=%q]:is([data-state=fresh], [data-state=updating])`, id), "lag ")
	}
	b.until(`() => {
		const boxes = [...document.querySelectorAll(".node")].map((e) => e.getBoundingClientRect());
		const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
		return boxes.some((a) => boxes.some((b) => overlap(a, b))) ? "nodes overlap" : "";
	}`)
	b.see(".chip", "all healthy")
	b.see(`.node[data-id="table:derived.daily_active_users"]`, "on schedule")
	b.inspect("graph")
	b.click("summary", "Legend")
	b.see(".key .card", "updating", "healthy", "on schedule")
	b.inspect("graph-legend")
	b.click("summary", "Legend")

	b.tabTo("#skip", "Skip")
	b.press(kb.Enter + "/billing" + kb.Enter)
	b.see(".node:focus", "core.payments")
	b.press(kb.Enter)
	b.see(".panel", "Payments that went through", "billing", "Complete to")
	b.tabTo(".panel button", "Upstream")
	b.press(kb.Enter)
	b.see(".summary", "3 of", "upstream of core.payments")
	b.tabTo(".panel button", "Both")
	b.press(kb.Enter)
	b.count(".node", 7)
	b.inspect("graph-focus")
	b.press(kb.Escape)
	b.see(".node:focus", "core.payments")
	b.count(".panel:not([hidden])", 0)
	b.press(kb.ArrowLeft + kb.ArrowLeft)
	b.see(`.node:focus[data-id="source:shop"]`)
	b.press(kb.ArrowRight + kb.ArrowRight + kb.ArrowRight + kb.ArrowUp + kb.ArrowDown + kb.ArrowRight)
	b.see(`.node:focus[data-id^="export:"]`)
}

func walkCatalogue(b *browser) {
	b.press("2")
	b.see(".index", "meta.runs", "shop.users_history")
	b.press("/total_spent" + kb.ArrowDown + kb.Enter)
	b.count(".index a", 1)
	b.see(".detail", "What each user has spent in all", "NUMERIC", "SUM(p.amount)", "incrementally")
	b.see(".lineage", "shop.payments", "core.payments", "derived.user_spend")
	b.count(".sample tbody tr", 20)
	b.see(".plot", "Freshness")
	b.inspect("catalogue")
	b.tabTo("button.column", "locale")
	b.press(kb.Enter)
	b.count(".lineage .node", 2)
	b.tabTo(".lineage .node", "")
	b.press(kb.ArrowLeft + kb.Enter)
	b.see(".detail .name", "shop.users")
	b.see(".detail tr", "email", "personal")
	b.count(".sample tbody tr", 20)
	b.until(`() => document.querySelector(".sample").textContent.includes("@example.com") ? "the sample has personal data" : ""`)
}

func walkRuns(b *browser) {
	b.press("3")
	b.count(".timeline .lane", 11)
	b.count(".windows .lane", 2)
	b.see(".newest tr", "succeeded")
	b.tabTo(`.windows [aria-label="derived.daily_active_users"] .bar`, "")
	b.press(kb.Home)
	b.see(".windows .bar:first-child:focus")
	b.see(".windows .readout", "derived.daily_active_users", "rows added")
	b.inspect("runs")
	b.press("/user_spend")
	b.count(".timeline .lane", 1)
	b.tabTo("[type=checkbox]", "")
	b.press(" ")
	b.see(".newest", "No failed runs")
	b.tabTo(".timeline .bar", "")
}

func walkSQL(b *browser) {
	run := func(query string) {
		b.pressWithCtrl("a")
		b.paste(query)
		b.pressWithCtrl(kb.Enter)
	}
	b.press("4")
	b.see("h1", "SQL")
	b.press("/")
	run("DELETE FROM shop.users WHERE TRUE")
	b.see(".result .problem", "query:")
	run("SELECT * FROM events.chat")
	b.see(".result .note", "first 1,000 rows")
	b.count(".result tbody tr", 1000)
	run("SELECT * FROM shop.users WHERE id = 'u1'")
	b.see(".result tbody", "u1@example.com")
	b.inspect("sql")
	b.tabTo(".result .scroll", "")
}

func walkFeatures(b *browser) {
	b.press("5")
	b.see("main select", "user_spend")
	b.tabTo("main select", "")
	b.press(kb.ArrowDown + kb.Tab + "u1" + kb.Enter + "nobody")
	b.tabTo("main button", "Look up")
	b.press(kb.Enter)
	b.see(".result", "last_sent_at", "user_activity has no row for", "nobody")
	b.see(".result td", "u1")
	b.inspect("features")
}

func walkTheRest(b *browser) {
	b.press("6")
	b.see("main", "No dead letters wait")
	b.inspect("letters-none")
	b.press("7")
	b.see(".tile", "Shards served", "8 of 8")
	b.until(`() => document.querySelector("tbody td")?.textContent === "1" ? "" : "the mention storm's channel is not the hottest"`)
	b.inspect("channels")
	b.selectText(".tile span")
	b.until(`(before) => document.querySelector(".tile").textContent === before ? "the requests stand still" : ""`, b.text(".tile"))
	b.wantSelected("Requests")
	b.tabTo("header nav a", "Migration", chromedp.ModifierShift)
	b.press(kb.Enter)
	b.see("main", "The messages are not moving", "No copy has begun here")
	b.inspect("migration-none")
}

// chooseScheme overrides the system's light scheme, which must last across a reload.
func chooseScheme(b *browser) {
	b.tabTo("#theme", "", chromedp.ModifierShift)
	b.press(kb.End)
	b.looksRight("the chosen scheme", "dark")
	b.do(chromedp.Reload())
	b.see("h1", "Migration")
	b.looksRight("the chosen scheme after a reload", "dark")
}
