package bqapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/sluice/internal/query"
	"example.com/sluice/internal/sql/analyze"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
	"example.com/sluice/internal/warehouse/duckdb"
	"example.com/sluice/services/bqapi"
)

type noTables struct{}

func (noTables) Names() []table.Name    { return nil }
func (noTables) IsView(table.Name) bool { return false }
func (noTables) Find(_ context.Context, name table.Name) (query.Table, error) {
	return query.Table{}, &query.NotFoundError{Table: name}
}

// serve returns a function that calls a new service under a project's path.
func serve(t testing.TB) func(method, path, body string) (int, string) {
	w := testenv.Value(duckdb.Open(context.Background(), duckdb.Config{}))
	resolver := query.Resolver{Analyzer: testenv.Value(analyze.New()), Catalog: noTables{}}
	s := bqapi.New(func(context.Context) (bqapi.Session, error) {
		return bqapi.Session{Resolver: resolver, Read: w.Read}, nil
	}, t.TempDir())
	t.Cleanup(func() {
		s.Close()
		w.Close()
	})
	return func(method, path, body string) (int, string) {
		reply := httptest.NewRecorder()
		s.ServeHTTP(reply, httptest.NewRequest(method, bqapi.Prefix+"projects/p"+path, strings.NewReader(body)))
		return reply.Code, reply.Body.String()
	}
}

const endless = `SELECT COUNTIF(a * b = c) FROM UNNEST(GENERATE_ARRAY(1, 99999)) a, UNNEST(GENERATE_ARRAY(1, 99999)) b, UNNEST(GENERATE_ARRAY(1, 99999)) c`

func TestReplies(t *testing.T) {
	call := serve(t)
	job := func(id, more, text string) string {
		return fmt.Sprintf(`{"jobReference": {"jobId": %q}, "configuration": {%s "query": {"query": %q}}}`, id, more, text)
	}
	for _, c := range []struct {
		method, path, body string
		status             int
		want               string
	}{
		{"POST", "/queries", `{"query": "SELECT [STRUCT(TIMESTAMP '1969-12-31 23:59:58.5' AS t)] AS a"}`, 200, `"rows":[{"f":[{"v":[{"v":{"f":[{"v":"-1.5"}]}}]}]}]`},
		{"POST", "/jobs", job("many", "", "SELECT n FROM UNNEST(GENERATE_ARRAY(0, 999)) n ORDER BY n"), 200, `"jobId":"many"`},
		{"POST", "/jobs", job("many", "", "SELECT 1"), 409, "duplicate"},
		{"GET", "/queries/many?startIndex=513&maxResults=1", "", 200, `"totalRows":"1000","totalBytesProcessed":"0","pageToken":"514","rows":[{"f":[{"v":"513"}]}]`},
		{"GET", "/queries/many?pageToken=-1", "", 400, "no page's token"},
		{"GET", "/queries/other", "", 404, "notFound"},
		{"POST", "/jobs", job("slow", `"jobTimeoutMs": "50",`, endless), 200, `"jobId":"slow"`},
		{"GET", "/queries/slow?timeoutMs=60000", "", 400, "longer than its timeout"},
		{"POST", "/queries", `{"query": "SELECT ?, ?", "queryParameters": [{"parameterType": {"type": "INT64"}}]}`, 400, "2 question marks"},
		{"POST", "/queries", `{"query": "SELECT @n", "queryParameters": [{"name": "n", "parameterType": {"type": "INT64"}, "parameterValue": {"value": "x"}}]}`, 400, `parameter \"n\"`},
		{"POST", "/queries", `{"query": "SELECT SESSION_USER()", "dryRun": true}`, 400, "not supported by the embedded warehouse"},
		{"POST", "/queries", `{"query": "` + strings.Repeat(" ", 11<<20), 400, "too large"},
	} {
		if status, body := call(c.method, c.path, c.body); status != c.status || !strings.Contains(body, c.want) {
			t.Errorf("%s %s %.200s\ngives %d %.400s; want %d with %s", c.method, c.path, c.body, status, body, c.status, c.want)
		}
	}
}

func TestTooManyQueriesAreRefused(t *testing.T) {
	call := serve(t)
	for n := 1; n <= 101; n++ {
		status, body := call("POST", "/queries", fmt.Sprintf(`{"query": %q, "timeoutMs": 0}`, endless))
		if refused := status == http.StatusTooManyRequests; refused != (n == 101) {
			t.Fatalf("query %d gives %d %s", n, status, body)
		}
	}
}

func FuzzParameters(f *testing.F) {
	f.Add(`{"name": "p", "parameterType": {"type": "ARRAY", "arrayType": {"type": "STRUCT", "structTypes": [{"name": "a", "type": {"type": "DATE"}}]}},
		"parameterValue": {"arrayValues": [{"structValues": {"a": {"value": "2026-01-05"}}}, null]}}`)
	call := serve(f)
	f.Fuzz(func(t *testing.T, parameter string) {
		if status, body := call("POST", "/queries", `{"query": "SELECT @p IS NULL", "queryParameters": [`+parameter+`]}`); !json.Valid([]byte(body)) || status >= 500 {
			t.Errorf("%d %s", status, body)
		}
	})
}
