package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/results"
	"example.com/sluice/internal/table"
)

// rowPrinter prints a result batch by batch, so its memory does not grow with the result.
type rowPrinter struct {
	out     *bufio.Writer
	format  string
	columns table.Schema
	batches int
	rows    int
}

// printRows runs an operation that gives rows. Whatever was printed before an error lacks its closing bracket.
func printRows[Request any](ctx context.Context, c *cli, server control.Client, format string, op control.Op[Request, control.Rows], request Request) error {
	p := rowPrinter{out: bufio.NewWriter(c.out), format: format}
	take := p.print
	if format == csvFormat {
		take = (&results.CSV{Out: c.out}).Append
	}
	err := op.Stream(ctx, server, request, take)
	switch {
	case err != nil:
	case format == jsonFormat && p.rows == 0:
		fmt.Fprintln(p.out, "[]")
	case format == jsonFormat:
		fmt.Fprintln(p.out, "\n]")
	}
	return errors.Join(err, p.out.Flush())
}

func (p *rowPrinter) print(batch control.Rows) error {
	var lines [][]string
	if p.batches++; p.batches == 1 {
		p.columns = batch.Columns
		lines = append(lines, p.columns.Names())
	}
	if p.format == jsonFormat || p.format == jsonLinesFormat {
		p.printObjects(batch.Rows)
		return p.out.Flush()
	}
	for _, row := range batch.Rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = p.cellText(cell)
		}
		lines = append(lines, cells)
	}
	return printTable(p.out, lines)
}

func (p *rowPrinter) cellText(cell json.RawMessage) string {
	if string(cell) == "null" {
		return "NULL"
	}
	return results.Text(cell)
}

func (p *rowPrinter) printObjects(rows [][]json.RawMessage) {
	names := make([][]byte, len(p.columns))
	for i, column := range p.columns {
		names[i] = table.AppendJSON(nil, table.Of(table.KindString), table.String(column.Name))
	}
	for _, row := range rows {
		var line []byte
		if p.rows++; p.format == jsonFormat {
			if line = []byte(",\n"); p.rows == 1 {
				line[0] = '['
			}
		}
		line = append(line, '{')
		for i, cell := range row {
			if i > 0 {
				line = append(line, ',')
			}
			line = append(append(append(line, names[i]...), ':'), cell...)
		}
		if line = append(line, '}'); p.format == jsonLinesFormat {
			line = append(line, '\n')
		}
		_, _ = p.out.Write(line) // Flush reports it
	}
}
