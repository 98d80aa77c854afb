package engine

import (
	"context"
	"fmt"
	"iter"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"example.com/sluice/internal/table"
)

// Conn is a connection, with its own transaction and temporary tables. It is for one goroutine at
// a time, and runs one statement at a time: finish or leave the loop over a Query before the next.
type Conn struct {
	handle duckdb.Connection
	// read is what RowsRead returns, and counting says that CountRows has been called.
	read     int64
	counting bool
}

// Close releases the connection, and rolls back a transaction that is still open.
func (c *Conn) Close() { duckdb.Disconnect(&c.handle) }

// Query streams the rows of one statement, whose columns match schema by position.
// The caller may keep the rows. An error ends the sequence.
func (c *Conn) Query(ctx context.Context, sqlText string, schema table.Schema) iter.Seq2[table.Row, error] {
	return func(yield func(table.Row, error) bool) {
		if err := c.stream(ctx, sqlText, schema, func(row table.Row) bool { return yield(row, nil) }); err != nil {
			yield(nil, failure(ctx, err))
		}
	}
}

func (c *Conn) stream(ctx context.Context, sqlText string, schema table.Schema, yield func(table.Row) bool) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	defer c.interruptOn(ctx)()
	var statement duckdb.PreparedStatement
	defer duckdb.DestroyPrepare(&statement)
	if duckdb.Prepare(c.handle, sqlText, &statement) == duckdb.StateError {
		return newError(duckdb.PrepareError(statement))
	}
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.ExecutePreparedStreaming(statement, &result) == duckdb.StateError { // the C API has no other way to stream
		return resultError(&result)
	}
	if n := int(duckdb.ColumnCount(&result)); n != len(schema) {
		return fmt.Errorf("the query gives %d columns, not %d", n, len(schema))
	}
	for ctx.Err() == nil {
		chunk := duckdb.FetchChunk(result)
		if chunk.Ptr == nil {
			if duckdb.ResultError(&result) != "" {
				return resultError(&result)
			}
			c.noteRead()
			return nil
		}
		more, err := readChunk(chunk, schema, yield)
		if err != nil || !more {
			return err
		}
	}
	return ctx.Err()
}

// Rows are allocated about slabValues at a time. A slab keeps all its rows' texts alive, so a large row ends it.
const slabValues, largeRowBytes = 4096, 8 << 10

// readChunk copies a chunk's rows out one by one, since together they can be far larger than the chunk, and destroys it.
func readChunk(chunk duckdb.DataChunk, schema table.Schema, yield func(table.Row) bool) (more bool, err error) {
	defer duckdb.DestroyDataChunk(&chunk)
	readers := make([]reader, len(schema))
	for j, column := range schema {
		if readers[j], err = newReader(duckdb.DataChunkGetVector(chunk, duckdb.IdxT(j)), column.Type); err != nil {
			return false, fmt.Errorf("column %s: %w", column.Name, err)
		}
	}
	count, width := int(duckdb.DataChunkGetSize(chunk)), len(schema)
	var slab []table.Value
	large := false
	for i := range count {
		if len(slab) < width {
			rows := min(count-i, slabValues/width+1)
			if large {
				rows = 1
			}
			slab = make([]table.Value, rows*width)
		}
		row := table.Row(slab[:width:width])
		slab = slab[width:]
		for j, read := range readers {
			if row[j], err = read(i); err != nil {
				return false, fmt.Errorf("column %s: %w", schema[j].Name, err)
			}
		}
		if large = row.Size() > largeRowBytes; large {
			slab = nil
		}
		if !yield(row) {
			return false, nil
		}
	}
	return true, nil
}

// interruptOn interrupts the connection's statement if ctx ends before the returned function is called.
func (c *Conn) interruptOn(ctx context.Context) func() {
	finished, stopped := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		// DuckDB forgets an interrupt when a statement starts, so one may not be enough.
		for again := time.Tick(5 * time.Millisecond); ; {
			duckdb.Interrupt(c.handle)
			select {
			case <-finished:
				return
			case <-again:
			}
		}
	})
	return func() {
		if !stop() {
			close(finished)
			<-stopped
		}
	}
}

// failure prefers the context's error to that of the interrupted statement.
func failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
