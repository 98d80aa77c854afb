package operations

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	saslplain "github.com/twmb/franz-go/pkg/sasl/plain"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

func TestPersonalDataNeedsItsScope(t *testing.T) {
	const piiToken, email = "pii-0123456789abcdef", "ann@example.com"
	p, broker := sluicetest.New(t, nil), "127.0.0.1:"+testenv.FreePort(t)
	p.Write("topics/users.yaml", "pii: email\nschema: [{name: id, type: INT64}, {name: email, type: STRING}]")
	p.Write("topics/pings.yaml", "schema: [{name: id, type: INT64}]")
	p.Write("models/core/loud.sql", "SELECT id, UPPER(email) AS loud FROM events.users")
	p.Write("models/core/gone.sql", "SELECT email FROM events.users")
	p.Write("models/core/seen.sql", "/* strategy: view */ SELECT id, email AS address FROM events.users WHERE email != ''")
	p.Write("users.csv", "id,email\n1,"+email+"\n")
	p.Run("publish", "users", "users.csv")
	p.Run("up", "--until-idle")
	must(t, os.Remove(filepath.Join(p.Dir, "models/core/gone.sql")))
	p.Configure("kafka: {listen: %q}\nmessages: {partitions: 1, pii: content}", broker)
	p.Configure(`security: {tokens: {read: %s, pii: %s, administer: "${ON_CALL}"}}`, readToken, piiToken)
	p.Setenv("ON_CALL", adminToken)
	up := p.Up()
	as := func(token string, args ...string) (string, error) {
		p.Write("token", token)
		return p.Try(append([]string{"--server", up.URL(), "--token-file", "token"}, args...)...)
	}

	for _, args := range [][]string{
		{"query", "SELECT * FROM events.users"},
		{"query", "SELECT COUNT(*) FROM events.users WHERE email LIKE 'a%'"},
		{"query", "SELECT TO_JSON_STRING(u) FROM events.users u"},
		{"query", "SELECT l.loud FROM core.loud l"},
		{"query", "SELECT address FROM core.seen"},
		{"query", "SELECT * FROM core.gone"},
		{"query", "SELECT value FROM meta.dead_letters"},
		{"tail", "users"},
		{"tail", "events.users"},
		{"tail", "messages"},
		{"dead-letters", "users"},
	} {
		out, err := as(readToken, args...)
		if testenv.WantError(t, err, "scope pii"); strings.Contains(strings.ToLower(out), email) {
			t.Errorf("%v shows %s", args, out)
		}
		testenv.Value(as(piiToken, args...))
	}
	for _, args := range [][]string{
		{"query", "SELECT * EXCEPT (email) FROM events.users"}, {"query", "SELECT id FROM (SELECT * FROM core.seen)"}, {"tables", "events.users"},
		{"tail", "pings"}, {"dead-letters"}, {"runs"}, {"status"},
	} {
		testenv.Value(as(readToken, args...))
	}

	call := func(token, route, body string) int {
		method, path, _ := strings.Cut(route, " ")
		r := testenv.Value(http.NewRequest(method, up.URL()+path, strings.NewReader(body)))
		r.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		reply, err := http.DefaultClient.Do(r)
		must(t, err)
		defer reply.Body.Close()
		return reply.StatusCode
	}
	const project = " /bigquery/v2/projects/p"
	call(piiToken, "POST"+project+"/jobs", `{"jobReference": {"jobId": "j"}, "configuration": {"query": {"query": "SELECT * FROM events.users"}}}`)
	for route, refusal := range map[string]int{
		"GET" + project + "/queries/j": http.StatusNotFound, "GET" + project + "/datasets/events/tables/users/data": http.StatusForbidden,
		"POST /sluice.v1.MessageService/ListMessages": http.StatusForbidden,
	} {
		if with, without := call(piiToken, route, `{"channel_id": 1}`), call(readToken, route, `{"channel_id": 1}`); with != http.StatusOK || without != refusal {
			t.Errorf("%s gives %d with the scope, and %d without", route, with, without)
		}
	}
	for token, admitted := range map[string]bool{readToken: false, piiToken: true} {
		client := testenv.Value(kgo.NewClient(kgo.SeedBrokers(broker), kgo.SASL(saslplain.Auth{User: "me", Pass: token}.AsMechanism())))
		if err := client.Ping(t.Context()); (err == nil) != admitted {
			t.Errorf("the broker answers token %.3s with %v", token, err)
		}
		client.Close()
	}

	testenv.Value(as(adminToken, "pause", "core.loud"))
	testenv.Eventually(t, func() error {
		if log := up.Log(); !regexp.MustCompile(`token=ON_CALL .*control/pause.* about=core.loud`).MatchString(log) || strings.Contains(log, adminToken) {
			return fmt.Errorf("the log is\n%s", log)
		}
		return nil
	})
}
