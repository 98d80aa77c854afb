package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

// partNamed returns a line of the status, by its KIND:NAME.
func partNamed(p *sluicetest.Project, id string) control.Part {
	all := sluicetest.Decode[control.Part](p, "status")
	if i := slices.IndexFunc(all, func(part control.Part) bool { return part.Kind+":"+part.Name == id }); i >= 0 {
		return all[i]
	}
	return control.Part{}
}

// newCounts is a project that serves how many events each key has had, and has had one.
func newCounts(t *testing.T) *sluicetest.Project {
	p := sluicetest.New(t, nil)
	p.Write("schemas/hit.avsc", `{"type": "record", "name": "Hit", "fields": [{"name": "id", "type": "long"}]}`)
	p.Write("topics/hits.yaml", "{schema: hit.avsc, owner: web}")
	p.Write("models/derived/counts.yaml", "{merge_key: id, export: {}, query: 'SELECT id, COUNT(*) AS n FROM events.hits GROUP BY id'}")
	p.Write("one.jsonl", `{"id": 1}`)
	return p
}

var firstCount = []string{"features", "get", "counts", "1"}

func statusOf(t *testing.T, url string) int {
	response, err := http.Get(url)
	must(t, err)
	response.Body.Close()
	return response.StatusCode
}

func TestCommandsDoTheWorkOfRolesThatUpDoesNotRun(t *testing.T) {
	t.Parallel()
	p := newCounts(t)
	p.Run("publish", "hits", "one.jsonl")
	p.Run("up", "--until-idle", "--only", "load")
	p.Up("--only", "features")
	p.Run("run", "derived.counts")
	p.Run("run", "export:counts")
	must(t, p.Prints(firstCount, "1,1"))
	p.Run("dead-letters", "replay", "hits")

	p.Run("status", "--check")
	p.Run("publish", "hits", "one.jsonl")
	refused(t, p, "no process runs load", "status", "--check")
}

func TestABrokenModelHidesNoOtherPart(t *testing.T) {
	t.Parallel()
	p := newCounts(t)
	p.Write("models/derived/ids.yaml", "{merge_key: id, export: {}, query: 'SELECT DISTINCT id, 1 AS one FROM events.hits'}")
	p.Write("models/derived/more.yaml", "query: SELECT id FROM derived.ids")
	p.Run("publish", "hits", "one.jsonl")
	p.Run("up", "--until-idle")
	p.Write("models/derived/ids.yaml", "{merge_key: id, export: {}, query: 'SELECT di AS id, 1 AS one FROM events.hits'}")
	must(t, hasStates(p, "topic hits fresh", "model derived.counts fresh", "export counts fresh", "model derived.ids failing",
		"export ids waiting", "model derived.more waiting", "project files failing"))
	p.Run("run", "derived.counts")
	p.Run("dead-letters", "replay", "hits")
	for _, command := range [][]string{{"run", "derived.ids"}, {"pause", "ids"}, {"drop", "derived.more"}, {"plan"}} {
		refused(t, p, `column "di" not found`, command...)
	}
	if _, err := p.Try("features", "drop", "ids"); err == nil {
		t.Error("the broken model's export was dropped")
	}
}

func TestASchemaThatTheRegistryWouldRefuseIsForeseen(t *testing.T) {
	t.Parallel()
	p := newCounts(t)
	p.Run("publish", "hits", "one.jsonl")
	p.Run("up", "--until-idle")
	sound := p.Read("schemas/hit.avsc")
	for _, other := range []string{"int", "string"} {
		p.Write("schemas/hit.avsc", strings.Replace(sound, "long", other, 1))
		for _, command := range [][]string{{"check"}, {"plan"}, {"status", "--check"}, {"drop", "events.hits"}} {
			refused(t, p, "the schema is incompatible", command...)
		}
	}
	p.Write("schemas/hit.avsc", sound)
	p.Up()
	p.Write("topics/hits.yaml", "{schema: hit.avsc, onwer: web}")
	testenv.Eventually(t, func() error { return hasStates(p, "topic hits failing", "model derived.counts waiting") })
}

