package document

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"example.com/sluice/internal/fault"
)

// Spelling relates a string to the file's text. However YAML indents, folds and quotes a string, it
// keeps the characters that are not white space, in order; so the two are aligned by counting those.
type Spelling struct {
	start       fault.Position
	style       yaml.Style
	text, value string
}

// Spelling returns that of a value whose Text is not empty.
func (v Value) Spelling() *Spelling {
	return &Spelling{start: v.doc.at(v.node), style: v.node.Style, text: v.doc.text, value: v.node.Value}
}

// At returns the position of the character at a byte offset of the string. For white space it
// gives the next character that is not, and for the end the place after the last.
func (s *Spelling) At(offset int) fault.Position {
	found := -1
	for inValue, inText := range s.aligned() {
		if inValue >= offset {
			return PositionOf(s.start.File, s.text, inText)
		}
		_, size := utf8.DecodeRuneInString(s.text[inText:])
		found = inText + size
	}
	if found < 0 {
		return s.start
	}
	return PositionOf(s.start.File, s.text, found)
}

// Unfolded returns the string, at the same length, with a line break again for each that became a space.
func (s *Spelling) Unfolded() string {
	unfolded := []byte(s.value)
	lastValue, lastText := -1, 0
	for inValue, inText := range s.aligned() {
		if lastValue >= 0 && s.value[inValue-1] == ' ' &&
			!strings.Contains(s.value[lastValue:inValue], "\n") && strings.ContainsAny(s.text[lastText:inText], "\r\n") {
			unfolded[inValue-1] = '\n'
		}
		lastValue, lastText = inValue, inText
	}
	return string(unfolded)
}

// aligned yields, for each character that is not white space, its offsets in the string and in the file.
func (s *Spelling) aligned() iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		next := s.body()
		for inValue, r := range s.value {
			for visible := unicode.IsSpace(r); !visible; {
				if next >= len(s.text) {
					return
				}
				spelt, size := s.decode(s.text[next:])
				if visible = !unicode.IsSpace(spelt); visible && !yield(inValue, next) {
					return
				}
				next += size
			}
		}
	}
}

// body returns where the string's first character may be: after any anchor, tag, quote or block header.
func (s *Spelling) body() int {
	rest := s.text[offsetOf(s.text, s.start.Line, s.start.Column):]
	skipTo := func(stops string) {
		if i := strings.IndexAny(rest, stops); i >= 0 {
			rest = rest[i:]
		} else {
			rest = ""
		}
	}
	for rest != "" && strings.IndexByte("&!#", rest[0]) >= 0 {
		if rest[0] == '#' {
			skipTo("\r\n")
		}
		skipTo(" \t\r\n")
		rest = strings.TrimLeft(rest, " \t\r\n")
	}
	switch {
	case s.style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		skipTo("\r\n")
	case s.style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && rest != "":
		rest = rest[1:]
	}
	return len(s.text) - len(rest)
}

// decode reads one character's spelling. For an escape, it is right only in whether that is white space.
func (s *Spelling) decode(text string) (r rune, size int) {
	switch {
	case s.style&yaml.SingleQuotedStyle != 0 && strings.HasPrefix(text, "''"):
		return '\'', 2
	case s.style&yaml.DoubleQuotedStyle == 0 || text[0] != '\\':
		return utf8.DecodeRuneInString(text)
	}
	r, size = utf8.DecodeRuneInString(text[1:])
	if digits := hexDigits[r]; digits > 0 && len(text) >= 2+digits {
		code, _ := strconv.ParseInt(text[2:2+digits], 16, 32) // the parser has accepted it
		return rune(code), 2 + digits
	}
	if strings.ContainsRune("tnvfrN_LP", r) {
		r = ' '
	}
	return r, 1 + size
}

var hexDigits = map[rune]int{'x': 2, 'u': 4, 'U': 8}

// positions yields the offset and position of each character of text, counting lines as YAML does.
func positions(text string) iter.Seq2[int, fault.Position] {
	return func(yield func(int, fault.Position) bool) {
		at := fault.Position{Line: 1, Column: 1}
		for i, r := range text {
			if !yield(i, at) {
				return
			}
			at.Column++
			if r == '\n' || r == '\r' && !strings.HasPrefix(text[i+1:], "\n") || r == '\u0085' || r == '\u2028' || r == '\u2029' {
				at.Line, at.Column = at.Line+1, 1
			}
		}
		yield(len(text), at)
	}
}

// PositionOf returns the position of a byte offset in a file's text.
func PositionOf(file, text string, offset int) (found fault.Position) {
	for i, at := range positions(text) {
		if found = at; i >= offset {
			break
		}
	}
	found.File = file
	return found
}

func offsetOf(text string, line, column int) int {
	for i, at := range positions(text) {
		if at.Line > line || at.Line == line && at.Column >= column {
			return i
		}
	}
	return len(text)
}
