// Package spool puts data aside on disk, in files that have no name, so that nothing is left of them after a crash.
package spool

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"sync"
	"time"

	"example.com/sluice/internal/table"
)

// File creates a file in a folder, or with "", in the system's temporary one. Closing the file frees its space.
func File(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "sluice-spool-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		file.Close()
		return nil, err
	}
	return file, nil
}

// Limits bound how far a source runs ahead of its reader.
type Limits struct {
	// Dir is as for File.
	Dir string
	// Bytes bounds the file. Once that or the disk is full, the source waits for the reader, for up to Stall at a time.
	Bytes int64
	Stall time.Duration
}

// ErrStalled follows the rows of a full spool whose reader paused for too long.
var ErrStalled = errors.New("the reader paused for too long")

// Source gives rows to emit, and stops at its first error.
type Source func(ctx context.Context, emit func(table.Row) error) error

// Rows runs a source at its own pace, however slowly its rows are taken. Its error comes after its rows.
// The source has returned by the time that the sequence ends.
func Rows(ctx context.Context, limits Limits, source Source) iter.Seq2[table.Row, error] {
	return func(yield func(table.Row, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		p := newPipe(ctx, limits)
		var writer sync.WaitGroup
		defer p.close()
		defer writer.Wait()
		defer cancel()
		writer.Go(func() { p.finish(write(ctx, p, source)) })
		for in := bufio.NewReader(p); ; {
			if _, err := in.Peek(1); errors.Is(err, io.EOF) {
				return
			}
			row, err := table.ReadBinary(in)
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

func write(ctx context.Context, to io.Writer, source Source) error {
	out := bufio.NewWriterSize(to, blockBytes)
	var encoded []byte
	err := source(ctx, func(row table.Row) error {
		encoded = row.AppendBinary(encoded[:0])
		_, err := out.Write(encoded)
		return err
	})
	if flushErr := out.Flush(); err == nil {
		return flushErr
	}
	return err
}
