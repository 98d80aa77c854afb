package features_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/store"
	"example.com/sluice/internal/store/sqlite"
	"example.com/sluice/internal/table"
	"example.com/sluice/services/features"
)

// written is the stamp of every row that a test writes.
var written = time.Date(2025, 1, 2, 3, 4, 5, 678901000, time.UTC)

// server is a service on a store of its own, with a clock that only the test moves.
type server struct {
	testing.TB
	*features.Service
	store store.Features
	now   time.Time
}

func column(name string, kind table.Kind) table.Column {
	return table.Column{Name: name, Type: table.Of(kind)}
}

// newServer has the tables spend, keyed by user_id, and member, keyed by user_id and guild.
func newServer(t testing.TB) *server {
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "store.db"))
	s := &server{TB: t, store: db, now: written}
	s.must(err)
	t.Cleanup(func() { s.must(db.Close()) })
	s.Service = features.New(features.Config{Store: db, Now: func() time.Time { return s.now }})
	user := column("user_id", table.KindString)
	s.fill("spend", 1, 1, table.Schema{user, column("total", table.KindFloat64), column("n", table.KindInt64)},
		table.Row{table.String("u1"), table.Float64(2), table.Int64(3)}, table.Row{table.String("u2"), table.Null, table.Int64(1 << 62)})
	s.fill("member", 1, 2, table.Schema{user, column("guild", table.KindInt64), column("n", table.KindInt64)},
		table.Row{table.String("u1"), table.Int64(1<<53 + 1), table.Int64(7)})
	return s
}

func (s *server) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// fill defines a table whose first keys columns are its key, and writes rows to it.
func (s *server) fill(name string, generation int64, keys int, schema table.Schema, rows ...table.Row) {
	s.Helper()
	t, err := s.store.Define(s.Context(), store.Table{
		Name: name, Model: table.Name{Dataset: "derived", Table: "user_" + name}, Key: schema[:keys], Features: schema[keys:], Generation: generation,
	}, true)
	s.must(err)
	var writes []store.Write
	for _, row := range rows {
		writes = append(writes, store.Write{Key: row[:keys], Values: row[keys:], Stamp: written.UnixMicro() + generation - 1})
	}
	s.must(s.store.Apply(s.Context(), t, writes))
}

func (s *server) post(body string) (int, string) {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/get-online-features", strings.NewReader(body)))
	return w.Code, w.Body.String()
}

// expect compares the reply's columns with lines like `name [values] [statuses]`.
func (s *server) expect(body string, want ...string) {
	s.Helper()
	code, text := s.post(body)
	var reply struct {
		Metadata struct {
			Names []string `json:"feature_names"`
		}
		Results []struct{ Values, Statuses json.RawMessage }
	}
	if err := json.Unmarshal([]byte(text), &reply); err != nil || code != http.StatusOK {
		s.Fatalf("status %d, error %v: %s", code, err, text)
	}
	var got []string
	for i, r := range reply.Results {
		got = append(got, reply.Metadata.Names[i]+" "+string(r.Values)+" "+strings.ReplaceAll(string(r.Statuses), `"`, ""))
	}
	if got, want := strings.Join(got, "\n"), strings.Join(want, "\n"); got != want {
		s.Errorf("%s gave\n%s\nwant\n%s", body, got, want)
	}
}

func (s *server) refuses(body string, status int, message string) {
	s.Helper()
	code, text := s.post(body)
	var reply struct{ Error string }
	if err := json.Unmarshal([]byte(text), &reply); err != nil || code != status || !strings.Contains(reply.Error, message) {
		s.Errorf("%.100s gave %d %.300s, want %d with %q", body, code, text, status, message)
	}
}