func TestAnEnvironmentsCommitsAreCountedAsDerives(t *testing.T) {
	t.Parallel()
	p := newCounts(t)
	p.Run("publish", "hits", "one.jsonl")
	p.Run("up", "--until-idle")
	up := p.Up("--only", "console")
	p.Write("models/derived/twice.yaml", "query: SELECT id, 2 * n AS n FROM derived.counts")
	p.Run("plan", "--env", "trial")
	loads, derives := up.Metric(`sluice_commits_total{outcome="ok",role="load"}`), up.Metric(`sluice_commits_total{outcome="ok",role="derive"}`)
	if loads != 0 || derives == 0 {
		t.Errorf("%v commits are counted for load, and %v for derive", loads, derives)
	}
}

func TestNothingIsFreshOverASourceThatHasFailed(t *testing.T) {
	t.Parallel()
	p, db := newAccounts(t, 1)
	p.Write("sluice.yaml", strings.Replace(p.Read("sluice.yaml"), "{url:", "{owner: databases, url:", 1))
	p.Run("up", "--until-idle")
	db.exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()")
	refused(t, p, "gap", "up", "--until-idle")

	refused(t, p, "failing", "status", "--check")
	for _, id := range []string{"model:derived.balances", "export:balances"} {
		got := partNamed(p, id)
		if got.State != control.Waiting || !strings.Contains(got.Detail, "source bank is failing") || !strings.Contains(got.Detail, "gap") ||
			got.Owner != "databases" || got.Next != "sluice snapshot bank" || got.Complete.IsZero() {
			t.Errorf("%s is %+v", id, got)
		}
	}
	p.Run("snapshot", "bank")
	up := p.Up()
	testenv.Eventually(t, func() error {
		_, err := p.Try("status", "--check")
		return err
	})
	up.Interrupt()
}

func TestNothingIsFreshOverRowsThatAreLeftOut(t *testing.T) {
	t.Parallel()
	p, db := newAccounts(t, 1)
	db.exec("CREATE TABLE notes (id int PRIMARY KEY, body text); CREATE TABLE outbox (id int PRIMARY KEY, topic text, payload text)")
	p.Write("sluice.yaml", strings.Replace(p.Read("sluice.yaml"), "{url:", "{outbox: {table: outbox}, url:", 1))
	p.Write("models/derived/notes.yaml", "query: SELECT COUNT(*) AS n FROM bank.notes")
	counts := newCounts(t)
	for _, file := range []string{"schemas/hit.avsc", "topics/hits.yaml", "models/derived/counts.yaml"} {
		p.Write(file, counts.Read(file))
	}
	p.Run("up", "--until-idle")
	db.exec(`INSERT INTO outbox VALUES (1, 'hits', '{"id": "none"}'); INSERT INTO notes VALUES (1, repeat('x', 21 << 20))`)
	refused(t, p, "bank.notes is held", "up", "--until-idle")
	must(t, hasStates(p, "source bank held", "model derived.notes failing", "model derived.balances fresh", "export balances fresh"))
	p.Run("skip", "bank")
	p.Up()
	testenv.Eventually(t, func() error {
		return hasStates(p, "source bank partial", "model derived.notes partial", "model derived.balances fresh", "export balances fresh",
			"topic hits partial", "model derived.counts partial", "export counts partial")
	})
	if got := partNamed(p, "export:counts"); got.Owner != "web" || got.Next != "sluice dead-letters hits" {
		t.Errorf("the export is %+v", got)
	}
	if got := partNamed(p, "topic:hits"); got.DeadLetters != 1 {
		t.Errorf("the topic is %+v", got)
	}
	refused(t, p, "partial", "status", "--check")
}

func TestAModelIsNotFreshWhileItsFileIsRejected(t *testing.T) {
	t.Parallel()
	p := newCounts(t)
	p.Up()
	sound := p.Read("models/derived/counts.yaml")
	p.Write("models/derived/counts.yaml", strings.Replace(sound, "GROUP BY id", "GROUP BY di", 1))
	testenv.Eventually(t, func() error {
		return hasStates(p, "topic hits fresh", "model derived.counts failing", "export counts waiting", "project files failing")
	})
	p.Write("models/derived/counts.yaml", sound)
	testenv.Eventually(t, func() error {
		_, err := p.Try("status", "--check")
		return err
	})
}

