package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"testing"

	bq "cloud.google.com/go/bigquery"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"example.com/sluice/internal/sluicetest"
	"example.com/sluice/internal/testenv"
)

const everyType = `/* description: Every type */
SELECT id, TRUE AS b, 9223372036854775807 AS i, CAST(0.1 AS FLOAT64) + 0.2 AS f, NUMERIC '99999999999999999999999999999.999999999' AS n,
  BIGNUMERIC '1e-38' AS bn, 'é"\n' AS s, b'\x00\xff' AS y, DATE '0001-01-01' AS d, TIME '23:59:59.4' AS t,
  DATETIME '9999-12-31 23:59:59.999999' AS dt, TIMESTAMP '1969-12-31 23:59:59.000001' AS ts,
  INTERVAL '1-2 -3 4:5:6.000007' YEAR TO SECOND AS iv, JSON '{"a": [1, null]}' AS j, [1, 2] AS a,
  [STRUCT(TIMESTAMP '9999-12-31 23:59:59.999999' AS ` + "`at`" + `, ['x'] AS tags)] AS r, CAST(NULL AS STRING) AS nothing
FROM UNNEST(GENERATE_ARRAY(1, 600)) id`

// bearer is a transport that sends a token, unless that is empty.
type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); token != "" {
		r.Header.Set("Authorization", "Bearer "+string(token))
	}
	return http.DefaultTransport.RoundTrip(r)
}

func googleClient(t *testing.T, url, token string) *bq.Client {
	t.Helper()
	client, err := bq.NewClient(t.Context(), "any", option.WithEndpoint(url+"/bigquery/v2/"), option.WithHTTPClient(&http.Client{Transport: bearer(token)}))
	must(t, err)
	return client
}

// spellRows reads all that is left, in pages of a size.
func spellRows(t *testing.T, rows *bq.RowIterator, pageSize int) (spelt []string) {
	t.Helper()
	for rows.PageInfo().MaxSize = pageSize; ; {
		var row []bq.Value
		if err := rows.Next(&row); errors.Is(err, iterator.Done) {
			return spelt
		} else if err != nil {
			t.Fatal(err)
		}
		spelt = append(spelt, fmt.Sprint(row))
	}
}

func TestGooglesClientsReadTheEmbeddedWarehouse(t *testing.T) {
	t.Parallel()
	const read, publish = "read-0123456789abcdef", "publish-0123456789abcdef"
	p := sluicetest.New(t, nil)
	p.Write("models/core/types.sql", everyType)
	p.Write("models/core/few.sql", "/* strategy: view */ SELECT * FROM core.types WHERE id < 9")
	p.Run("up", "--until-idle")
	p.Configure(`security: {tokens: {publish: "${PUBLISH_TOKEN}", read: "${READ_TOKEN}"}}`)
	p.Setenv("PUBLISH_TOKEN", publish)
	p.Setenv("READ_TOKEN", read)
	url := p.Start().URL()

	t.Run("Python", func(t *testing.T) {
		testenv.Output(t, exec.Command(sluicetest.Peer(t, "bigquery", "python"), "testdata/bigquery_client.py", url, read))
	})

	t.Run("Go", func(t *testing.T) {
		client := googleClient(t, url, read)
		var want []string
		for id := range 600 {
			want = append(want, fmt.Sprint("[", id+1, " true 9223372036854775807 0.30000000000000004 99999999999999999999999999999999999999/1000000000 ",
				"1/100000000000000000000000000000000000000 é\"\n [0 255] 0001-01-01 23:59:59.400000000 9999-12-31T23:59:59.999999000 ",
				`1969-12-31 23:59:59.000001 +0000 UTC 1-2 -3 4:5:6.000007 {"a":[1,null]} [1 2] [[9999-12-31 23:59:59.999999 +0000 UTC [x]]] <nil>]`))
		}
		query := client.Query("SELECT * FROM core.types WHERE id > ? AND s != ? ORDER BY id")
		query.Parameters = []bq.QueryParameter{{Value: 0}, {Value: "?"}}
		job := testenv.Value(query.Run(t.Context()))
		for name, rows := range map[string]*bq.RowIterator{"query": testenv.Value(query.Read(t.Context())), "job": testenv.Value(job.Read(t.Context()))} {
			if diff := cmp.Diff(want, spellRows(t, rows, 70)); diff != "" {
				t.Errorf("by %s: %.2000s", name, diff)
			}
		}
		types := client.Dataset("core").Table("types")
		if got := spellRows(t, types.Read(t.Context()), 250); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("the table has %d rows, such as %v", len(got), got[:1])
		}
		testenv.WantError(t, types.Delete(t.Context()), "403", "only reads")
		for token, status := range map[string]string{"": "401", publish: "403"} {
			_, err := googleClient(t, url, token).Query("SELECT 1").Read(t.Context())
			testenv.WantError(t, err, status)
		}
	})
}
