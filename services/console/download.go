package console

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/results"
)

const chunkBytes = 256 << 10

// chunks sends each write as one result.
type chunks struct{ reply control.Reply[[]byte] }

func (c chunks) Write(chunk []byte) (int, error) {
	if err := c.reply.Send(chunk); err != nil {
		return 0, err
	}
	return len(chunk), nil
}

// Download sends a result as a file in chunks. They make the whole file only if it returns nil, which the reply's
// last line tells the page.
func Download(ctx context.Context, format string, source results.Source, reply control.Reply[[]byte]) error {
	out := bufio.NewWriterSize(chunks{reply}, chunkBytes)
	var err error
	switch format {
	case "csv":
		file := results.CSV{Out: out, Spreadsheet: true}
		err = source(file.Append)
	case "parquet":
		err = copyParquet(ctx, out, source)
	default:
		err = fmt.Errorf("a download is csv or parquet, and not %q", format)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

// copyParquet goes by way of a temporary folder, since the writer needs one.
func copyParquet(ctx context.Context, out io.Writer, source results.Source) error {
	dir, err := os.MkdirTemp("", "sluice-download-")
	if err != nil {
		return fmt.Errorf("make a folder for the Parquet file: %w; set TMPDIR to one that the server can write", err)
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "result.parquet")
	if err := results.WriteParquet(ctx, path, source); err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(out, file)
	return err
}
