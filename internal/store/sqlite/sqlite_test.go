package sqlite_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/store/sqlite"
	"example.com/sluice/internal/store/storetest"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
)

func TestConformance(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder", "store.db")
	storetest.Run(t, storetest.Backend{
		Open: func(t *testing.T) store.Features {
			s, err := sqlite.Open(t.Context(), path)
			if err != nil {
				t.Fatal(err)
			}
			return s
		},
		Exec: func(t *testing.T, statement string) {
			db, err := sql.Open("sqlite3", path)
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			if _, err := db.ExecContext(t.Context(), statement); err != nil {
				t.Fatal(err)
			}
		},
	})
}

func TestFileIsPrivateAndAtTheGivenPath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "100% odd?#", "store.db")
	s, err := sqlite.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	if info.Size() == 0 || info.Mode().Perm() != 0o600 {
		t.Errorf("the file has %d bytes and mode %v, want a database with mode 0600", info.Size(), info.Mode())
	}
}

func TestTheFirstReleasesTombstonesStillKeepLateWritesOut(t *testing.T) {
	ctx, path := t.Context(), filepath.Join(t.TempDir(), "store.db")
	column := func(name string, kind table.Kind) table.Column { return table.Column{Name: name, Type: table.Of(kind)} }
	s := testenv.Value(sqlite.Open(ctx, path))
	defined := testenv.Value(s.Define(ctx, store.Table{
		Name: "Spend", Generation: 1, Model: table.Name{Dataset: "m", Table: "spend"},
		Features: table.Schema{column("total", table.KindInt64)},
		Key:      table.Schema{column("who", table.KindString), column("n", table.KindInt64), column("raw", table.KindBytes)},
	}, false))
	testenv.Must(t, s.Close())
	db := testenv.Value(sql.Open("sqlite3", path))
	defer db.Close()
	testenv.Value(db.ExecContext(ctx, `ALTER TABLE spend ADD COLUMN _sluice_deleted INTEGER;
		INSERT INTO spend VALUES ('gone', 1, x'00ff', NULL, 5, 1, 1), ('kept', 1, x'00ff', 7, 5, 1, 0)`))

	s = testenv.Value(sqlite.Open(ctx, path))
	defer s.Close()
	key := func(who string) table.Row {
		return table.Row{table.String(who), table.Int64(1), table.Bytes([]byte{0, 255})}
	}
	for _, stamp := range []int64{5, 6} {
		testenv.Must(t, s.Apply(ctx, defined, []store.Write{{Key: key("gone"), Values: table.Row{table.Int64(1)}, Stamp: stamp}}))
		found := testenv.Value(s.Get(ctx, defined, []table.Row{key("gone"), key("kept")}))
		if (found[0].Values != nil) != (stamp == 6) || found[1].Stamp != 5 {
			t.Errorf("after a write at %d the store has %v", stamp, found)
		}
	}
}
