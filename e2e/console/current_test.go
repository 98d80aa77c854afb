package console

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/chromedp/chromedp/kb"

	"example.com/sluice/internal/testenv"
)

func refreshInUse(a *analyst) {
	a.open("graph?node=table:core.shares")
	a.tabTo(".panel button", "Upstream")
	a.project.Run("pause", "core.shares")
	a.see(".panel .badge", "paused")
	a.see(".panel button:focus", "Upstream")
	a.project.Run("resume", "core.shares")

	a.open("runs?q=core.shares")
	a.see(".timeline .bar")
	a.tabTo(".timeline .bar", "")
	a.see(".timeline .readout", "core.shares")
	a.selectText(".newest th")
	a.project.Run("run", "core.shares", "--full")
	a.see(".newest tr", "a full run was asked for")
	a.until(`() => {
		const runs = [...document.querySelectorAll(".timeline .bar")].map((bar) => Number(bar.title.match(/(\d+) runs?/)[1]));
		const [drawn, listed] = [runs.reduce((a, b) => a + b), document.querySelectorAll(".newest tbody tr").length];
		return drawn === listed ? "" : "the timeline has " + drawn + " runs, and the list " + listed;
	}`)
	a.wantSelected("Ended (UTC)")

	a.click("#live", "Live")
	a.see("#live", "Paused")
	a.see("#notices", "Refreshing is paused", "The states shown are those of")
	a.click("#live", "Paused")
}

func plotRuns(a *analyst) {
	a.open("catalogue?table=core.shares")
	a.see(".plot", "Time taken", "latest")
	for n := 2; n <= 4; n++ {
		a.publishVisit(n)
		a.project.Run("run", "core.shares")
	}
	testenv.Eventually(a.T, func() error {
		var want int
		var mostRead string
		figures := a.project.Run("query", "--format", "csv",
			"SELECT COUNT(*) AS runs, MAX(rows_read) AS most FROM meta.runs WHERE model = 'core.shares'")
		if _, err := fmt.Sscanf(figures, "runs,most\n%d,%s", &want, &mostRead); err != nil {
			return err
		}
		got, err := evaluate[int](a.browser, `() => document.querySelectorAll("[data-key=rows_read] .columns span").length`)
		if top := a.text("[data-key=rows_read] .scale span"); err == nil && (got != want || top != mostRead) {
			err = fmt.Errorf("%d runs are plotted up to %s rows, want %d up to %s", got, top, want, mostRead)
		}
		return err
	})
	a.see(".plot", "Freshness", "median")
	a.count(`.plot:not(:has(i[style*="height: 100%"]))`, 0)
	a.count("[data-key=bytes_billed]", 0)
	a.open("catalogue?table=events.visits")
	a.see(".sample td")
	a.count(".plot", 0)
}

func editProject(a *analyst) {
	a.open("catalogue?table=core." + longName)
	a.see(".sample th", "one")
	a.project.Write("models/core/"+longName+".yaml", "query: SELECT 1 AS one, 'new' AS added")
	a.see("button.column", "added")
	a.see(".sample td", "new")
	a.see(".detail pre", "AS added")

	a.open("features?name=totals")
	a.see("main select", "totals")
	a.press("/7")
	a.project.Write("models/core/added.yaml", "merge_key: id\nexport: {key: id}\nquery: SELECT 1 AS id, 2 AS n")
	a.see("main select", "added")
	a.until(`() => {
		const got = [document.querySelector("main select").value, document.activeElement.value].join();
		return got === "totals,7" ? "" : "the form now has " + got;
	}`)
}

func freezeServer(a *analyst) {
	a.open("graph")
	a.see("#live", "Live")
	// Every request from here on gives up early, and the page notes each notice that it shows.
	a.until(`() => new Promise((resolve) => {
		const [notices, real] = [document.querySelector("#notices"), fetch];
		window.minute = 3000;
		window.shown = "";
		new MutationObserver(() => (shown += notices.textContent))
			.observe(notices, {childList: true, characterData: true, subtree: true});
		window.fetch = (...request) => {
			window.fetch = real;
			resolve("");
			return real(...request);
		};
	})`)
	a.must(syscall.Kill(a.up.PID(), syscall.SIGSTOP))
	a.see("#notices .problem", "Sluice does not answer.", "The states shown are those of")
	a.until(`() => shown.includes("or is very slow") ? "" : "no notice came before the deadline: " + shown`)
	a.see(".stale #live", "Not live")
	a.shoot("frozen")
	a.until(`() => (window.minute = 60000, "")`)
	a.must(syscall.Kill(a.up.PID(), syscall.SIGCONT))
	a.see("body:not(.stale) #live", "Live")
	a.count("#notices .problem", 0)
}

func restartServer(a *analyst) {
	a.front.pointAt("") // so that it does not reach whatever takes the port next
	a.up.Kill()
	a.open("catalogue?table=derived.user_clicks")
	a.see(".detail .problem", "does not answer")
	a.see("#notices .problem", "does not answer")

	// The server comes back with another token.
	const renewed = "renewed-0123456789"
	a.project.Write("sluice.yaml", strings.Replace(a.project.Read("sluice.yaml"), readToken, renewed, 1))
	a.up = a.project.Up("--only", "console")
	a.front.pointAt(a.up.URL())
	a.see("#token:focus")
	a.until(`() => document.body.innerText.includes("does not answer") ? "the old notice is over the form" : ""`)
	a.press(renewed + kb.Enter)
	a.see("button.column", "last_click")
	a.see(".lineage .node", "user_id")
	a.see(".sample td", "u1")
	a.count(".problem:not(#refusal)", 0)

	a.query("SELECT 'private' AS kept")
	a.see(".result td", "private")
	a.click("button", "Sign out")
	a.see("#token:focus")
	a.until(`() => sessionStorage.getItem("sluice-result") ? "a result outlives signing out" : ""`)
}
