package sqlite_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/store/sqlite"
	"example.com/sluice/internal/store/storetest"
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
