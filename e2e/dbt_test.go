package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	bq "cloud.google.com/go/bigquery"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/option"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

// dbtProject returns a copy of the project in testdata, and the arguments that import it.
func dbtProject(t *testing.T, dataset string) (from *sluicetest.Project, args []string) {
	from = sluicetest.New(t, os.DirFS("testdata/dbt"))
	return from, []string{"import", "dbt", from.Dir, "--dbt", sluicetest.Peer(t, "bigquery", "dbt"), "--dataset", dataset}
}

func wantLines(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("no line matches %s in\n%s", pattern, text)
		}
	}
}

func TestAnImportedProjectEqualsDbts(t *testing.T) {
	t.Parallel()
	emulator := testenv.PrivateBigQuery(t)
	endpoint := strings.TrimSuffix(emulator.Endpoint, "/bigquery/v2/")
	from, args := dbtProject(t, "library")
	p := sluicetest.New(t, nil)
	report := p.Run(args...)
	wantLines(t, report, `^library.fees +incremental +incrementally$`, `^library_staging.open_loans +ephemeral +with its readers$`,
		`model genres: a macro has written its SQL`, `^carried over 6 models, 2 seeds, 6 checks and 1 unit test`)
	if strings.Contains(report, "Not carried over") {
		t.Error(report)
	}
	p.Run("up", "--until-idle")
	wantLines(t, p.Run("test")+p.Run("status", "--check")+p.Run("tables", "library.shelved")+p.Run("lineage", "library.fees.reader"),
		`^ok +library.fees: adds_fees`, `library.shelved: accepted_values\(genre\) +warning`, `^id +INT64 +The book's number$`, `^library.fees.reader \(pii\)`)

	from.Write("profiles.yml", fmt.Sprintf(
		"library: {target: prod, outputs: {prod: {type: bigquery, method: oauth-secrets, token: none, api_endpoint: %q, project: %s, dataset: library}}}",
		endpoint, emulator.Project))
	for _, step := range []string{"seed", "run"} {
		dbt := exec.Command(sluicetest.Peer(t, "bigquery", "dbt"), step, "--profiles-dir", ".")
		dbt.Dir, dbt.Env = from.Dir, append(os.Environ(), "DO_NOT_TRACK=1")
		testenv.Output(t, dbt)
	}
	theirs := testenv.Value(bq.NewClient(t.Context(), emulator.Project, option.WithEndpoint(emulator.Endpoint), option.WithoutAuthentication()))
	ours := googleClient(t, p.Start().URL(), "")
	read := func(client *bq.Client, name string) []string {
		rows := testenv.Value(testenv.Value(client.Query("SELECT * FROM " + name).Run(t.Context())).Read(t.Context()))
		spelt := slices.Sorted(slices.Values(spellRows(t, rows, 0)))
		for _, field := range rows.Schema {
			spelt = append(spelt, field.Name+" "+string(field.Type))
		}
		return spelt
	}
	for _, name := range []string{"library_staging.stg_books", "library_staging.stg_loans", "library.shelved", "library.genres", "library.fees"} {
		want := read(theirs, name)
		if diff := cmp.Diff(want, read(ours, name)); diff != "" || !strings.HasPrefix(want[0], "[") {
			t.Errorf("%s is empty or differs:\n%s", name, diff)
		}
	}
}

func TestAnImportSaysWhatItLeavesOutAndKeepsEdits(t *testing.T) {
	t.Parallel()
	from, args := dbtProject(t, "library")
	p := sluicetest.New(t, nil)
	p.Run(args...)
	edited := p.Read("models/library/fees.sql") + "-- mine\n"
	p.Write("models/library/fees.sql", edited)

	must(t, os.Remove(filepath.Join(from.Dir, "models/marts/genres.sql")))
	from.Write("models/more.yml", `version: 2
sources:
  - name: gate
    tables:
      - name: visits
        config: {loaded_at_field: seen, freshness: {warn_after: {count: 2, period: hour}}}
        columns: [{name: seen, data_type: timestamp}, {name: doors, data_type: "array<struct<n int64>>"}]
      - name: unknown`)
	from.Write("models/marts/visits.sql", "{{ config(post_hook='SELECT 1') }} SELECT {{ fill(source('gate', 'visits'), ['seen', 'doors']) }}, "+
		"CURRENT_DATE() AS today FROM {{ source('gate', 'visits') }}")
	from.Write("models/marts/guessed.sql", "SELECT {{ fill(source('gate', 'unknown'), ['a']) }}")
	from.Write("models/marts/pivoted.sql", "SELECT {{ values_of(source('gate', 'visits'), 'seen') | length }} AS n")
	from.Write("models/marts/wrong.sql", "SELECT nope FROM {{ ref('fees') }}")
	from.Write("models/marts/after_wrong.sql", "SELECT * FROM {{ ref('wrong') }}")
	wantLines(t, p.Run(args...),
		`^  source gate.unknown: its columns are not known`, `^  model guessed: it needs source gate.unknown`,
		`^  model pivoted: .*a macro reads the rows of gate.visits`, `^  model wrong: column "nope" not found`, `^  model after_wrong: it needs model wrong`,
		`^  the hooks of model visits`, `^  model visits: it runs every hour`, `^Kept .*\n  models/library/fees.sql$`, `^Removed:\n  models/library/genres.sql$`)
	if p.Read("models/library/fees.sql") != edited {
		t.Error("an edit is lost")
	}
	wantLines(t, p.Read("models/library/visits.sql")+p.Read("topics/gate_visits.yaml"), `^  seen,$`, `FROM events.gate_visits$`, `newest_row: \{column: seen, max_age: 2h\}`)
	p.Run("check")
}
