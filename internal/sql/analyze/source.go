package analyze

import (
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

// splitPaths turns `a.b` into `a`.`b` within the spans, which are in order. BigQuery takes the two for
// the same path, and the analyzer does not.
func splitPaths(original string, paths []sql.Span) source {
	s := source{original: original}
	var text []byte
	copied := 0
	for _, path := range paths {
		text, copied = append(text, original[copied:path.Start]...), path.End
		inQuotes := false
		for _, b := range []byte(original[path.Start:path.End]) {
			if inQuotes = inQuotes != (b == '`'); inQuotes && b == '.' {
				s.added = append(s.added, len(text), len(text)+2)
				text = append(text, "`.`"...)
			} else {
				text = append(text, b)
			}
		}
	}
	s.text = string(text) + original[copied:]
	return s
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
