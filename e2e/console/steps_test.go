package console

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"example.com/sluice/internal/testenv"
)

// evaluate calls a JavaScript function with arguments.
func evaluate[T any](b *browser, function string, args ...any) (result T, err error) {
	list, err := json.Marshal(append([]any{}, args...))
	if err != nil {
		return result, err
	}
	return chromedp.Run(b.tab, chromedp.Evaluate[T](fmt.Sprintf("(%s)(...%s)", function, list), chromedp.EvalAwaitPromise))
}

// until waits for a JavaScript function to return no complaint.
func (b *browser) until(function string, args ...any) {
	b.Helper()
	testenv.Eventually(b.T, func() error {
		complaint, err := evaluate[string](b, function, args...)
		if err == nil && complaint != "" {
			err = errors.New(complaint)
		}
		return err
	})
}

// enter loads the console by way of the server's root.
func (b *browser) enter() *browser {
	b.Helper()
	b.do(chromedp.Navigate(b.origin + "/"))
	b.see("header nav [aria-current]", "Graph")
	return b
}

// open goes to a page, such as "runs?q=core", and waits until it has replaced the one before.
func (b *browser) open(address string) {
	b.Helper()
	b.until(`(hash) => new Promise((resolve) => {
		history.replaceState(null, "", "#/leaving");
		addEventListener("hashchange", () => resolve(""), {once: true});
		location.hash = hash;
	})`, "#/"+address)
}

// see waits for a visible element that has all the texts.
func (b *browser) see(selector string, texts ...string) {
	b.Helper()
	b.until(`(selector, texts) => [...document.querySelectorAll(selector)].some((e) => e.checkVisibility() && (texts ?? []).every((t) => e.textContent.includes(t)))
		? "" : "no " + selector + " has " + texts + " in:\n" + document.body.innerText.slice(0, 3000)`, selector, texts)
}

// count waits until a selector has so many elements.
func (b *browser) count(selector string, want int) {
	b.Helper()
	b.until(`(selector, want, n = document.querySelectorAll(selector).length) => n === want ? "" : n + " of " + selector + ", want " + want`, selector, want)
}

// click clicks the first element that has the text.
func (b *browser) click(selector, text string) {
	b.Helper()
	b.until(`(selector, text, e = [...document.querySelectorAll(selector)].find((e) => e.checkVisibility() && e.textContent.includes(text))) =>
		e ? (e.click(), "") : "no " + selector + " has " + text`, selector, text)
}

// press sends each key's character with its going down, as a keyboard does. chromedp.KeyEvent sends it apart,
// so that it is typed even if the page has taken the key.
func (b *browser) press(keys string) {
	b.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := events[0], events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []*input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(b.tab, input.DispatchKeyEvent, *event)
			b.must(err)
		}
	}
}

func (b *browser) pressWithCtrl(key string) {
	b.Helper()
	b.do(chromedp.KeyEvent(key, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
}

func (b *browser) paste(text string) {
	b.Helper()
	_, err := chromedp.Call(b.tab, input.InsertText, input.InsertTextParams{Text: text})
	b.must(err)
}

// tabTo presses Tab until the focus is on a match that has the text, and requires that it shows.
func (b *browser) tabTo(selector, text string, modifiers ...chromedp.Modifier) {
	b.Helper()
	for range 60 {
		b.do(chromedp.KeyEvent(kb.Tab, chromedp.KeyModifiers(modifiers...)))
		found, err := evaluate[bool](b, `(selector, text, e = document.activeElement) =>
			e.matches(selector) && e.textContent.includes(text) && getComputedStyle(e).outlineStyle !== "none"`, selector, text)
		if b.must(err); found {
			return
		}
	}
	b.Fatalf("Tab does not reach %s with %q", selector, text)
}

// query runs a query in the SQL box.
func (b *browser) query(text string) {
	b.Helper()
	b.open(address("sql", "q", text))
	b.click("main button", "Run")
}

// address spells a page with pairs of a setting and its value.
func address(page string, pairs ...string) string {
	values := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		values.Set(pairs[i], pairs[i+1])
	}
	return page + "?" + values.Encode()
}

// text returns the text of the first match, once there is one.
func (b *browser) text(selector string) string {
	b.Helper()
	b.see(selector)
	text, err := evaluate[string](b, `(selector) => document.querySelector(selector).textContent`, selector)
	b.must(err)
	return text
}

// selectText selects what the first match holds, as a drag of the mouse does.
func (b *browser) selectText(selector string) {
	b.Helper()
	b.until(`(selector, e = document.querySelector(selector)) =>
		e ? (getSelection().selectAllChildren(e), "") : "no " + selector`, selector)
}

func (b *browser) wantSelected(text string) {
	b.Helper()
	b.until(`(want, got = String(getSelection())) => got === want ? "" : "the selection is " + got`, text)
}

func (b *browser) back() {
	b.Helper()
	b.until(`() => new Promise((resolve) => {
		addEventListener("hashchange", () => resolve(""), {once: true});
		history.back();
	})`)
}

// fact returns a value in a node's panel.
func (b *browser) fact(label string) (value string) {
	b.Helper()
	b.see(".panel dt", label)
	value, err := evaluate[string](b, `(label) =>
		[...document.querySelectorAll(".panel dt")].find((e) => e.textContent === label).nextSibling.textContent`, label)
	b.must(err)
	return value
}
