package console

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"example.com/sluice/internal/sluicetest"
)

// TestAThousandModels has ten tiers of 100. A model reads the one of its number in the tier before, and in every
// third tier its neighbour too.
func TestAThousandModels(t *testing.T) {
	t.Parallel()
	p := sluicetest.New(t, nil)
	p.Write("schemas/tick.avsc", `{"type": "record", "name": "Tick", "fields": [{"name": "id", "type": "long"}]}`)
	p.Write("topics/ticks.yaml", "schema: tick.avsc")
	for i := range 1000 {
		tier, n := i/100, i%100
		query := fmt.Sprintf("SELECT id FROM tier%d.m%02d", tier-1, n)
		if tier == 0 {
			query = "SELECT id FROM events.ticks"
		} else if tier%3 == 0 {
			query += fmt.Sprintf(" JOIN tier%d.m%02d USING (id)", tier-1, (n+1)%100)
		}
		p.Write(fmt.Sprintf("models/tier%d/m%02d.yaml", tier, n), "query: "+query)
	}
	b := visit(t, p.Up("--only", "console").URL()).enter()

	b.see(".summary", "1,002 nodes")
	b.count(".node", 12)
	b.see("#notices", "runs only console")
	b.inspect("large-groups")
	b.click(".node", "tier4")
	b.count(".node", 100)
	b.shoot("large-dataset")
	b.back()
	b.count(".node", 12)
	b.click(".node", "tier4")
	b.click("button", "Clear filters")
	b.click("button", "Show every node")
	b.count(".node", 1002)
	b.shoot("large-all")

	b.press("/tier5.m42" + kb.Enter + kb.Enter)
	b.see(".panel h2", "tier5.m42")
	b.click(".panel button", "Upstream")
	b.count(".node", 3+2*3+2)
	b.click(".panel button", "Downstream")
	b.count(".node", 1+2*3+3)
	b.click(".panel button", "Both")
	b.inspect("large-focus")

	b.click("button", "Clear filters")
	p.Run("pause", "tier7.m07")
	b.click(".chip", "paused 1")
	b.count(".node", 1)
	b.see(".node[data-state=paused]", "tier7.m07")

	b.open("catalogue")
	b.see(".index", "more; search to find them")
	b.press("/tier9.m99" + kb.Enter + kb.Enter)
	b.see(".lineage", "events.ticks", "tier0.m99", "tier9.m99")
	b.see(".sample", "not in the warehouse yet")
}
