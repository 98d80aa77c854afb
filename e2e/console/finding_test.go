package console

import (
	"fmt"
	"strings"
	"sync"

	"github.com/chromedp/chromedp/kb"
)

func lookUpFeatures(a *analyst) {
	asked := a.calls("features")
	a.open(address("features", "name", "NO_SUCH", "keys", "1"))
	a.see("main .problem", "no such export", "NO_SUCH")
	if a.calls("features") != asked {
		a.Error("another export was looked up")
	}

	a.open(address("features", "name", "user_clicks", "keys", "u1"))
	a.see(".result td", "u1")
	released := make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	defer release()
	a.front.inject("features", holdUntil(released))
	a.press("/")
	a.pressWithCtrl("a")
	a.paste("u2")
	a.pressWithCtrl(kb.Enter)
	a.see(".result .loading")
	a.count(".result td", 0)
	release()
	a.see(".result td", "u2")

	var missing []string
	for i := range 200 {
		missing = append(missing, fmt.Sprint("nobody", i))
	}
	a.open(address("features", "name", "user_clicks", "keys", strings.Join(missing, "\n")))
	a.see(".result summary", "nobody0", "and 199 more")
	a.count(".result .note", 1)
	a.click(".result summary", "")
	a.see(".result li", "nobody199")
}

func search(a *analyst) {
	a.open("catalogue?q=postcode")
	a.see(".index a", "events.visits", "places.postcode")
	a.click(".index a", "events.visits")
	a.see("button.column[aria-pressed=true]", "places")
	a.open("graph?q=postcode")
	a.see(".node", "events.visits")

	a.open(address("runs", "q", "CLICKS derived"))
	a.count(".timeline .lane", 1)
	a.see(".timeline .label", "derived.user_clicks")
	a.see(".newest td a", "derived.user_clicks")
	a.count(`.newest td a:not([href$="user_clicks"])`, 0)
}

func showLongNames(a *analyst) {
	for page, selector := range map[string]string{
		"graph?q=revenue":     ".node strong",
		"catalogue?q=revenue": ".index strong",
		"runs?q=revenue":      ".lanes .label",
	} {
		a.open(page)
		a.see(selector, longName)
		a.see(selector, otherLongName)
		a.until(`(selector) => [...document.querySelectorAll(selector)].filter((name) => {
			const range = new Range();
			range.selectNodeContents(name);
			const text = range.getBoundingClientRect();
			const box = name.closest("button, a").getBoundingClientRect();
			return text.right > box.right + 1 || text.bottom > box.bottom + 1 || text.top < box.top - 1;
		}).map((name) => name.textContent + " is cut").join()`, selector)
	}
}
