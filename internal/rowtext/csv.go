package rowtext

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/sluice/internal/table"
)

// ReadCSV finds a text's header and dialect, and gives its rows to a sink.
func ReadCSV(text io.Reader, form *table.Form, o Options, in Sink) error {
	buffered := bufio.NewReaderSize(text, headBytes)
	head, err := buffered.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if len(bytes.TrimSpace(head)) == 0 && err != nil {
		return nil
	}
	source := &csvSource{Bounded: Bounded{Text: buffered}, bareCR: !bytes.Contains(head, []byte("\n"))}
	h, err := findHeader(source.mend(slices.Clone(head)), form)
	if err != nil {
		return err
	}
	if h.separator == ';' && o.Parser.Decimal == table.PointLikely {
		o.Parser.Decimal = table.MarkUnknown // semicolons are the custom where commas mark decimals
	}
	cells, err := newCellReader(h, form, o)
	if err != nil {
		return Unreadable(h.line, err)
	}
	if err := explainTitles(h, *cells, in); err != nil {
		return err
	}
	if _, err := buffered.Discard(h.end); err != nil {
		return err
	}
	return readRows(source, h, cells, in)
}

// explainTitles notes the lines above the header, unless one of them could as well be a row.
func explainTitles(h *header, cells cellReader, in Sink) error {
	for i, line := range h.above {
		record := h.split(line)
		if isBlank(record) && !strings.Contains(line, `"`) || strings.HasPrefix(strings.ToLower(line), "sep=") {
			continue
		}
		cells.width = 0
		if _, err := cells.row(record); err == nil && filled(record) >= min(2, filled(h.names)) {
			return Unreadable(int64(i+1), fmt.Errorf("this looks like a row, but the header is below it, on line %d; move the header up, or delete this line", h.line))
		}
		in.Note(int64(i+1), "skipped, since it is above the header: "+table.Quote(line))
	}
	return nil
}

func readRows(source *csvSource, h *header, cells *cellReader, in Sink) error {
	reader := h.reader(source)
	reader.ReuseRecord = true
	for ended := h.line; ; { // the line on which the last row ended
		source.Allowed = reader.InputOffset() + MaxRowBytes
		record, err := reader.Read()
		syntax, malformed := errors.AsType[*csv.ParseError](err)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, ErrTooLong):
			return Unreadable(ended+1, ErrTooLong)
		case malformed && syntax.Line > syntax.StartLine:
			return Unreadable(h.line+int64(syntax.StartLine), fmt.Errorf("a quoted cell runs on to line %d and does not end well; close its quote", h.line+int64(syntax.Line)))
		case malformed:
			ended = h.line + int64(syntax.Line)
			if err := in.Take(ended, nil, cells.inCell(len(record), errStrayQuote)); err != nil {
				return err
			}
			continue
		case err != nil:
			return err
		}
		start, _ := reader.FieldPos(0)
		line := h.line + int64(start)
		ended = line
		for _, cell := range record {
			ended += int64(strings.Count(cell, "\n"))
		}
		if h.repeats(record) {
			in.Note(line, "skipped, since it repeats the header")
		} else if !isBlank(record) {
			row, invalid := cells.row(record)
			if cells.doubt != nil {
				return Unreadable(line, cells.doubt)
			}
			if err := in.Take(line, row, invalid); err != nil {
				return err
			}
		}
	}
}

var (
	errStrayQuote = errors.New(`the cell has a stray quote; put the whole cell in quotes, and double those inside it ("")`)
)

// csvSource gives encoding/csv what it lacks: a bound on a row, and lines that end in a lone carriage return.
type csvSource struct {
	Bounded
	bareCR bool
}

func (s *csvSource) Read(p []byte) (int, error) {
	n, err := s.Bounded.Read(p)
	s.mend(p[:n])
	return n, err
}

func (s *csvSource) mend(text []byte) []byte {
	if s.bareCR {
		copy(text, bytes.ReplaceAll(text, []byte("\r"), []byte("\n")))
	}
	return text
}

func isBlank(record []string) bool { return !slices.ContainsFunc(record, isFilled) }

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

func filled(record []string) (count int) {
	for _, cell := range record {
		if isFilled(cell) {
			count++
		}
	}
	return count
}
