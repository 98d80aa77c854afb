package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/sluice/internal/testenv"
)

// idle opens a node, waits until it is complete up to a time after all runs so far, and returns that time as shown.
func (a *analyst) idle(node string) (complete string) {
	a.Helper()
	a.open(address("graph", "focus", node, "node", node))
	after := time.Now().UTC().Add(time.Second).Format(time.DateTime)
	testenv.Eventually(a.T, func() error {
		if complete = a.fact("Complete to"); complete < after {
			return fmt.Errorf("%s is complete up to %s", node, complete)
		}
		return nil
	})
	return complete
}

func (a *analyst) wantCompleteTo(least string) {
	a.Helper()
	if got := a.fact("Complete to"); got < least {
		a.Errorf("completeness went back from %s to %s", least, got)
	}
}

func pauseIdleExport(a *analyst) {
	complete := a.idle("export:totals")
	a.project.Run("pause", "export:totals")
	a.publishVisit(5)
	testenv.Eventually(a.T, func() error {
		return a.project.Prints([]string{"query", "SELECT total FROM derived.totals WHERE n = 5"}, "20")
	})
	a.do(chromedp.Reload())
	a.see(".panel .badge", "paused")
	a.wantCompleteTo(complete)
	a.project.Run("resume", "export:totals")
}

func breakIdleModel(a *analyst) {
	complete := a.idle("table:core.shares")
	a.project.Write("models/core/shares.yaml", strings.Replace(sharesModel, "100, n", "100, n - 1", 1))
	a.see(".panel .badge", "failing")
	a.wantCompleteTo(complete)

	a.open("graph?node=export:totals")
	a.see(".panel", "waiting", "division by zero")
	for label, want := range map[string]string{
		"Owner":         "growth",
		"Cause":         "model core.shares",
		"Cause's owner": "finance",
		"Mend":          "models/core/shares.yaml, or the data that it reads",
		"Then":          "sluice run core.shares",
	} {
		if got := a.fact(label); got != want {
			a.Errorf("%s is %q, want %q", label, got, want)
		}
	}
	a.inspect("graph-cause")
	a.click(".panel a.cause", "")
	a.see(".panel h2", "core.shares")
	a.see(".panel .problem", "division by zero")
	a.click(".panel a", "shares.yaml")
	a.see(".plot i[data-tone=failed]")

	a.project.Write("models/core/shares.yaml", sharesModel)
	a.see(".detail .badge:is([data-state=fresh], [data-state=updating])")
}

func countLetters(a *analyst) {
	producer, err := kgo.NewClient(kgo.SeedBrokers(testenv.Kafka(a.T)...))
	a.must(err)
	defer producer.Close()
	publishTombstones := func(n int) {
		records := make([]*kgo.Record, n)
		for i := range records {
			records[i] = &kgo.Record{Topic: a.project.TopicPrefix + "pings", Key: []byte("gone")}
		}
		a.must(producer.ProduceSync(a.Context(), records...).FirstErr())
	}
	publishTombstones(120)
	execute(a.T, a.database, "INSERT INTO outbox (topic, payload) SELECT 'unknown', to_jsonb(n) FROM generate_series(1, 110) n")

	a.open("graph?node=topic:unloaded")
	a.see(".panel h2", "unloaded")
	a.count(`.panel a[href*=letters]`, 0)
	a.see(`.node[data-id="topic:pings"] .mark`, "120 dead letters")
	a.see(`.node[data-id^="outbox:"] .mark`, "110 dead letters")
	a.see("header nav a", "Dead letters", "230")
	a.click(`.node[data-id^="outbox:"]`, "")
	a.inspect("graph-letters")
	a.click(".panel a", "Dead letters")
	a.see("h2", "pings", "120 letters", "first 100")
	a.see("h2", "unknown", "110 letters", "first 100")

	a.selectText(`[data-key=pings] p code`)
	publishTombstones(1)
	a.see("h2", "pings", "121 letters")
	a.wantSelected("sluice dead-letters replay pings")
}
