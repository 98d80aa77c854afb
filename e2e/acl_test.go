package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/sluice/internal/kafka"
	"example.com/sluice/internal/kafka/kafkatest"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

var (
	aclRow        = regexp.MustCompile("(?m)^\\| (topic|group) \\| `(.+)` \\| (literal|prefixed) \\| (.+) \\|$")
	aclOperations = map[string]kadm.ACLOperation{
		"Create": kadm.OpCreate, "Read": kadm.OpRead, "Write": kadm.OpWrite, "Delete": kadm.OpDelete,
		"DescribeConfigs": kadm.OpDescribeConfigs, "AlterConfigs": kadm.OpAlterConfigs,
	}
)

func acl(kind, name, pattern string, operations ...string) *kadm.ACLBuilder {
	b := kadm.NewACLs().Allow("User:sluice").AllowHosts("*").ResourcePatternType(kadm.ACLPatternLiteral)
	if pattern == "prefixed" {
		b.ResourcePatternType(kadm.ACLPatternPrefixed)
	}
	var allowed []kadm.ACLOperation
	for _, operation := range operations {
		word, _, _ := strings.Cut(operation, " ")
		allowed = append(allowed, aclOperations[word])
	}
	if kind == "group" {
		return b.Operations(allowed...).Groups(name)
	}
	return b.Operations(allowed...).Topics(name)
}

// grantTheManualsACLs gives the rights in the manual's table, and no others.
func grantTheManualsACLs(t *testing.T, admin *kadm.Client, prefix string, names *strings.Replacer) {
	for _, row := range aclRow.FindAllStringSubmatch(testenv.ReadFile(t, "../docs/kafka.md"), -1) {
		name := names.Replace(row[2])
		if row[2] != "FOREIGN" {
			name = prefix + name
		}
		for _, created := range testenv.Value(admin.CreateACLs(t.Context(), acl(row[1], name, row[3], strings.Split(row[4], ", ")...))) {
			must(t, created.Err)
		}
	}
}

func TestTheManualsACLsAreEnoughAndDoctorNamesThoseThatAreMissing(t *testing.T) {
	t.Parallel()
	broker, login := testenv.AuthorizingKafka(t)
	operator := testenv.Value(kafka.Connect(kafka.Config{Brokers: broker.Brokers}))
	t.Cleanup(operator.Close)
	admin := kadm.NewClient(kafkatest.Client(t, operator))
	kafkatest.Create(t, operator, "theirs", 1, nil)

	db, p := newDatabase(t), sluicetest.New(t, os.DirFS("../examples/starter"))
	db.exec("CREATE TABLE users (id int PRIMARY KEY, plan text); INSERT INTO users VALUES (1, 'free')")
	p.Configure("kafka: {brokers: [%q], sasl: {mechanism: plain, user: sluice, password: %s}}", login, testenv.KafkaSecured(t).Password)
	p.Configure("sources: {shop: {url: %q, tables: [users], exports: {users: {columns: [plan], history: true}}}}", db.url)
	p.Configure("messages: {partitions: 2}")
	p.UseCassandra()
	clicks := p.Read("topics/clicks.yaml")
	p.Write("topics/outside.yaml", strings.Replace(clicks, "key: user_id", "topic: theirs", 1))
	p.Write("models/derived/pages.yaml", "changes: page-changes\nquery: SELECT page, COUNT(*) AS clicks FROM events.clicks GROUP BY page\n")
	must(t, says(p, "doctor", false, "ok       kafka, connection",
		"--topic "+p.TopicPrefix+"shop. --resource-pattern-type prefixed --operation AlterConfigs --operation Create",
		"group "+p.TopicPrefix+"sluice.messages.*: the login lacks Read", "topic theirs: the login lacks Read"))

	grantTheManualsACLs(t, admin, p.TopicPrefix,
		strings.NewReplacer("SOURCE", "shop", "TOPIC", "clicks", "CHANGES", "page-changes", "FOREIGN", "theirs"))
	testenv.Eventually(t, func() error { return says(p, "doctor", true, "ok       kafka, access") })
	// What a role may not do it sometimes only logs.
	run := func(args ...string) {
		t.Helper()
		if output, err := p.Command(args...).CombinedOutput(); err != nil || strings.Contains(string(output), "AUTHORIZATION") {
			t.Fatalf("sluice %v: %v\n%s", args, err, output)
		}
	}
	p.Write("one.csv", "user_id,page,clicked_at\nu1,/,2026-01-05T10:00:00Z\n")
	run("publish", "clicks", "one.csv")
	p.Write("one.jsonl", `{"channel_id": 1, "message_id": 175928847299117063, "author_id": 7, "content": "hello"}`)
	run("publish", "messages", "one.jsonl")
	run("up", "--until-idle")
	must(t, p.Prints(query("SELECT page, clicks FROM derived.pages"), "/,1"))

	p.Write("topics/clicks.yaml", clicks+"retention: 9d\n")
	up := p.Up()
	db.exec("UPDATE users SET plan = 'paid'")
	p.Run("snapshot", "shop.users")
	testenv.Eventually(t, func() error {
		return p.Prints(query("SELECT plan, content FROM shop.users, events.messages"), "paid,hello")
	})
	testenv.Eventually(t, func() error { return says(p, "status", true, "serves 2 of 2 shards") })
	kafkatest.AwaitSettings(t, operator, p.TopicPrefix+"clicks", map[string]string{"retention.ms": fmt.Sprint(9 * 24 * 3600 * 1000)})
	up.Interrupt()
	must(t, os.Remove(p.Dir+"/models/derived/user_clicks.yaml"))
	must(t, os.RemoveAll(p.Dir+"/tests"))
	run("features", "drop", "user_clicks")
	run("doctor")

	testenv.Value(admin.DeleteACLs(t.Context(), acl("topic", p.TopicPrefix+"sluice-cuts.", "prefixed", "Delete")))
	testenv.Eventually(t, func() error { return says(p, "doctor", false, "sluice-cuts.shop: the login lacks Delete\n") })
}
