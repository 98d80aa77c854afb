package stress

import (
	"bufio"
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/sluice/internal/testenv"
)

const (
	paddedRows = 100_000
	padded     = `CREATE TABLE t (id bigint PRIMARY KEY, u bigint, pad text);
		INSERT INTO t SELECT n, n % 1000, repeat(md5(n::text), 4) FROM generate_series(1, 100000) n`
)

// BenchmarkRunawayQuery forgets a join's condition.
func BenchmarkRunawayQuery(b *testing.B) {
	s := newSite(b)
	s.exec(s.shop, padded)
	s.start()
	s.stress(func() {
		for _, aggregate := range []string{"STRING_AGG", "ARRAY_AGG", "STRING_AGG"} {
			_, err := s.Try("query", fmt.Sprintf("SELECT a.u, %s(b.pad) FROM shop.t a, shop.t b GROUP BY 1", aggregate))
			if err == nil || !strings.Contains(err.Error(), "memory") {
				b.Fatalf("%s gives %v", aggregate, err)
			}
		}
	})
}

// BenchmarkOpenQuery leaves a result unread while its table changes, and then reads it.
func BenchmarkOpenQuery(b *testing.B) {
	s := newSite(b)
	s.exec(s.shop, padded)
	s.start()
	change := time.NewTicker(time.Second)
	defer change.Stop()
	go func() {
		for step := 0; ; step++ {
			select {
			case <-b.Context().Done():
				return
			case <-change.C:
			}
			_, err := s.shop.Exec(b.Context(), "UPDATE t SET pad = reverse(pad) WHERE id % 50 = $1", step%50)
			if err != nil && b.Context().Err() == nil {
				b.Error(err)
			}
		}
	}()
	s.stress(func() {
		query := s.Command("query", "--format", "csv", "SELECT * FROM shop.t")
		output, err := query.StdoutPipe()
		testenv.Must(b, err)
		testenv.Must(b, query.Start())
		time.Sleep(4 * *length)
		lines := 0
		for scanner := bufio.NewScanner(output); scanner.Scan(); {
			lines++
		}
		if err := query.Wait(); err != nil || lines != 1+paddedRows {
			b.Fatalf("the query gave %d lines, and %v", lines, err)
		}
	})
}
