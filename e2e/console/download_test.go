package console

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"example.com/sluice/internal/parquet"
	"example.com/sluice/internal/testenv"
)

// manyRows are more than a page shows, and fill several chunks.
const manyRows = 12_000

// downloadsFolder has the browser save files in a new folder.
func (b *browser) downloadsFolder() string {
	dir := b.TempDir()
	_, err := chromedp.Call(b.tab, cdpbrowser.SetDownloadBehavior, cdpbrowser.SetDownloadBehaviorParams{
		Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir,
	})
	b.must(err)
	return dir
}

// download presses a format's button, and returns the path of the file.
func (b *browser) download(dir, format string) (path string) {
	b.Helper()
	b.click(".downloads button", format)
	b.see(".downloads", "Downloaded", "."+strings.ToLower(format))
	testenv.Eventually(b.T, func() error {
		found, err := filepath.Glob(filepath.Join(dir, "*."+strings.ToLower(format)))
		if err != nil || len(found) != 1 {
			return fmt.Errorf("the %s files are %v (%w)", format, found, err)
		}
		path = found[0]
		return nil
	})
	return path
}

func downloadResults(a *analyst) {
	dir := a.downloadsFolder()
	a.query(fmt.Sprintf(`SELECT n, -%s AS low, NUMERIC '-0.000000001' AS tiny,
  '=1+1' AS formula, 'é,"\n' AS text, '' AS blank, CAST(NULL AS STRING) AS nothing
FROM UNNEST(GENERATE_ARRAY(1, %d)) AS n
ORDER BY n`, largest, manyRows))
	a.see(".result .note", "first 1,000 rows")

	var want strings.Builder
	want.WriteString("\ufeff" + `"n","low","tiny","formula","text","blank","nothing"` + "\n")
	for n := 1; n <= manyRows; n++ {
		fmt.Fprintf(&want, "%d,-%s,-0.000000001,\"'=1+1\",\"é,\"\"\n\",\"\",\n", n, largest)
	}
	if got := testenv.ReadFile(a.T, a.download(dir, "CSV")); got != want.String() {
		a.Errorf("the CSV has %d bytes, want %d; it begins %.200q", len(got), want.Len(), got)
	}

	file, err := parquet.OpenAsCSV(a.Context(), a.download(dir, "Parquet"))
	a.must(err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	a.must(err)
	wantLast := fmt.Sprintf("%d|-%s|-0.000000001|=1+1|é,\"\n||", manyRows, largest)
	if last := strings.Join(rows[len(rows)-1], "|"); len(rows) != manyRows+1 || last != wantLast {
		a.Errorf("the Parquet file has %d lines, and ends in %q", len(rows), last)
	}
	a.shoot("sql-download")

	for token, status := range map[string]int{"": http.StatusUnauthorized, publishToken: http.StatusForbidden} {
		body := strings.NewReader(`{"sql": "SELECT 1", "format": "csv"}`)
		request, err := http.NewRequestWithContext(a.Context(), http.MethodPost, a.origin+"/v1/control/console-download", body)
		a.must(err)
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Authorization", "Bearer "+token)
		reply, err := a.front.Client().Do(request)
		a.must(err)
		reply.Body.Close()
		if reply.StatusCode != status {
			a.Errorf("a download with the token %q got %s", token, reply.Status)
		}
	}
}

func failDownloads(a *analyst) {
	dir := a.downloadsFolder()
	a.query("SELECT 1 AS n")
	a.front.inject("console-download", loseLastLine)
	a.click(".downloads button", "CSV")
	a.see(".result .problem", "No file was saved", "cut off")
	a.front.inject("console-download", nil)

	// The query works for the page, and fails when it runs again for the file.
	a.query("SELECT IF(n = 2, ERROR('a bad row'), n) AS n FROM events.pings")
	a.see(".result", "No rows")
	a.project.Write("pings.jsonl", `{"n": 1}`+"\n"+`{"n": 2}`)
	a.project.Run("publish", "pings", "pings.jsonl")
	testenv.Eventually(a.T, func() error {
		return a.project.Prints([]string{"query", "SELECT COUNT(*) FROM events.pings"}, "2")
	})
	for _, format := range []string{"CSV", "Parquet"} {
		a.click(".downloads button", format)
		a.see(".result .problem", "No file was saved", "a bad row")
	}

	// Files are saved in order, so any of those would be here before this one.
	a.query("SELECT 1, 1 AS twice, 2 AS twice FROM events.pings WHERE FALSE")
	a.download(dir, "Parquet")
	if files, err := os.ReadDir(dir); err != nil || len(files) != 1 {
		a.Errorf("the folder has %v (%v), want only the last file", files, err)
	}
}
