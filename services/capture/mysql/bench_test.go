package mysql_test

import (
	"context"
	"fmt"
	"testing"

	"example.com/sluice/internal/testenv"
	"example.com/sluice/services/capture"
	"example.com/sluice/services/capture/mysql"
)

// BenchmarkSource reads rows of 8 columns both ways, with no Kafka.
func BenchmarkSource(b *testing.B) {
	const rows, perTransaction = 200_000, 100
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	server := testenv.MySQL.Shared(b)
	name := server.Database(b)
	conn := connect(b, server, name)
	must(run(conn, "CREATE TABLE t (id bigint PRIMARY KEY, a int, b bigint, price decimal(12,2), ratio double, state varchar(20), note text, at datetime(6))"))
	open := func(resume string) (capture.Source, capture.Table, capture.Boundary) {
		source, err := mysql.Opener(mysql.Config{URL: server.URL(name)})(b.Context())
		must(err)
		from, err := source.Attach(b.Context(), capture.Reader{}, resume)
		must(err)
		catalog, err := source.Describe(b.Context())
		must(err)
		_, err = source.Watch(b.Context(), []capture.TableName{catalog.Tables[0].Name})
		must(err)
		return source, catalog.Tables[0], from
	}
	source, described, from := open("")
	defer source.Close()
	for first := 0; first < rows; first += perTransaction {
		must(run(conn, fmt.Sprintf("INSERT INTO t SELECT %d + n, n, n * 1000003, n / 7, n / 3e0, 'settled', REPEAT(n, 16), NOW(6) FROM %s", first, numbers(perTransaction))))
	}
	measure := func(name string, read func()) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				read()
			}
			b.ReportMetric(float64(b.N*rows)/b.Elapsed().Seconds(), "rows/s")
		})
	}
	measure("snapshot", func() {
		for chunk, err := (capture.Chunk{}), error(nil); !chunk.Last; must(err) {
			chunk, err = source.ReadChunk(b.Context(), capture.ChunkRequest{Table: described, After: chunk.Cursor, MaxRows: 16384, MaxBytes: 8 << 20})
		}
	})
	measure("stream", func() {
		source, _, _ := open(from.Resume)
		defer source.Close()
		ctx, cancel := context.WithCancel(b.Context())
		events, ended := make(chan capture.Event, 256), make(chan error, 1)
		go func() { ended <- source.Stream(ctx, events); close(events) }()
		count := 0
		for event := range events {
			if event.Shape != nil {
				if count++; count == rows {
					cancel()
				}
			}
		}
		if cancel(); count < rows {
			must(<-ended)
		}
	})
}
