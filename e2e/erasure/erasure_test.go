// Package erasure tests that `sluice erase` leaves no trace.
package erasure

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

func TestMain(m *testing.M) { sluicetest.Main(m) }

var must = testenv.Must

func query(text string) []string { return []string{"query", text} }

// The key of the user to erase, and the value that all of that user's rows have.
const victim, planted = "victim-1", "planted"

func daysAgo(n int) string {
	return time.Now().UTC().AddDate(0, 0, -n).Format(time.DateOnly) + "T10:00:00Z"
}

func publish(p *sluicetest.Project, topic string, lines ...string) {
	p.Write("in.jsonl", strings.Join(lines, "\n"))
	p.Run("publish", topic, "in.jsonl")
}

func click(user, note string, age int) string {
	return fmt.Sprintf(`{"user_id": %q, "note": %q, "ts": %q}`, user, note, daysAgo(age))
}

const (
	clickSchema = "schema: [{name: user_id, type: STRING}, {name: note, type: STRING}, {name: ts, type: TIMESTAMP}]\n"
	daily       = "schedule: '@daily'\nstrategy: append\nlateness: 1d\nquery: SELECT DATE(@window_start) AS day, %s FROM %s WHERE ts >= @window_start AND ts < @window_end %s"
)

// clicks starts a project with a topic and two models, and gives the victim and another user some events.
func clicks(t *testing.T) *sluicetest.Project {
	t.Parallel()
	p := sluicetest.New(t, nil)
	p.Write("topics/clicks.yaml", clickSchema)
	p.Write("models/m/notes.yaml", "export: {key: user_id, history: true}\nquery: SELECT user_id, MAX(note) AS note, COUNT(*) AS n FROM events.clicks GROUP BY user_id")
	p.Write("models/m/totals.yaml", fmt.Sprintf(daily, "COUNT(*) AS n, MAX(note) AS note", "events.clicks", "GROUP BY day"))
	publish(p, "clicks", click(victim, planted, 5), click("other", "kept", 5), click(victim, planted, 4))
	return p
}

func TestAnErasedUserLeavesNoTrace(t *testing.T) {
	p, url := clicks(t), testenv.Postgres(t)
	db := testenv.Value(pgx.Connect(t.Context(), url))
	defer db.Close(t.Context())
	testenv.Value(db.Exec(t.Context(), `CREATE TABLE users (id text PRIMARY KEY, note text); INSERT INTO users VALUES ('victim-1', 'planted'), ('other', 'kept')`))
	p.Configure("sources: {shop: {url: %q, history: [users]}}\nmessages: {partitions: 2}", url)
	p.Configure("erasure: {user: [events.clicks.user_id, events.seen.user_id, events.brief.user_id, shop.users.id], author: events.messages.author_id}")
	p.Write("topics/seen.yaml", clickSchema+"key: user_id\nexport: {history: true}")
	p.Write("topics/brief.yaml", clickSchema+"partition_by: ts\nexpire: 30d")
	p.Write("models/m/copy.yaml", "strategy: append\nquery: SELECT user_id AS who, note FROM events.clicks\nchecks: [{name: all, sql: SELECT * FROM m.copy, severity: warn}]")
	p.Write("models/m/hourly.yaml", "schedule: '@daily'\nquery: SELECT STRING_AGG(note ORDER BY note) AS notes FROM m.copy")
	p.Write("models/m/named.yaml", "query: SELECT u.id, u.note, COUNT(c.ts) AS n FROM shop.users u LEFT JOIN events.clicks c ON c.user_id = u.id GROUP BY 1, 2")
	p.Write("models/m/lasting.yaml", fmt.Sprintf(daily, "user_id, note", "events.brief", ""))
	for _, topic := range []string{"seen", "brief"} {
		publish(p, topic, click(victim, planted, 5), click("other", "kept", 5))
	}
	publish(p, "messages", `{"channel_id": 1, "message_id": 11, "author_id": 7, "content": "planted"}`, `{"channel_id": 1, "message_id": 12, "author_id": 8, "content": "kept"}`,
		`{"channel_id": 1, "message_id": -1, "author_id": 7, "content": "planted"}`)
	p.Run("up", "--until-idle")
	p.Run("up", "--until-idle") // with the source's schemas
	for _, name := range []string{"events.clicks", "m.totals", "m.lasting", "m.hourly", "meta.dead_letters", "shop.users_history", "sluice_served.notes", "sluice_served.seen"} {
		if found := inWarehouse(t, p, planted); !slices.Contains(found, name) {
			t.Fatalf("the scan finds the value in %v, and not in %s", found, name)
		}
	}
	if found := inStore(t, p, planted); len(found) != 3 {
		t.Fatalf("the scan finds the value in the store's %v", found)
	}

	report := p.Run("erase", "user", victim)
	t.Log(report)
	if words := strings.Join(strings.Fields(report), " "); !strings.Contains(words, "events.clicks 2 0") || !strings.Contains(words, "shop.users 0 1 the source still has") {
		t.Error("the report lacks what was removed, or what is left")
	}
	testenv.Value(db.Exec(t.Context(), "DELETE FROM users WHERE id = 'victim-1'"))
	publish(p, "clicks", click(victim, planted, 0))

	// Killed at ever later moments, an erasure is finished by the next start.
	for pause := time.Duration(0); ; pause += 150 * time.Millisecond {
		up := p.Up()
		erase := p.Command("erase", "author", "7")
		must(t, erase.Start())
		testenv.Eventually(t, func() error { return p.Prints(query("SELECT COUNT(*) FROM events.messages WHERE author_id = 7"), "0") })
		time.Sleep(pause)
		up.Kill()
		if erase.Wait() == nil || pause >= 300*time.Millisecond {
			break
		}
	}
	check := func(when string) {
		p.Run("up", "--until-idle")
		if found := slices.Concat(inWarehouse(t, p, planted), inWarehouse(t, p, victim), inStore(t, p, planted), inStore(t, p, victim)); len(found) > 0 {
			t.Errorf("%s, there are traces in %v", when, found)
		}
		must(t, errors.Join(
			p.Prints(query("SELECT n, note FROM m.totals"), "1,kept"),
			p.Prints(query("SELECT user_id FROM m.lasting"), "other"),
			p.Prints(query("SELECT content FROM events.messages"), "kept"),
			p.Prints(query("SELECT DISTINCT id FROM shop.users_history WHERE id IS NOT NULL"), "other"),
			p.Prints([]string{"features", "get", "notes", "other"}, "other,kept,1"),
		))
		p.Run("verify", "m.notes")
		p.Run("verify", "m.named")
	}
	check("after kills")
	p.Run("features", "refill", "seen")
	p.Run("features", "refill", "notes")
	check("after refills")

	for _, file := range testenv.Value(filepath.Glob(filepath.Join(p.Dir, ".sluice", "warehouse.duckdb*"))) {
		must(t, os.RemoveAll(file))
	}
	check("in a new warehouse")
}

