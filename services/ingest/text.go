package ingest

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"net/http"

	"golang.org/x/text/transform"

	"example.com/sluice/internal/rowtext"
)

// The first bytes of some kinds of file. Parquet's include the first of a page's header.
const (
	gzipStart      = "\x1f\x8b"
	parquetStart   = "PAR1\x15"
	containerStart = "Obj\x01"
)

// startsWith leaves an error to the next read, which meets it again.
func startsWith(r *bufio.Reader, start string) bool {
	head, _ := r.Peek(len(start))
	return string(head) == start
}

// openText undoes gzip, up to a limit, and a charset.
func openText(body io.Reader, charset transform.Transformer, limit int64) (io.Reader, error) {
	buffered := bufio.NewReader(body)
	if _, err := buffered.Peek(len(parquetStart)); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if startsWith(buffered, gzipStart) {
		plain, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, err
		}
		buffered = bufio.NewReader(http.MaxBytesReader(nil, plain, limit))
	}
	if startsWith(buffered, parquetStart) || startsWith(buffered, containerStart) {
		return nil, rowtext.Unreadable(1, errors.New("this is a Parquet or Avro file; give it to `sluice publish`, or send JSON or CSV"))
	}
	return transform.NewReader(buffered, charset), nil
}