func TestUpServesFeaturesWhileKafkaIsDown(t *testing.T) {
	t.Parallel()
	p := newCounts(t)
	down := testenv.FreePort(t)
	p.Configure("kafka: {brokers: ['${BROKER}']}")
	p.Setenv("BROKER", testenv.Kafka(t)[0])
	p.Run("publish", "hits", "one.jsonl")
	p.Run("up", "--until-idle")

	p.Setenv("BROKER", "127.0.0.1:"+down)
	up := p.Up()
	must(t, p.Prints(firstCount, "1,1"))
	if ready, alive := statusOf(t, up.URL()+"/readyz"), statusOf(t, up.URL()+"/healthz"); ready == http.StatusOK || alive != http.StatusOK {
		t.Errorf("with Kafka down, /readyz answers %d and /healthz %d", ready, alive)
	}
	must(t, hasStates(p, "topic hits failing", "model derived.counts waiting"))

	testenv.NewProxyAt(t, "127.0.0.1:"+down, testenv.Kafka(t)[0])
	testenv.Eventually(t, func() error {
		if ready := statusOf(t, up.URL()+"/readyz"); ready != http.StatusOK {
			return fmt.Errorf("/readyz answers %d", ready)
		}
		return nil
	})
	p.Run("publish", "hits", "one.jsonl")
	testenv.Eventually(t, func() error {
		_, err := p.Try("status", "--check")
		return errors.Join(err, p.Prints(firstCount, "1,2"))
	})
}

func TestUpOutlivesAKafkaThatGoesDownDuringItsStart(t *testing.T) {
	t.Parallel()
	p, db := newAccounts(t, 1)
	source := testenv.Value(url.Parse(db.url))
	toSource, toKafka := testenv.NewProxy(t, source.Host), testenv.NewProxy(t, testenv.Kafka(t)[0])
	source.Host = toSource.Address
	p.Setenv("BANK_URL", source.String())
	p.Configure("kafka: {brokers: [%q]}", toKafka.Address)
	p.Run("up", "--until-idle")

	// A start asks the sources for their tables after it has reached Kafka, and before it sets up the topics.
	toSource.Stall()
	before := toSource.Accepted.Load()
	up := p.Start()
	testenv.Eventually(t, func() error {
		if toSource.Accepted.Load() == before {
			return errors.New("the source has not been asked")
		}
		return nil
	})
	toKafka.Close()
	toSource.Cut()
	up.URL()
	balance := []string{"features", "get", "balances", "1"}
	must(t, p.Prints(balance, "1,1"))

	testenv.NewProxyAt(t, toKafka.Address, testenv.Kafka(t)[0])
	db.exec("UPDATE accounts SET balance = 2")
	testenv.Eventually(t, func() error { return p.Prints(balance, "1,2") })
}

func TestARoleIsNotReadyUntilItsStoreAnswers(t *testing.T) {
	t.Parallel()
	p := sluicetest.New(t, nil)
	p.Configure("store: {hosts: ['127.0.0.1:%s']}", testenv.FreePort(t))
	if ready := statusOf(t, p.Up("--only", "features").URL()+"/readyz"); ready != http.StatusServiceUnavailable {
		t.Errorf("/readyz answers %d", ready)
	}
}

func TestARoleStartsInSpiteOfAFaultThatConcernsAnother(t *testing.T) {
	t.Parallel()
	p, db := newAccounts(t, 1)
	db.exec("ALTER TABLE accounts ADD email text")
	p.Write("sluice.yaml", strings.Replace(p.Read("sluice.yaml"), "{url:", "{pii: [accounts.email], url:", 1))
	p.Run("up", "--until-idle")
	db.exec("ALTER TABLE accounts RENAME email TO address; UPDATE accounts SET balance = 2")
	p.Write("models/derived/broken.yaml", "qeury: SELECT 1")
	p.Write("tests/broken.yaml", "[")
	for _, role := range []string{"capture", "load", "ingest", "features"} {
		p.Run("up", "--until-idle", "--only", role)
	}
	must(t, p.Prints(query("SELECT balance FROM bank.accounts"), "2"))
	refused(t, p, "models/derived/broken.yaml", "up", "--until-idle", "--only", "derive")
}

