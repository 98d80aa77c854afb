package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/sluice/internal/change"
)

func TestAColumnGeneratedFromAHiddenOneIsLeftOut(t *testing.T) {
	onBoth(t, `CREATE TABLE t (id int PRIMARY KEY, pw varchar(20), loud varchar(20) AS (upper(pw)) STORED,
		echo varchar(40) AS (concat(loud, loud)) VIRTUAL, twice int AS (2 * id) STORED); INSERT INTO t (id, pw) VALUES (1, 'a')`, func(f *fixture) {
		f.Config.Hiding.Exclude = []string{"t.pw"}
		f.Sync()
		f.exec("INSERT INTO t (id, pw) VALUES (2, 'b')")
		f.Sync()
		f.Must(f.Holds("t", "1|2", "2|4"))
		f.Warns("column echo of table")
	})
}

func TestANewGeneratedColumnNeverPassesWithAHiddenValue(t *testing.T) {
	for name, then := range map[string]string{"stays": "DO 0", "goes": "ALTER TABLE t DROP loud"} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, "CREATE TABLE t (id int PRIMARY KEY, pw varchar(20), plain varchar(20))", func(f *fixture) {
				f.Config.Hiding.Exclude = []string{"t.pw"}
				changes := 0
				f.OnChange = func(_ string, c change.Change) {
					if changes++; strings.Contains(fmt.Sprint(c.Row), "SECRET") {
						f.Errorf("Kafka has %v", c.Row)
					}
				}
				running := f.Start()
				running.Sync()
				f.exec("ALTER TABLE t ADD loud varchar(20) AS (upper(pw)) VIRTUAL; INSERT INTO t (id, pw) VALUES (1, 'secret'); " + then)
				running.Sync()
				f.exec("ALTER TABLE t MODIFY plain varchar(20) AS (upper(pw)) STORED; INSERT INTO t (id, pw) VALUES (2, 'secret')")
				running.Sync()
				running.Stop()
				if f.Must(f.Holds("t", "1", "2")); changes == 0 {
					f.Error("no change was seen")
				}
			})
		})
	}
}