func TestErasureLeavesOthersSnapshotsAndPassesAFailingExport(t *testing.T) {
	p := clicks(t)
	p.Configure("erasure: {user: events.clicks.user_id}")
	p.Write("models/m/snap.yaml", "schedule: '@daily'\nstrategy: append\nstart: "+daysAgo(2)[:10]+"\nquery: SELECT @window_start AS day, user_id, n FROM m.notes")
	p.Write("models/m/broken.yaml", "export: {key: k}\nquery: SELECT NULLIF(user_id, 'odd') AS k, COUNT(*) AS n FROM events.clicks GROUP BY k")
	p.Run("up", "--until-idle")
	publish(p, "clicks", click("other", "kept", 0), click("odd", "kept", 0))
	p.Run("erase", "user", victim)
	must(t, p.Prints(query("SELECT DISTINCT user_id, n FROM m.snap"), "other,1"))
	if found := slices.Concat(inWarehouse(t, p, victim), inStore(t, p, planted), inStore(t, p, victim)); len(found) > 0 {
		t.Errorf("there are traces in %v", found)
	}
}

func TestProjectsOnOnePrefixCannotEraseEachOthersUsers(t *testing.T) {
	t.Parallel()
	ours := sluicetest.New(t, nil)
	ours.UseKafka()
	theirs := ours.Sibling()
	for name, p := range map[string]*sluicetest.Project{"ours": ours, "theirs": theirs} {
		p.Write("topics/"+name+".yaml", clickSchema)
		p.Configure("erasure: {user: events.%s.user_id}", name)
	}
	ours.Run("up", "--until-idle")
	_, err := theirs.Try("erase", "user", victim)
	testenv.WantError(t, err, "the list of erased keys", "topic_prefix")
}

func TestErasureWorksOnBigQuery(t *testing.T) {
	p := clicks(t)
	p.UseBigQuery()
	p.Configure("erasure: {user: events.clicks.user_id}")
	p.Run("up", "--until-idle")
	p.Run("erase", "user", victim)
	publish(p, "clicks", click(victim, planted, 0), click("other", "kept", 0))
	p.Run("up", "--until-idle")
	must(t, errors.Join(
		p.Prints(query("SELECT user_id, n FROM m.notes"), "other,2"),
		p.Prints(query("SELECT n, note FROM m.totals"), "1,kept"),
		p.Prints(query("SELECT DISTINCT user_id FROM sluice_served.notes"), "other"),
	))
}
