package console

import (
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func (b *browser) wantQuery(text string) {
	b.Helper()
	b.until(`(want) => {
		const box = document.querySelector(".editor textarea")?.value;
		const address = new URLSearchParams(location.hash.split("?")[1]).get("q");
		return box === want && address === want ? "" : "the box has " + box + ", and the address " + address;
	}`, text)
}

func keepWork(a *analyst) {
	const ran, edit = "SELECT 9007199254740993 AS odd", " -- and more"
	a.query(ran)
	a.see(".result td", "9007199254740993")
	a.until(`() => (document.querySelector("textarea").focus(), "")`)
	a.press(kb.End)
	a.paste(edit)
	wantKept := func() {
		a.Helper()
		a.wantQuery(ran + edit)
		a.see(".result td", "9007199254740993")
		a.see(".result", "has been edited since", "Read at")
	}
	queries := a.calls("query")
	a.do(chromedp.Reload())
	wantKept()
	if a.calls("query") != queries {
		a.Error("a reload ran the query")
	}
	a.click("header nav a", "Catalogue")
	a.see("h1", "Catalogue")
	a.back()
	wantKept()
	a.click("header nav a", "Graph")
	a.see("h1", "Graph")
	a.click("header nav a", "SQL")
	wantKept()

	a.open(address("sql", "q", "SELECT 2"))
	a.see(".result", "The result appears here")

	// A page that saves its settings as the user leaves does not take the address back.
	a.until(`() => {
		location.hash = "#/graph";
		document.querySelector("textarea").dispatchEvent(new Event("input"));
		return "";
	}`)
	a.see("h1", "Graph")
}

func goToError(a *analyst) {
	a.query("SELECT n,\n  'é😀', amout\nFROM events.visits")
	a.see(".result .problem", "amout")
	a.count(".gutter div", 3)
	a.see(".gutter .faulty", "2")
	a.until(`(e = document.activeElement, got = e.value?.slice(e.selectionStart, e.selectionEnd)) =>
		got === "amout" ? "" : "the box has selected " + got`)
	a.inspect("sql-error")
}

func copyCells(a *analyst) {
	a.query(`SELECT REPEAT('x', 400) AS long, 'a\tb' AS tabbed, '=1' AS formula, -1 AS n`)
	a.see(".result td button", "Show all")
	a.selectText(".result table")
	a.until(`() => {
		const clipboardData = new DataTransfer();
		document.querySelector(".result th").dispatchEvent(new ClipboardEvent("copy", {clipboardData, bubbles: true}));
		const got = clipboardData.getData("text/plain");
		return got === "long\ttabbed\tformula\tn\n" + "x".repeat(400) + '\t"a\tb"\t\'=1\t-1' ? "" : "the copy is " + got;
	}`)
}
