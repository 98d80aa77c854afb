package e2e

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"testing"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

// onPostgres copies a project, and loads its sources.sql into one database that all the variables name.
func onPostgres(t *testing.T, dir string, variables ...string) (*sluicetest.Project, database) {
	db := newDatabase(t)
	statements, err := os.ReadFile(dir + "/sources.sql")
	must(t, err)
	db.exec(string(statements))
	p := sluicetest.New(t, os.DirFS(dir))
	for _, name := range variables {
		p.Setenv(name, db.url)
	}
	return p, db
}

func billing(t *testing.T) (*sluicetest.Project, database) {
	return onPostgres(t, "testdata/billing", "LOGIN_URL", "PREFS_URL", "TILL_URL")
}

var (
	totals   = []string{"features", "get", "derived.totals", "m1", "m2", "m3", "m4"}
	lastHour = query("SELECT member_id, total FROM derived.last_hour ORDER BY 1")
)

func TestChangesReachTheFeatures(t *testing.T) {
	for name, configure := range map[string]func(*sluicetest.Project){
		"embedded":            func(*sluicetest.Project) {},
		"Kafka and Cassandra": func(p *sluicetest.Project) { p.UseKafka(); p.UseCassandra() },
	} {
		t.Run(name, func(t *testing.T) {
			p, db := billing(t)
			configure(p)
			p.Run("up", "--until-idle")
			must(t, p.Prints(totals, "m1,fi,16.5,3", "m2,,3,1"))
			must(t, p.Prints(lastHour, "m1,1.75", "m2,3"))

			up := p.Up()
			reaches := func(change string, features, hours []string) {
				t.Helper()
				db.exec(change)
				testenv.Eventually(t, func() error { return errors.Join(p.Prints(totals, features...), p.Prints(lastHour, hours...)) })
			}
			reaches("UPDATE orders SET state = 'refunded' WHERE id = 3", []string{"m1,fi,14.75,2", "m2,,3,1"}, []string{"m1,14.75", "m2,3"})
			reaches("INSERT INTO members VALUES ('m4', true); INSERT INTO settings VALUES ('m2', 'sv')", []string{"m1,fi,14.75,2", "m2,sv,3,1"}, []string{"m1,14.75", "m2,3"})
			testenv.Eventually(t, func() error { return p.Prints(query("SELECT id FROM core.members WHERE id = 'm4'"), "m4") })
			reaches("UPDATE orders SET member_id = 'm4' WHERE id = 2", []string{"m1,fi,10.25,1", "m2,sv,3,1", "m4,,4.5,1"}, []string{"m1,10.25", "m2,3", "m4,4.5"})
			reaches("DELETE FROM orders WHERE member_id = 'm2'", []string{"m1,fi,10.25,1", "m4,,4.5,1"}, []string{"m1,10.25", "m4,4.5"})
			p.Run("verify", "derived.totals")
			p.Run("verify", "derived.last_hour")
			up.Interrupt()
			must(t, p.Prints(totals, "m1,fi,10.25,1", "m4,,4.5,1"))
		})
	}
}

func TestALapsedSpendersFeatureDisappears(t *testing.T) {
	p, db := onPostgres(t, "../examples/chat-and-payments", "SHOP_URL")
	p.Env = p.Env[:len(p.Env)-1]
	p.Run("test") // offline, from the committed snapshot
	p.Setenv("SHOP_URL", db.url)
	for _, e := range sluicetest.Decode[struct{ Model, Updates string }](p, "explain") {
		// Only a truncate recomputes all of the dimension.
		if e.Updates != "incrementally" && (e.Model != "core.user_locales" || e.Updates != "partly incrementally") {
			t.Errorf("%s updates %s", e.Model, e.Updates)
		}
	}

	db.exec(`INSERT INTO payments VALUES (1, 'u1', 5, 'paid', now() - interval '10 days'), (2, 'u2', 7, 'paid', now() - interval '10 days')`)
	p.Up()
	spend := []string{"features", "get", "rolling_spend_30d", "u1", "u2"}
	testenv.Eventually(t, func() error { return p.Prints(spend, "u1,5", "u2,7") })
	db.exec("UPDATE payments SET created_at = now() - interval '40 days' WHERE id = 1")
	testenv.Eventually(t, func() error { return p.Prints(spend, "u2,7") })
}

