package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	bq "cloud.google.com/go/bigquery"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

func TestViewsSeedsAndWarningsOnBigQuery(t *testing.T) {
	t.Parallel()
	p := sluicetest.New(t, nil)
	proxy := p.UseBigQuery()
	p.Write("seeds/rates.csv", "code,rate\nEUR,2\nGBP,\n")
	p.Write("functions/util/twice.sql", "CREATE FUNCTION util.twice(x INT64) AS (2 * x)")
	p.Write("models/core/known.sql", "/* strategy: view */ SELECT code, util.twice(rate) AS rate FROM seeds.rates WHERE rate IS NOT NULL")
	p.Write("models/core/total.sql", "/* checks: [{accepted_values: {column: total, values: [1]}, severity: warn}] */ SELECT SUM(rate) AS total FROM core.known")
	analyst := func() string {
		rows := testenv.Value(proxy.Client.Query("SELECT * FROM " + proxy.DatasetPrefix + "core.known").Read(t.Context()))
		return fmt.Sprint(spellRows(t, rows, 0))
	}
	p.Run("up", "--until-idle")
	wantLines(t, p.Run("status")+analyst(), `accepted_values\(total\) +warning .*\{"total":4\}`, `^\[\[EUR 4\]\]$`)

	p.Write("models/core/known.sql", "/* strategy: view */ SELECT code, util.twice(rate + 1) AS rate FROM seeds.rates WHERE rate IS NOT NULL")
	p.Run("up", "--until-idle")
	wantLines(t, p.Run("query", "SELECT t.total FROM core.total t")+analyst(), `^6$`, `^\[\[EUR 6\]\]$`)

	must(t, os.Remove(filepath.Join(p.Dir, "models/core/total.sql")))
	p.Write("models/core/known.sql", "SELECT code, 0 AS rate FROM seeds.rates WHERE rate = 2")
	p.Run("up", "--until-idle")
	found := testenv.Value(proxy.Client.Dataset(proxy.DatasetPrefix + "core").Table("known").Metadata(t.Context()))
	if got := analyst(); found.Type != bq.RegularTable || got != "[[EUR 0]]" {
		t.Errorf("in the view's place is a %s with %s", found.Type, got)
	}
}
