package project_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/sluice/internal/project"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
)

func TestDeclaredFieldMustNotShowAHiddenMember(t *testing.T) {
	const config = `sources:
  auth:
    url: mongodb://db/auth
    exclude: [%s]
    fields:
      c: [{name: mail, type: STRING, path: Email}, {name: home, type: JSON, path: Address}, {name: city, type: STRING, path: place.city}]
`
	for entries, want := range map[string]string{
		"c.document.email":                     "also list c.mail",
		"c.document.address.ZIP":               "also list c.home.zip",
		`"c.document.*mail"`:                   "also list c.mail",
		"c.mail, c.document.EMAIL":             "",
		"c.home.Zip, c.document.address.zip":   "",
		"c.document.place, c.document.email.x": "",
		"c.document":                           "",
	} {
		_, faults := project.LoadFS(fstest.MapFS{"sluice.yaml": {Data: fmt.Appendf(nil, config, entries)}}, nil)
		if err := faults.Err(); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("with %s the faults are %v; want %q", entries, err, want)
		}
	}
}

func TestPIIPassesToGeneratedColumns(t *testing.T) {
	text := table.Of(table.KindString)
	users := project.SourceTable{
		Name: "users", Inputs: map[string][]string{"folded": {"email"}, "domain": {"folded"}, "loud": {"name"}},
		Schema: table.Schema{{Name: "email", Type: text}, {Name: "folded", Type: text}, {Name: "domain", Type: text}, {Name: "name", Type: text}, {Name: "loud", Type: text}},
	}
	dir := t.TempDir()
	testenv.Value(project.WriteSnapshot(dir, "shop", []project.SourceTable{users}))
	write(t, dir, "sluice.yaml", "sources: {shop: {url: 'postgres://db', pii: users.email}}")
	p, _ := project.Load(dir)
	if pii := p.Inputs().Tables[0].PII; !slices.Contains(pii, "folded") || !slices.Contains(pii, "domain") || slices.Contains(pii, "loud") {
		t.Errorf("pii is %v", pii)
	}
}
