package cli

import (
	"context"
	"io"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/sluice/internal/control"
)

// maxQueryBytes is above the analyzer's own limit, which gives the message.
const maxQueryBytes = 16 << 20

func (c *cli) query() *cobra.Command {
	var stale bool
	var output string
	command := &cobra.Command{
		Use:   "query [SQL]",
		Short: "Run a GoogleSQL query on the warehouse",
		Long: "Runs one GoogleSQL query, which cannot write. A SQL of - is read from stdin. It needs no project. " +
			"With no SQL it is a shell, in which a query ends with a semicolon.",
		Example: "  sluice query 'SELECT * FROM derived.user_spend LIMIT 10'\n  sluice query --format csv - < report.sql > report.csv\n" +
			"  sluice query -o spend.parquet 'SELECT * FROM derived.user_spend'",
		Args: takes(0, 1),
	}
	command.Flags().BoolVar(&stale, "stale", false, "also read tables that are no longer captured, as they were left")
	command.Flags().StringVarP(&output, "output", "o", "", "write this `file`, in the format that its name ends in")
	format := formatFlag(command, jsonLinesFormat, csvFormat, parquetFormat)
	command.RunE = action(func(ctx context.Context, args []string) error {
		if len(args) == 0 && output != "" {
			return wrongCallf("--output needs a query")
		}
		if output != "" && !command.Flags().Changed("format") {
			if format.value = formatOf(output); format.value == "" {
				return wrongCallf("--output has to end in .parquet, .csv, .json or .jsonl, unless --format is given")
			}
		}
		if output == "" && format.value == parquetFormat {
			return wrongCallf("Parquet is written to a file; name one with --output")
		}
		if len(args) == 0 {
			return (&shell{cli: c, format: format.value, stale: stale}).run(ctx)
		}
		request := control.QueryRequest{SQL: args[0], Stale: stale}
		if request.SQL == "-" {
			text, err := io.ReadAll(transform.NewReader(io.LimitReader(c.in, maxQueryBytes), unicode.BOMOverride(transform.Nop)))
			if err != nil {
				return err
			}
			request.SQL = string(text)
		}
		return c.attached(ctx, func(server control.Client) error {
			return writeRows(ctx, c, server, format.value, control.Query, request, output)
		})
	})
	return command
}
