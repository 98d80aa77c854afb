package operations

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

func TestRowsTooLongForTheMemoryHoldOneTableUntilThereIsMore(t *testing.T) {
	t.Parallel()
	url := testenv.Postgres(t)
	db := testenv.Value(pgx.Connect(t.Context(), url))
	defer db.Close(t.Context())
	exec := func(statements string) { testenv.Value(db.Exec(t.Context(), statements)) }
	exec(`CREATE TABLE docs (id int PRIMARY KEY, n int, body text); CREATE TABLE notes (id int PRIMARY KEY);
		INSERT INTO docs VALUES (1, 0, repeat('x', 1000000))`)
	p := sluicetest.New(t, nil)
	p.Configure("memory: 512MB\nsources: {shop: {url: %q, history: [docs]}}", url)
	p.Run("up", "--until-idle")
	exec(strings.Repeat("UPDATE docs SET n = n + 1; ", 50))
	exec("INSERT INTO notes VALUES (7)")

	_, err := p.Try("up", "--until-idle")
	testenv.WantError(t, err, "the rows of shop.docs_history are too long for this process's memory")
	testenv.Must(t, p.Prints([]string{"query", "SELECT id FROM shop.notes"}, "7"))
	if status, _ := p.Try("status"); strings.Contains(status, "next: sluice snapshot") {
		t.Errorf("status advises what would cost the history its changes:\n%s", status)
	}

	p.Write("sluice.yaml", strings.Replace(p.Read("sluice.yaml"), "512MB", "2GB", 1))
	p.Run("up", "--until-idle")
	testenv.Must(t, p.Prints([]string{"query", "SELECT COUNT(*), MAX(n), MIN(LENGTH(body)) FROM shop.docs_history WHERE _op = 'u'"}, "50,50,1000000"))
}
