package console

import (
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/jackc/pgx/v5"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

const (
	readToken    = "reader-0123456789"
	publishToken = "publisher-0123456789"

	// These differ only in the middle.
	longName      = "revenue_by_customer_segment_and_north_region_with_refunds_and_taxes"
	otherLongName = "revenue_by_customer_segment_and_south_region_with_refunds_and_taxes"

	sharesModel = "owner: finance\nquery: SELECT n, DIV(100, n) AS share FROM events.visits"
)

// quickTimers runs the page's timers four times as fast, so that the test waits less for refreshes. A request keeps its
// whole minute, however busy the machine is, unless a scene shortens that.
const quickTimers = `{
	const real = setTimeout;
	window.minute = 60000;
	window.setTimeout = (task, ms = 0) => real(task, ms < 60000 ? ms / 4 : window.minute);
}`

// analyst is one browser on one server, which all the scenes of TestAnalyst share.
type analyst struct {
	*browser
	project  *sluicetest.Project
	up       *sluicetest.Process
	front    *front
	database string
}

func newAnalyst(t *testing.T) *analyst {
	a := &analyst{project: starter(t), database: testenv.Postgres(t)}
	execute(t, a.database, "CREATE TABLE outbox (id bigserial PRIMARY KEY, topic text, payload jsonb)")
	p := a.project
	p.UseKafka()
	p.Configure("security: {tokens: {read: [%s], publish: [%s]}}", readToken, publishToken)
	p.Configure("sources: {shop: {url: %q, outbox: {table: outbox}}}", a.database)
	p.Write("schemas/visit.avsc", `{"type": "record", "name": "Visit", "fields": [{"name": "n", "type": "long"},
		{"name": "places", "default": [], "type": {"type": "array", "items":
			{"type": "record", "name": "Place", "fields": [{"name": "postcode", "type": "string"}]}}}]}`)
	p.Write("topics/visits.yaml", "schema: visit.avsc\npartitions: 1")
	p.Write("topics/pings.yaml", "schema: visit.avsc\npartitions: 1")
	p.Write("topics/unloaded.yaml", "schema: visit.avsc\npartitions: 1\nload: none")
	p.Write("models/core/shares.yaml", sharesModel)
	p.Write("models/derived/totals.yaml", "owner: growth\nmerge_key: n\nexport: {key: n}\n"+
		"query: SELECT n, SUM(share) AS total FROM core.shares GROUP BY n")
	for _, name := range []string{longName, otherLongName} {
		p.Write("models/core/"+name+".yaml", "query: SELECT 1 AS one")
	}
	a.up = p.Up()
	p.Run("publish", "clicks", "clicks.csv")
	a.publishVisit(1)
	a.front = newFront(t, a.up.URL())
	a.browser = visit(t, a.front.URL)
	a.allowFailedRequests()

	_, err := chromedp.Call(a.tab, page.AddScriptToEvaluateOnNewDocument,
		page.AddScriptToEvaluateOnNewDocumentParams{Source: quickTimers})
	a.must(err)
	a.enter()
	a.see("#token:focus")
	a.press(readToken + kb.Enter)
	a.see(".chip", "all healthy")
	return a
}

func TestAnalyst(t *testing.T) {
	t.Parallel()
	a := newAnalyst(t)
	for _, scene := range []struct {
		name string
		play func(*analyst)
	}{
		{"a query and its result are kept", keepWork},
		{"the editor goes to an error", goToError},
		{"a copy has whole values", copyCells},
		{"downloads are whole and exact", downloadResults},
		{"a failed download saves nothing", failDownloads},
		{"features are those asked for", lookUpFeatures},
		{"searches agree", search},
		{"long names show in full", showLongNames},
		{"a page in use stays current", refreshInUse},
		{"a model's runs are plotted", plotRuns},
		{"an idle export keeps its completeness", pauseIdleExport},
		{"trouble leads to its cause", breakIdleModel},
		{"dead letters show everywhere", countLetters},
		{"open pages follow the project", editProject},
		{"a frozen server is not live", freezeServer},
		{"pages recover from an outage", restartServer},
	} {
		passed := t.Run(scene.name, func(t *testing.T) {
			a.T = t
			scene.play(a)
		})
		if a.T = t; !passed {
			return // later scenes build on it
		}
	}
}

func execute(t *testing.T, database, statement string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), database)
	testenv.Must(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), statement)
	testenv.Must(t, err)
}

func (a *analyst) publishVisit(n int) {
	a.project.Write("visit.jsonl", fmt.Sprintf(`{"n": %d}`, n))
	a.project.Run("publish", "visits", "visit.jsonl")
}