func TestEditsAndNewColumnsTakeEffectWhileUp(t *testing.T) {
	p, db := billing(t)
	p.Up()
	testenv.Eventually(t, func() error { return p.Prints(totals, "m1,fi,16.5,3", "m2,,3,1") })

	p.Write("models/derived/count.yaml", "strategy: replace\nquery: SELECT COUNT(*) AS n FROM core.ordrs")
	db.exec("ALTER TABLE orders ADD COLUMN note text; INSERT INTO orders VALUES (7, 'm2', 1, 'done', now(), 'gift')")
	testenv.Eventually(t, func() error {
		return errors.Join(p.Prints(totals, "m1,fi,16.5,3", "m2,,4,2"), p.Prints(query("SELECT note FROM core.orders WHERE id = 7"), "gift"))
	})

	p.Write("models/derived/count.yaml", "strategy: replace\nquery: SELECT COUNT(note) AS n FROM core.orders")
	testenv.Eventually(t, func() error { return p.Prints(query("SELECT n FROM derived.count"), "1") })

	db.exec("ALTER TABLE orders RENAME note TO remark")
	testenv.Eventually(t, func() error {
		if status := p.Run("status"); !strings.Contains(status, "the source no longer has core.orders.note") {
			return errors.New(status)
		}
		return nil
	})
	must(t, p.Prints(query("SELECT n FROM derived.count"), "1"))
	testenv.Eventually(t, func() error {
		if _, err := p.Try("check"); err == nil || !strings.Contains(err.Error(), `column "note" not found`) {
			return errors.Join(errors.New("check does not miss the column"), err)
		}
		return nil
	})
}

func TestAPausedSourceStaysPausedAcrossRestarts(t *testing.T) {
	p, db := billing(t)
	p.Run("up", "--until-idle")
	p.Run("pause", "till")
	db.exec("DELETE FROM orders WHERE member_id = 'm2'; UPDATE settings SET language = 'et'")
	p.Run("up", "--until-idle")
	must(t, p.Prints(totals, "m1,et,16.5,3", "m2,,3,1"))
	if status := p.Run("status"); !strings.Contains(status, "source till is paused: it was paused; next: sluice resume source:till") {
		t.Errorf("status does not blame the source:\n%s", status)
	}
	p.Run("resume", "source:till")
	p.Run("up", "--until-idle")
	must(t, p.Prints(totals, "m1,et,16.5,3"))
}

func TestRolesRunApart(t *testing.T) {
	p, _ := billing(t)
	p.Run("up", "--until-idle", "--only", "capture")
	if _, err := p.Try("query", "SELECT * FROM till.orders"); err == nil {
		t.Fatal("capture alone filled the warehouse")
	}
	p.Env = p.Env[:len(p.Env)-3] // the other roles need no source's URL
	p.Run("up", "--until-idle", "--only", "load,derive")
	must(t, p.Prints(lastHour, "m1,1.75", "m2,3"))
	p.Run("up", "--until-idle", "--only", "export,sink")
	must(t, p.Prints(totals, "m1,fi,16.5,3", "m2,,3,1"))
}

func TestWebPagesCannotDriveALocalServer(t *testing.T) {
	url := sluicetest.New(t, nil).Up().URL()
	for name, c := range map[string]struct {
		host, origin string
		want         int
	}{
		"a program":                  {want: http.StatusOK},
		"another origin":             {origin: "http://pages.example", want: http.StatusForbidden},
		"a name rebound to loopback": {host: "pages.example", origin: "http://pages.example", want: http.StatusMisdirectedRequest},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/v1/control/query", strings.NewReader(`{"sql": "SELECT 1"}`))
		must(t, err)
		if request.Host = c.host; c.origin != "" {
			request.Header.Set("Origin", c.origin)
		}
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		response.Body.Close()
		if response.StatusCode != c.want {
			t.Errorf("%s got %s, want %d", name, response.Status, c.want)
		}
	}
}
