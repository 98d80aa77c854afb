package models

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"example.com/sluice/bench"
	"example.com/sluice/internal/sluicetest"
)

var checkedModels = flag.Int("models", 10_000, "how many models BenchmarkCheck makes")

const eventSchema = `{"type": "record", "name": "Sale", "fields": [{"name": "id", "type": "long"}, {"name": "total", "type": "long"}]}`

// queries returns ten layers of queries that give (id, total). Each joins two of the layer before.
func queries(n int, input string, ref func(model int) string) []string {
	random, width := rand.New(rand.NewPCG(1, 0)), n/10
	texts := make([]string, n)
	for i := range texts {
		a, b := input, input
		if layer := i / width * width; layer > 0 {
			a, b = ref(layer-1-random.IntN(width)), ref(layer-1-random.IntN(width))
		}
		texts[i] = fmt.Sprintf("SELECT a.id, MAX(COALESCE(b.total, 0) + a.total) AS total FROM %s a LEFT JOIN %s b ON b.id = a.id WHERE a.total < %d GROUP BY a.id", a, b, 10_000+i)
	}
	return texts
}

// layeredFiles is a project of keyed models over one topic.
func layeredFiles(n int) map[string]string {
	files := map[string]string{"topics/sales.yaml": "schema: sale.avsc\n", "schemas/sale.avsc": eventSchema}
	for i, query := range queries(n, "events.sales", func(model int) string { return fmt.Sprint("core.m", model) }) {
		files[fmt.Sprintf("models/core/m%d.yaml", i)] = "merge_key: id\nquery: " + query + "\n"
	}
	return files
}

// BenchmarkCheck gives both tools one graph, from cold. Sluice also resolves every column and type, which dbt does not.
func BenchmarkCheck(b *testing.B) {
	p := sluicetest.New(b, nil)
	for path, content := range layeredFiles(*checkedModels) {
		p.Write(path, content)
	}
	d := newDBT(b, filepath.Join(b.TempDir(), "empty.duckdb"))
	for i, query := range queries(*checkedModels, "events.sales", func(model int) string { return fmt.Sprintf("{{ ref('m%d') }}", model) }) {
		d.write(fmt.Sprintf("models/m%d.sql", i), query)
	}

	ours := bench.Measure(b, p.Command("check"))
	if output := p.Run("check"); !strings.HasSuffix(output, fmt.Sprintf(" %d models\n", *checkedModels)) {
		b.Fatalf("check printed %q", output)
	}
	theirs := d.call("--no-populate-cache", "compile", "--no-introspect")
	for name, usage := range map[string]bench.Usage{"sluice": ours, "dbt": theirs} {
		b.ReportMetric(usage.Wall.Seconds(), name+"-s")
		b.ReportMetric(usage.CPU.Seconds(), name+"-cpu-s")
		b.ReportMetric(usage.PeakMB, name+"-MB")
	}
	b.ReportMetric(0, "ns/op")
}
