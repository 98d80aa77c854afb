// Package results writes a query's result as a file, batch by batch, so memory does not grow with the result.
// The command line and the console's downloads share it.
package results

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"
	"unicode"

	"example.com/sluice/internal/control"
	"example.com/sluice/internal/table"
)

// CSV writes a header, and then a line for each row.
type CSV struct {
	Out io.Writer
	// Spreadsheet makes the file safe to open in one. It begins with a byte order mark, all text is quoted, and text
	// that could run as a formula gets an apostrophe before it. So does text that begins with an apostrophe, so a
	// reader that drops one leading apostrophe has the exact value. Only NULL is an empty field with no quotes.
	Spreadsheet bool

	columns table.Schema
	begun   bool
}

// Append writes a batch, and holds nothing back.
func (c *CSV) Append(batch control.Rows) error {
	var lines [][]string
	if !c.begun {
		c.begun, c.columns = true, batch.Columns
		lines = append(lines, c.header())
	}
	for _, row := range batch.Rows {
		fields := make([]string, len(row))
		for i, cell := range row {
			fields[i] = c.field(c.columns[i].Type.Kind, cell)
		}
		lines = append(lines, fields)
	}
	if !c.Spreadsheet {
		return csv.NewWriter(c.Out).WriteAll(lines)
	}
	// These fields have their quotes already: encoding/csv cannot be made to quote one.
	for _, fields := range lines {
		if _, err := io.WriteString(c.Out, strings.Join(fields, ",")+"\n"); err != nil {
			return err
		}
	}
	return nil
}

func (c *CSV) header() []string {
	names := c.columns.Names()
	if !c.Spreadsheet || len(names) == 0 {
		return names
	}
	for i, name := range names {
		names[i] = quote(name)
	}
	names[0] = "\ufeff" + names[0]
	return names
}

func (c *CSV) field(kind table.Kind, cell json.RawMessage) string {
	text := Text(cell)
	if !c.Spreadsheet || string(cell) == "null" {
		return text
	}
	switch kind {
	case table.KindBool, table.KindInt64, table.KindNumeric, table.KindBigNumeric:
		return text
	case table.KindFloat64:
		if finite := cell[0] != '"'; finite {
			return text
		}
	}
	return quote(text)
}

// formulaStarts has the signs that begin a formula, also in their full-width forms.
const formulaStarts = "=+-@＝＋－＠"

func quote(text string) string {
	// Some spreadsheets skip what cannot be seen before they look for a formula.
	visible := strings.TrimLeftFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsGraphic(r)
	})
	if strings.IndexAny(visible, formulaStarts) == 0 || strings.IndexAny(text, "'\t\r\n") == 0 {
		text = "'" + text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}

// Text spells a cell without JSON's quotes. NULL is empty.
func Text(cell json.RawMessage) string {
	var text string
	if json.Unmarshal(cell, &text) == nil {
		return text
	}
	return string(cell)
}
