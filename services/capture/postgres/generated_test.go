package postgres_test

import (
	"fmt"
	"testing"

	"example.com/sluice/internal/change"
	"example.com/sluice/services/capture/postgres"
)

func TestGeneratedColumnsArrive(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (id int PRIMARY KEY, cents numeric(10, 1) GENERATED ALWAYS AS (price * 1.005) STORED, price numeric,
			"Odd ""name" text COLLATE "C", loud text GENERATED ALWAYS AS (upper("Odd ""name")) STORED, doc jsonb,
			words tsvector GENERATED ALWAYS AS (to_tsvector('english', doc->>'text')) STORED, one int GENERATED ALWAYS AS (1) STORED);
		CREATE TABLE log (n int, twice int GENERATED ALWAYS AS (2 * n) STORED);
		INSERT INTO t (id, price, "Odd ""name", doc) VALUES (0, 100.1, 'é a', '{"text": "running dogs"}')`)
	f.Only = []string{"id", "cents", "loud", "words", "one"}
	matches := func() {
		t.Helper()
		f.Sync()
		f.Must(f.Holds("t", texts(t, f.conn, "SELECT id, trim_scale(cents), loud, words, one FROM t")...))
	}
	matches()
	snapshot := f.SnapshotID("t")
	var seen []string
	f.OnChange = func(name string, c change.Change) {
		if name == "log" || c.Op == change.Update && c.Key[0].Int64() == 0 {
			seen = append(seen, c.Row[1].String())
		}
	}
	f.exec(`INSERT INTO t (id, price, "Odd ""name", doc) SELECT n, n / 7.0, 'é,"{\' || n, '{"text": "cats"}' FROM generate_series(1, 2000) n;
		INSERT INTO t (id) VALUES (-1); UPDATE t SET id = -2 WHERE id = 2; DELETE FROM t WHERE id = 3; INSERT INTO log VALUES (21)`)
	f.exec("UPDATE t SET price = 200 WHERE id = 0")
	f.exec("UPDATE t SET price = 400 WHERE id = 0")
	if matches(); fmt.Sprint(seen) != "[42 201 402]" || f.SnapshotID("t") != snapshot {
		t.Errorf("the changes had %v; want each with the value of its own time, and no snapshot", seen)
	}
	f.OnChange = nil
	f.exec("UPDATE t SET price = 1; ALTER TABLE t RENAME price TO cost; UPDATE t SET cost = 2 WHERE id < 9")
	matches()
	f.exec("ALTER TABLE t ALTER cents DROP EXPRESSION; UPDATE t SET cost = 3")
	matches()
}

func TestColumnsGeneratedFromLongValues(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (id int PRIMARY KEY, title text, body text, sum text GENERATED ALWAYS AS (md5(title || body)) STORED);
		INSERT INTO t SELECT n, 'first', `+toasted(1)+` FROM generate_series(1, 3) n`)
	f.Only = []string{"id", "title", "body", "sum"}
	f.Sync()
	snapshot := f.SnapshotID("t")
	f.exec("UPDATE t SET title = 'second'")
	f.exec("UPDATE t SET id = 4 WHERE id = 2; DELETE FROM t WHERE id = 3")
	f.Sync()
	if f.Must(f.matches("t")); f.SnapshotID("t") != snapshot {
		t.Error("the table was read again")
	}
}

func TestAColumnGeneratedFromAHiddenOneIsLeftOut(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (id int PRIMARY KEY, email text, folded text GENERATED ALWAYS AS (lower(email)) STORED,
		twice int GENERATED ALWAYS AS (2 * id) STORED); INSERT INTO t VALUES (1, 'A@example.com')`)
	f.Config.Hiding.Exclude = []string{"t.email"}
	f.Sync()
	f.exec("INSERT INTO t VALUES (2, 'B@example.com')")
	f.Sync()
	f.Must(f.Holds("t", "1|2", "2|4"))
	f.Warns("column folded of table public.t is not captured")
}

func TestAChangeNeverHasTheGeneratedValueOfAnother(t *testing.T) {
	f := newFixture(t, `CREATE TABLE t (id int PRIMARY KEY, title text, body text,
			head text GENERATED ALWAYS AS (title || (length(body) > 9)::int::text) STORED, size int GENERATED ALWAYS AS (length(body)) STORED);
		INSERT INTO t SELECT n, 'a', `+toasted(1)+` FROM generate_series(1, 3) n`)
	f.Only = []string{"id", "head", "size"}
	f.Sync()
	var seen []string
	f.OnChange = func(_ string, c change.Change) {
		if c.Op == change.Update {
			seen = append(seen, fmt.Sprint(c.Key[0], ":", c.Row[3], c.Row[5:]))
		}
	}
	f.exec("UPDATE t SET title = 'b' WHERE id = 1; UPDATE t SET title = 'c' WHERE id = 1")
	f.exec("UPDATE t SET title = 'd' WHERE id = 2; UPDATE t SET body = 'short' WHERE id = 2")
	f.exec("UPDATE t SET title = 'e' WHERE id = 3; DELETE FROM t WHERE id = 3")
	f.Sync()
	f.Must(f.Holds("t", texts(t, f.conn, "SELECT id, head, size FROM t")...))
	if got, want := fmt.Sprint(seen), "[1:b1 [] 1:c1 [] 2:NULL [unavailable] 2:d0 [NULL] 3:NULL [unavailable]]"; got != want {
		t.Errorf("the changes had %s; want %s", got, want)
	}
}

func TestAChangeNeverHasTheGeneratedValueOfAFarLaterOne(t *testing.T) {
	overwriteFarAhead(t, "[1:b1 2:NULL 3:NULL 4:c1 5:NULL 5:d0 2:b0]")
}

func TestPastTheLookAheadOnlyARowsLastWriterHasItsGeneratedValue(t *testing.T) {
	postgres.LimitLookAhead(t, 40_000)
	t.Run("alone", func(t *testing.T) { overwriteFarAhead(t, "[1:b1 2:NULL 3:NULL 4:NULL 5:NULL 5:d0 2:b0]") })
}

// overwriteFarAhead replaces long inputs further off than the changes that are computed together.
func overwriteFarAhead(t *testing.T, want string) {
	f := newFixture(t, `CREATE TABLE other (n int); CREATE TABLE t (id int PRIMARY KEY, title text, body text,
			head text GENERATED ALWAYS AS (title || (length(body) > 9)::int::text) STORED);
		INSERT INTO t SELECT n, 'a', `+toasted(1)+` FROM generate_series(1, 6) n`)
	f.Sync()
	var seen []string
	f.OnChange = func(name string, c change.Change) {
		if name == "t" && c.Op == change.Update {
			seen = append(seen, fmt.Sprint(c.Key[0], ":", c.Row[3]))
		}
	}
	f.exec("UPDATE t SET title = 'b' WHERE id <= 3")
	f.exec("BEGIN; SAVEPOINT s; UPDATE t SET title = 'c' WHERE id = 4; COMMIT")
	f.exec("UPDATE t SET title = 'd' WHERE id = 5; INSERT INTO other SELECT generate_series(1, 3000); UPDATE t SET body = 'short' WHERE id = 5")
	f.exec("UPDATE t SET body = 'short' WHERE id = 2")
	f.exec("DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (3, 'b', 'short')")
	if f.Sync(); fmt.Sprint(seen) != want {
		t.Errorf("the changes had %s; want %s", seen, want)
	}
}
