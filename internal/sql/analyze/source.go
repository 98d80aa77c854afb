package analyze

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/sluice/internal/sql"
)

// source is the text that the analyzer reads, which may differ a little from what the user wrote.
type source struct {
	original, text string
	// added holds the offset in text of each byte that original lacks, in order.
	added []int
}

// with returns the source with more bytes before the given offsets of the original.
func (s source) with(more map[int][]byte) source {
	inserted := maps.Clone(more)
	for i, at := range s.added {
		inserted[at-i] = append(inserted[at-i], s.text[at])
	}
	var text []byte
	s.added = nil
	for at := range len(s.original) + 1 {
		for _, b := range inserted[at] {
			s.added, text = append(s.added, len(text)), append(text, b)
		}
		text = append(text, s.original[at:min(at+1, len(s.original))]...)
	}
	s.text = string(text)
	return s
}

// splitPaths turns `a.b` into `a`.`b` within the spans. BigQuery takes the two for the same path, and the analyzer does not.
func (s source) splitPaths(paths []sql.Span) source {
	ticks := map[int][]byte{}
	for _, path := range paths {
		inQuotes := false
		for at := path.Start; at < path.End; at++ {
			if inQuotes = inQuotes != (s.original[at] == '`'); inQuotes && s.original[at] == '.' {
				ticks[at], ticks[at+1] = append(ticks[at], '`'), []byte{'`'}
			}
		}
	}
	return s.with(ticks)
}

// offset converts an offset in text to one in the original.
func (s source) offset(at int) int {
	before, _ := slices.BinarySearch(s.added, at)
	return at - before
}

// find returns the offset in the original of the analyzer's line and column, which counts characters
// and takes a tab to the next multiple of eight.
func (s source) find(line, column int) int {
	at := 0
	for ; line > 1 && at < len(s.text); at++ {
		if s.text[at] == '\n' || s.text[at] == '\r' && !strings.HasPrefix(s.text[at+1:], "\n") {
			line--
		}
	}
	for reached := 1; reached < column && at < len(s.text); reached++ {
		r, size := utf8.DecodeRuneInString(s.text[at:])
		if at += size; r == '\t' {
			reached += 7 - (reached-1)%8
		}
	}
	return s.offset(at)
}

func errorAt(text string, offset int, message string) *sql.Error {
	before := text[:offset]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &sql.Error{Offset: offset, Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Message: message}
}
