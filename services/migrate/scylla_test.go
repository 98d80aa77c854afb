package migrate

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/sluice/internal/migration"
	"example.com/sluice/internal/testenv"
)

func TestAKeyspaceOfScyllas(t *testing.T) {
	source, target := testenv.NewScylla(t), testenv.NewScylla(t)
	from, to := testenv.Keyspace(t), testenv.Keyspace(t)
	session := testenv.CQL(t, testenv.Cassandra(t))
	for _, statement := range []string{
		"CREATE KEYSPACE KS WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
		"CREATE TABLE KS.t (k int, c int, v int, PRIMARY KEY (k, c))",
		"CREATE TABLE KS.t_scylla_cdc_log (k int PRIMARY KEY, n counter)", // which could not be copied
		"INSERT INTO KS.t (k, c, v) VALUES (1, 1, 1)",
	} {
		testenv.Must(t, session.Query(strings.Replace(statement, "KS", from, 1)).Exec())
	}
	target.Refuse("^INSERT", "Cannot provide a timestamp more than 3 days into the future")
	var notes []string
	err := Run(t.Context(), Config{
		Work: migration.Copy, Tables: []string{from}, State: filepath.Join(t.TempDir(), DefaultState),
		From: Endpoint{Hosts: []string{source.Address}}, To: Endpoint{Hosts: []string{target.Address}, Keyspace: to},
		Logger: testenv.Logger(t), Note: func(note string) { notes = append(notes, note) },
		Progress: func(Progress) {}, Done: func(migration.Report) {},
	})
	testenv.WantError(t, err, `{"k": 1, "c": 1}`, "3 days into the future")
	if !slices.ContainsFunc(notes, func(note string) bool { return strings.Contains(note, "t_scylla_cdc_log is ScyllaDB's own") }) {
		t.Errorf("the notes are %q", notes)
	}
}

func TestOnlyATableBesideItsBaseIsScyllasOwn(t *testing.T) {
	k := &keyspace{tables: []*table{{Name: "t"}}}
	for name, want := range map[string]bool{"t": false, "t$paxos": true, "t_scylla_cdc_log": true, "u_scylla_cdc_log": false} {
		if got := k.keptByScylla(name); got != want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