func TestAModelsLagIsTrueWhenItStartsToFail(t *testing.T) {
	t.Parallel()
	p := newCounts(t)
	p.Write("models/derived/shares.yaml", "query: SELECT DIV(1, id) AS share FROM events.hits")
	p.Run("publish", "hits", "one.jsonl")
	up := p.Up()
	testenv.Eventually(t, func() error { return p.Prints(query("SELECT share FROM derived.shares"), "1") })
	idle := time.Now()
	testenv.Eventually(t, func() error {
		if complete := partNamed(p, "model:derived.shares").Complete; complete.Before(idle) {
			return fmt.Errorf("the model is complete only up to %v", complete)
		}
		return nil
	})
	p.Write("zero.jsonl", `{"id": 0}`)
	p.Run("publish", "hits", "zero.jsonl")
	failing := time.Now()
	testenv.Eventually(t, func() error { return hasStates(p, "model derived.shares failing") })
	up.Interrupt()
	if complete := partNamed(p, "model:derived.shares").Complete; complete.Before(idle) || complete.After(failing) {
		t.Errorf("the model is complete up to %v, not between %v and %v", complete, idle, failing)
	}
}

func TestAScheduledModelIsNotFreshOnceItsColumnIsGone(t *testing.T) {
	t.Parallel()
	p, db := newAccounts(t, 1)
	db.exec("ALTER TABLE accounts ADD email text")
	p.Write("models/derived/emails.yaml", "{schedule: '@daily', query: SELECT email FROM bank.accounts}")
	p.Up()
	testenv.Eventually(t, func() error { return hasStates(p, "model derived.emails fresh") })
	db.exec("ALTER TABLE accounts DROP email; UPDATE accounts SET balance = 2")
	testenv.Eventually(t, func() error { return hasStates(p, "model derived.emails failing") })
}

func TestARemovedSourcesSlotShows(t *testing.T) {
	t.Parallel()
	p := sluicetest.New(t, nil)
	without := p.Read("sluice.yaml")
	url := testenv.Postgres(t)
	testenv.Output(t, exec.Command(testenv.PostgresTool(t, "psql"), url, "-c", "CREATE TABLE t (id int PRIMARY KEY)"))
	p.Configure("sources: {shop: {url: %q}}", url)
	with := p.Read("sluice.yaml")
	p.Run("up", "--until-idle")
	p.Write("sluice.yaml", without)
	if got := partNamed(p, "source:shop"); got.State != control.Removed || !strings.Contains(got.Detail, "replication slot sluice_") ||
		got.Next != "sluice teardown shop" {
		t.Errorf("the source is %+v", got)
	}
	p.Write("sluice.yaml", with)
	p.Run("teardown", "shop")
	p.Write("sluice.yaml", without)
	if got := partNamed(p, "source:shop"); got.State != control.Removed || strings.Contains(got.Detail, "slot") {
		t.Errorf("after the teardown, the source is %+v", got)
	}
}

func TestAChangeThatWouldStopALoaderIsForeseen(t *testing.T) {
	t.Parallel()
	p := newCounts(t)
	p.Write("models/derived/counts.yaml", "query: SELECT COUNT(*) AS n, SUM(id) AS total FROM events.hits")
	counts := query("SELECT * FROM derived.counts")
	p.Run("publish", "hits", "one.jsonl")
	p.Run("up", "--until-idle")
	refused(t, p, "is being loaded", "drop", "events.hits")

	p.Write("schemas/hit.avsc", strings.Replace(p.Read("schemas/hit.avsc"), `"long"`, `["long", "double"]`, 1))
	p.Write("models/derived/counts.yaml", "query: SELECT COUNT(*) AS n, SUM(COALESCE(id.double, id.long)) AS total FROM events.hits")
	for _, command := range []string{"check", "plan"} {
		refused(t, p, "topics/hits.yaml:1:1: events.hits: the table cannot be changed in place: column id is INT64", command)
	}
	up := p.Up()
	if got := partNamed(p, "topic:hits"); got.State != control.Failing || got.Next != "sluice drop events.hits" {
		t.Errorf("the topic is %+v", got)
	}
	p.Write("half.jsonl", `{"id": 0.5}`)
	p.Run("publish", "hits", "half.jsonl")
	p.Run("drop", "events.hits")
	testenv.Eventually(t, func() error { return p.Prints(counts, "2,1.5") })
	up.Interrupt()
	p.Run("check")

	for _, file := range []string{"topics/hits.yaml", "models/derived/counts.yaml"} {
		must(t, os.Remove(filepath.Join(p.Dir, file)))
	}
	must(t, hasStates(p, "topic hits removed"))
	p.Run("drop", "derived.counts")
	p.Run("drop", "topic:hits")
	p.Run("status", "--check")
}
