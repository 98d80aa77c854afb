package console

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/testenv"
)

func TestADownloadThatFailsMidwayEndsInItsError(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	schema := table.Schema{{Name: "text", Type: table.Of(table.KindString)}}
	rows := func(yield func(table.Row, error) bool) {
		if yield(table.Row{table.String(strings.Repeat("x", 2*chunkBytes))}, nil) {
			yield(nil, errors.New("the warehouse went away"))
		}
	}
	source := func(take func(control.Rows) error) error { return control.Batch(schema, rows, take) }
	mux := http.NewServeMux()
	DownloadOp.Handle(mux, func(ctx context.Context, request DownloadRequest, reply control.Reply[[]byte]) error {
		return Download(ctx, request.Format, source, reply)
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	client := control.Client{URL: server.URL, HTTP: server.Client()}

	for format, streams := range map[string]bool{"csv": true, "parquet": false} {
		received := 0
		err := DownloadOp.Stream(t.Context(), client, DownloadRequest{Format: format}, func(chunk []byte) error {
			received += len(chunk)
			return nil
		})
		testenv.WantError(t, err, "the warehouse went away")
		if (received > 0) != streams {
			t.Errorf("%s: %d bytes came before the error", format, received)
		}
	}
	if left := testenv.Value(os.ReadDir(scratch)); len(left) > 0 {
		t.Errorf("the server has kept %v", left)
	}
	_, err := DownloadOp.Call(t.Context(), client, DownloadRequest{Format: "xlsx"})
	testenv.WantError(t, err, "csv or parquet")
}
