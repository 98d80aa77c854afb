package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"example.com/sluice/cmd/sluice/internal/folder"
	"example.com/sluice/internal/control"
	"example.com/sluice/internal/results"
)

const parquetFormat = "parquet"

// formatOf returns the format that a file's name stands for, or "".
func formatOf(path string) string {
	formats := map[string]string{".parquet": parquetFormat, ".csv": csvFormat, ".json": jsonFormat, ".jsonl": jsonLinesFormat}
	return formats[strings.ToLower(filepath.Ext(path))]
}

// writeRows is printRows to a file, or with no path, to stdout.
func writeRows[Request any](ctx context.Context, c *cli, server control.Client, format string,
	op control.Op[Request, control.Rows], request Request, path string,
) error {
	switch {
	case path == "":
		return printRows(ctx, c, server, format, op, request)
	case format == parquetFormat:
		return writeParquet(ctx, server, op, request, path)
	default:
		return writeText(ctx, server, format, op, request, path)
	}
}

// writeText leaves an earlier file as it is unless it succeeds.
func writeText[Request any](ctx context.Context, server control.Client, format string,
	op control.Op[Request, control.Rows], request Request, path string,
) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".sluice-")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(printRows(ctx, &cli{out: draft}, server, format, op, request), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}

func writeParquet[Request any](ctx context.Context, server control.Client,
	op control.Op[Request, control.Rows], request Request, path string,
) error {
	folder.KeepFilesPrivate()
	return results.WriteParquet(ctx, path, func(take func(control.Rows) error) error {
		return op.Stream(ctx, server, request, take)
	})
}
