package e2e

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

const (
	personSchema = `{"type": "record", "name": "Person", "fields": [{"name": "id", "type": "long"}, {"name": "name", "type": "string"}]}`
	agedSchema   = `{"type": "record", "name": "Person", "fields": [{"name": "id", "type": "long"}, {"name": "name", "type": "string"},
		{"name": "age", "type": "long", "default": 7}]}`
)

var people = query("SELECT * FROM events.people ORDER BY id")

// withPeople returns a project with the topic people, and an event in the file one.jsonl.
func withPeople(t *testing.T, schema string) *sluicetest.Project {
	p := sluicetest.New(t, nil)
	p.Write("schemas/person.avsc", schema)
	p.Write("topics/people.yaml", "schema: person.avsc\nkey: id")
	p.Write("one.jsonl", `{"id": 1, "name": "sluice"}`)
	return p
}

// TestConfluentsClientAndAnOutsideRegistry has one installation serve as the registry of another, and of Python's client.
func TestConfluentsClientAndAnOutsideRegistry(t *testing.T) {
	host := sluicetest.New(t, nil)
	registry := host.Up("--only", "registry").URL()
	p := withPeople(t, agedSchema)
	p.UseKafka()
	p.Configure("registry: {url: %q}", registry)
	p.Run("publish", "people", "one.jsonl")

	python := exec.Command(sluicetest.Peer(t, "confluent", "python"), "testdata/confluent.py", testenv.Kafka(t)[0], registry, p.TopicPrefix+"people", personSchema)
	python.Env, python.Stderr = p.Env, t.Output()
	printed, err := python.Output()
	must(t, err)
	if want := `{"id": 1, "name": "sluice", "age": 7}` + "\n" + `{"id": 2, "name": "python"}` + "\n"; string(printed) != want {
		t.Errorf("Python consumed\n%swant\n%s", printed, want)
	}
	p.Run("up", "--until-idle")
	must(t, p.Prints(people, "1,sluice,7", "2,python,7"))
}

func TestASecuredKafka(t *testing.T) {
	at := testenv.KafkaSecured(t)
	p := withPeople(t, personSchema)
	authority, err := os.ReadFile(at.CAFile)
	must(t, err)
	p.Write("ca.pem", string(authority))
	p.Configure(`kafka: {brokers: %q, tls: {ca_file: ca.pem}, sasl: {mechanism: SCRAM-SHA-512, user: %s, password: "${PASSWORD}"}}`, at.SASL, at.User)

	p.Setenv("PASSWORD", "hunter2")
	if _, err := p.Try("up", "--until-idle"); err == nil || !strings.Contains(err.Error(), "check the credentials") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("with a wrong password: %v", err)
	}
	p.Setenv("PASSWORD", at.Password)
	p.Run("publish", "people", "one.jsonl")
	folder := p.Dir
	p.Dir = t.TempDir()
	p.Run("-C", folder, "up", "--until-idle")
	p.Dir = folder
	must(t, p.Prints(people, "1,sluice"))
}
