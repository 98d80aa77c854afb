package e2e

import (
	"fmt"
	"strings"
	"testing"

	"example.com/sluice/client"
	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

// TestATableIsServedStraightFromKafka runs no loader and no model until the end.
func TestATableIsServedStraightFromKafka(t *testing.T) {
	db := newDatabase(t)
	url, exec := db.url, db.exec
	exec(`CREATE TABLE users (id int PRIMARY KEY, n int, bio text); ALTER TABLE users ALTER bio SET STORAGE EXTERNAL;
		INSERT INTO users VALUES (1, 10, 'a'), (2, 20, repeat('b', 9000)), (3, 30, NULL)`)
	p := sluicetest.New(t, nil)
	p.UseKafka()
	base := p.Read("sluice.yaml")
	export := func(columns string) {
		p.Write("sluice.yaml", fmt.Sprintf("%ssources: {app: {url: %q, partitions: 3, exports: {users: {columns: [%s]}}}}", base, url, columns))
	}
	export("n")
	const roles = "capture,export,sink,features"
	up := p.Up("--only", roles)
	serves := func(want ...string) {
		t.Helper()
		testenv.Eventually(t, func() error {
			return p.Prints([]string{"features", "get", "app.users", "1", "2", "3", "4", "5"}, want...)
		})
	}
	serves("1,10", "2,20", "3,30")
	exec("UPDATE users SET n = n + 1; UPDATE users SET id = 4 WHERE id = 1; DELETE FROM users WHERE id = 3")
	serves("2,21", "4,11")
	exec("INSERT INTO users VALUES (1, 1); TRUNCATE users; INSERT INTO users VALUES (2, 0, repeat('b', 9000)), (5, 0, 'e')")
	serves("2,0", "5,0")

	// Crashes, and full exports over all the changes since the snapshot, take no row back.
	highest := 0.0
	for round := range 4 {
		server, err := client.New(up.URL())
		must(t, err)
		for step := range 60 {
			if exec("UPDATE users SET n = n + 1"); step == 10*round {
				p.Run("features", "refill", "users")
			}
			found, err := server.GetFeatures(t.Context(), client.Entities{"id": {5}}, "users:n")
			must(t, err)
			n, err := found["users:n"][0].Float64()
			if must(t, err); n < highest {
				t.Fatalf("the row went back from %v to %v", highest, n)
			}
			highest = n
		}
		up.Kill()
		up = p.Up("--only", roles)
	}
	serves("2,240", "5,240")

	export("n, bio")
	testenv.Eventually(t, func() error {
		if status := p.Run("status"); !strings.Contains(status, "REPLICA IDENTITY FULL); run `sluice snapshot app.users`") {
			return fmt.Errorf("the status does not name the remedy:\n%s", status)
		}
		return nil
	})
	exec("ALTER TABLE users REPLICA IDENTITY FULL")
	p.Run("snapshot", "app.users")
	exec("UPDATE users SET n = 7")
	up.Interrupt()
	p.Run("up", "--until-idle")
	serves("2,7,"+strings.Repeat("b", 9000), "5,7,e")
	if got := p.Run("verify", "export:users"); got != "the store's users equals app.users\n" {
		t.Errorf("verify printed %q", got)
	}
}
