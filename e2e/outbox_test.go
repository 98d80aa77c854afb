package e2e

import (
	"strings"
	"testing"

	"example.com/sluice/internal/sluicetest"
)

const outboxTable = "CREATE TABLE outbox (id serial PRIMARY KEY, topic text, payload jsonb)"

func TestAnOutboxsDeadLetters(t *testing.T) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) {
		p, db := shop(t, outboxTable, "outbox: {table: outbox}")
		settleOutboxLetters(t, p, db)
	})
	t.Run("bigquery", func(t *testing.T) {
		p, db := shop(t, outboxTable, "outbox: {table: outbox}")
		p.UseBigQuery()
		settleOutboxLetters(t, p, db)
	})
}

func settleOutboxLetters(t *testing.T, p *sluicetest.Project, db database) {
	const schema = `{"type": "record", "name": "Signup", "fields": [{"name": "id", "type": "long"}MORE]}`
	p.Write("schemas/signup.avsc", strings.Replace(schema, "MORE", "", 1))
	p.Write("topics/signups.yaml", "schema: signup.avsc\nkey: id\nload: upsert")
	db.exec(`INSERT INTO outbox (topic, payload) VALUES ('signups', '{"id": 1}'), ('signups', '{"id": 1, "plan": "pro"}'),
		('signups', '{"id": 2, "plan": "old"}'), ('signups', '{"id": 2}'), ('later', '{"id": 3}'), ('signpus', '{"id": 4}'), (NULL, '{}')`)
	p.Run("up", "--until-idle")
	must(t, says(p, "status", true, "dead letters waiting: 2; next: sluice dead-letters signups", "dead letters waiting: 3, of rows that name no loaded topic"))
	must(t, says(p, "dead-letters", true, "\nsignups ", "\nlater ", "\nsignpus ", "\nNULL "))
	must(t, says(p, "dead-letters signpus", true, `did you mean "signups"`))
	must(t, says(p, "dead-letters replay later", false, `loads no topic named "later"`))
	must(t, says(p, "dead-letters dismiss signpus", true, "1 dismissed"))
	must(t, says(p, "dead-letters dismiss NULL", true, "1 dismissed"))

	p.Write("schemas/signup.avsc", strings.Replace(schema, "MORE", `, {"name": "plan", "type": ["null", "string"], "default": null}`, 1))
	p.Write("topics/later.yaml", "schema: signup.avsc")
	must(t, says(p, "dead-letters replay signups", true, "1 replayed, 1 overtaken"))
	must(t, says(p, "dead-letters replay later", true, "1 replayed"))
	must(t, p.Prints(query("SELECT * FROM events.signups UNION ALL SELECT * FROM events.later ORDER BY id"), "1,pro", "2,", "3,"))
	if left := p.Run("dead-letters") + p.Run("status"); strings.Contains(left, "dead letters") || strings.Contains(left, "CAUSE") {
		t.Errorf("letters still wait:\n%s", left)
	}

	p.Write("gone.jsonl", `{"_sluice_deleted": 1}`)
	p.Run("publish", "signups", "gone.jsonl")
	p.Run("up", "--until-idle")
	must(t, p.Prints(query("SELECT id FROM events.signups"), "2"))
}

func TestCheckRefusesAnOutboxThatWouldStopCapture(t *testing.T) {
	p, _ := shop(t, outboxTable, "outbox: {table: outbox, payload_column: paylod}")
	settings := p.Read("sluice.yaml")
	p.Write("sluice.yaml", settings+"\nlistn: here\n")
	if _, err := p.Try("check"); err == nil || strings.Contains(err.Error(), "wrote schemas") {
		t.Errorf("with a fault in sluice.yaml, check gave %v", err)
	}
	p.Write("sluice.yaml", settings)
	must(t, says(p, "check", false, "wrote schemas/sources/shop.yaml", "sluice.yaml:", `no column "paylod"`, `did you mean "payload"`))
}
