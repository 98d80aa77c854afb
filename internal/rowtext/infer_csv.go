package rowtext

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/sluice/internal/table"
)

// cellKinds are what a column of CSV may be, narrowest first.
var cellKinds = slices.Concat(numberKinds, []table.Kind{table.KindBool}, timeKinds)

// code matches what reads as a number and would lose by it: 007, +4930123 or 12E3.
var code = regexp.MustCompile(`^(-?0\d|\+|\d+[eE]\d+$)`)

var numeral = regexp.MustCompile(`^[-+]?\d[\d., ]*$`)

var oneWord = regexp.MustCompile(`^[\pL_][\pL\d_]*$`)

// AddCSV takes a whole file. Note, if set, is told of what the user may not expect.
func (sample *Sample) AddCSV(text io.Reader, how Options, note func(string)) error {
	root := &sample.root
	buffered := bufio.NewReaderSize(text, headBytes)
	head, err := buffered.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	source := csvSource{bareCR: !bytes.Contains(head, []byte("\n"))}
	h, err := guessHeader(source.mend(slices.Clone(head)))
	if err != nil {
		return err
	}
	if h.separator == ';' && how.Parser.Decimal == table.PointLikely {
		how.Parser.Decimal = table.MarkUnknown
	}
	var columns table.Schema
	for i, name := range h.names {
		switch name = strings.TrimSpace(name); {
		case name == "" && !isBlank(h.names[i:]):
			return Unreadable(h.line, fmt.Errorf("column %d has no name; name it in the header, or save the file without it", i+1))
		case name == "":
		case root.fields[name] != nil:
			return Unreadable(h.line, fmt.Errorf("two columns are named %s; rename one", table.Quote(name)))
		case root.field(name) != nil:
			columns = append(columns, table.Column{Name: name, Type: table.Of(table.KindString)})
		}
	}
	take := func(line int64, row table.Row, invalid error) error {
		if invalid != nil {
			return Unreadable(line, invalid)
		}
		for i, cell := range row {
			root.fields[columns[i].Name].addCell(how.Parser, strings.TrimSpace(cell.Text()))
		}
		return nil
	}
	asText := Options{Null: how.Null, Parser: table.Parser{IgnoreUnknown: root.crowded}}
	if err := ReadCSV(buffered, formOf(columns), asText, Sink{Take: take, Note: func(int64, string) {}}); err != nil {
		return err
	}
	for _, name := range root.names {
		s := root.fields[name]
		s.see('"', nil) // an empty column is text
		if s.isMostlyNumbers() && note != nil {
			note(fmt.Sprintf("column %s is STRING, though most of it is numbers, since it has %s; "+
				"if that stands for NULL, name it with --null, and if its row is no event, take that out", name, table.Quote(s.stray)))
		}
	}
	return nil
}

func (s *shape) isMostlyNumbers() bool {
	return len(s.kinds) == 0 && s.stray != "" && 2*s.numbers > s.cells
}

// hasOddEnd reports a column of numbers but for its first or last cell, as under a row of units or above one of totals.
func (s *shape) hasOddEnd() bool {
	return s.isMostlyNumbers() && s.numbers == s.cells-1 && (s.strayAt == 1 || s.strayAt == s.cells)
}

func (s *shape) addCell(parser table.Parser, cell string) {
	if cell == "" {
		return
	}
	s.see('"', cellKinds)
	if s.cells++; numeral.MatchString(cell) {
		s.numbers++
	} else if s.stray == "" {
		s.stray, s.strayAt = strings.Clone(cell), s.cells
	}
	isTruth := strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false")
	s.kinds = slices.DeleteFunc(s.kinds, func(kind table.Kind) bool {
		return kind == table.KindBool && !isTruth || slices.Contains(numberKinds, kind) && code.MatchString(cell)
	})
	s.narrow(parser, cell)
}

// guessHeader takes the separator that gives the most lines one width, and the first line of that width that is all names.
func guessHeader(head []byte) (*header, error) {
	if start := bytes.TrimSpace(head); bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")) {
		return nil, Unreadable(1, errors.New("this is JSON, not CSV; name the file so"))
	}
	lines := strings.SplitN(strings.ReplaceAll(string(head), "\r\n", "\n"), "\n", headLines+1)
	lines = lines[:min(len(lines), headLines)]
	best, most, width := &header{separator: ','}, 0, 1
	for _, separator := range ",;\t|" {
		h, counts := &header{separator: separator, padded: true}, map[int]int{}
		for _, line := range lines {
			if cells := h.split(line); len(cells) > 1 && !strings.HasPrefix(strings.ToLower(line), "sep=") {
				if counts[len(cells)]++; counts[len(cells)] > most && (counts[len(cells)] > 1 || len(lines) <= 2) {
					best, most, width = h, counts[len(cells)], len(cells)
				}
			}
		}
	}
	for i, line := range lines {
		best.line, best.names = int64(i+1), best.split(line)
		switch {
		case strings.ContainsRune(line, 0) || !utf8.ValidString(line):
			return nil, Unreadable(best.line, ErrNotUTF8)
		case len(best.names) < width || filled(best.names) < min(2, width) || strings.HasPrefix(strings.ToLower(line), "sep="):
		case slices.ContainsFunc(best.names, func(name string) bool { return isFilled(name) && !strings.ContainsFunc(name, unicode.IsLetter) }):
			return nil, Unreadable(best.line, errors.New("this looks like a row, and no header is above it; begin with a line that names the columns, each with a letter"))
		case i == 1 && strings.ContainsRune(";|", best.separator) && oneWord.MatchString(lines[0]):
			return nil, Unreadable(1, errors.New("this may be a title, or the name of the only column; take a title out, or else put each value in quotes"))
		default:
			return best, nil
		}
	}
	return nil, Unreadable(1, errors.New("there is no header; begin with a line that names the columns"))
}
