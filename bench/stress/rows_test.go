package stress

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"example.com/sluice/client"
	"example.com/sluice/internal/testenv"
)

// copyOf adds a model that copies and exports a table of shop.
func (s *site) copyOf(table string) {
	s.Write("models/core/"+table+".yaml", "merge_key: id\nexport: {key: id}\nquery: SELECT * FROM shop."+table)
}

// addDocuments fills a table with rows of 1 MB, which a model copies and exports.
func (s *site) addDocuments(count int) {
	s.exec(s.shop, "CREATE TABLE documents (id int PRIMARY KEY, n int, body text)")
	noise := make([]byte, 500_000)
	for id := range count {
		rand.Read(noise)
		s.exec(s.shop, fmt.Sprintf("INSERT INTO documents VALUES (%d, 0, '%x')", id, noise))
	}
	s.copyOf("documents")
}

// BenchmarkLongRows has as many as the budget admits. It changes a number in one of them at a time, then in all, and then
// each long value, twice.
func BenchmarkLongRows(b *testing.B) {
	const sum = "SELECT SUM(n) FROM core.documents"
	count := int(*capBytes / 10 * 9 / 20 / 1_010_000)
	s := newSite(b)
	s.addDocuments(count)
	s.start()
	s.stress(func() {
		for id := range 5 {
			s.exec(s.shop, fmt.Sprint("UPDATE documents SET n = 1 WHERE id = ", id))
			s.await(sum, fmt.Sprint(id+1))
		}
		for i, change := range []string{"", ", body = body || 'x'", ", body = body || 'y'"} {
			s.exec(s.shop, fmt.Sprint("UPDATE documents SET n = ", i+2, change))
			s.await(sum, fmt.Sprint(count*(i+2)))
			s.awaitFeature("documents:n", count-1, float64(i+2))
		}
		s.await("SELECT SUM(BYTE_LENGTH(body)) FROM core.documents", fmt.Sprint(count*1_000_002))
	})
}

// BenchmarkTooManyLongRows gets 400 of them in one transaction. Their table is held, and the source's other table goes on.
func BenchmarkTooManyLongRows(b *testing.B) {
	s := newSite(b)
	s.addDocuments(1)
	s.exec(s.shop, "CREATE SCHEMA more; CREATE UNLOGGED TABLE more.documents AS SELECT i, 0 AS n, body FROM documents, generate_series(1, 399) i")
	s.start()
	s.stress(func() {
		s.exec(s.shop, "INSERT INTO documents SELECT * FROM more.documents")
		s.exec(s.shop, "INSERT INTO notes VALUES (7)")
		s.await("SELECT id FROM shop.notes", "7")
		if status, _ := s.Try("status"); !strings.Contains(status, "too long for this process's memory") {
			b.Fatalf("status names no cause:\n%s", status)
		}
	})
}

func numbered(format string, count int) string {
	list := make([]string, count)
	for i := range list {
		list[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(list, ", ")
}

// BenchmarkManyColumns has 10,000 rows of 500 numbers, with a model and an export, and changes each row.
func BenchmarkManyColumns(b *testing.B) {
	s := newSite(b)
	s.exec(s.shop, "CREATE TABLE measures (id int PRIMARY KEY, "+numbered("c%d int", 500)+")")
	s.exec(s.shop, "INSERT INTO measures SELECT n, "+numbered("n * 7919 %% (1000 + %d)", 500)+" FROM generate_series(1, 10000) n")
	s.copyOf("measures")
	s.start()
	s.stress(func() {
		s.exec(s.shop, "UPDATE measures SET c0 = -1")
		s.await("SELECT SUM(c0) FROM core.measures", "-10000")
		s.awaitFeature("measures:c0", 10000, -1)
	})
}

func (s *site) awaitFeature(feature string, id int, want float64) {
	server, err := client.New(s.up.URL())
	testenv.Must(s, err)
	testenv.Eventually(s, func() error {
		found, err := server.GetFeatures(s.Context(), client.Entities{"id": {id}}, feature)
		if err != nil {
			return err
		}
		if got, _ := found[feature][0].Float64(); got != want {
			return fmt.Errorf("%s is %v, not %v", feature, got, want)
		}
		return nil
	})
}

// BenchmarkManyExports has six changes of one row pass through 200 exported models.
func BenchmarkManyExports(b *testing.B) {
	const models = 200
	s := newSite(b)
	s.exec(s.shop, "CREATE TABLE t (id bigint PRIMARY KEY, n bigint); INSERT INTO t SELECT n, 0 FROM generate_series(1, 1000) n")
	for i := range models {
		s.Write(fmt.Sprintf("models/core/m%d.yaml", i), fmt.Sprintf("merge_key: id\nexport: {key: id}\nquery: SELECT id, n + %d AS n FROM shop.t", i))
	}
	s.start()
	s.stress(func() {
		for n := 1; n <= 6; n++ {
			s.exec(s.shop, fmt.Sprintf("UPDATE t SET n = %d WHERE id = 1", n))
			for i := range models {
				s.awaitFeature(fmt.Sprintf("m%d:n", i), 1, float64(n+i))
			}
		}
	})
	b.ReportMetric(s.up.Metric("process_open_fds"), "files")
}
