package rowtext

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/sluice/internal/table"
)

// The header is looked for in so much of the input.
const (
	headBytes = 256 << 10
	headLines = 30
)

// header is the line of a CSV file that names the columns, and what it shows of the file's dialect.
type header struct {
	line      int64
	end       int // the offset of the next line
	above     []string
	separator rune
	names     []string
	// padded says that spaces around the separators are layout, not content.
	padded bool
}

// findHeader takes the line and the separator that name the most fields, and of equals the first.
func findHeader(head []byte, form *table.Form) (*header, error) {
	var (
		best      *header
		most, end int
		lines     []string
		fields    = newFieldIndex(form)
	)
	for data := range bytes.Lines(head) {
		if end += len(data); len(lines) == headLines || end == headBytes && !bytes.HasSuffix(data, []byte("\n")) {
			break
		}
		line := strings.TrimRight(string(data), "\r\n")
		for _, separator := range ",;\t|" {
			h := &header{line: int64(len(lines) + 1), end: end, above: lines, separator: separator, padded: true}
			h.names = h.split(line)
			if count := fields.count(h.names); count > most {
				h.padded = strings.Contains(line, string(separator)+" ") || strings.Contains(line, " "+string(separator))
				best, most = h, count
			}
		}
		lines = append(lines, line)
	}
	switch {
	case best != nil:
		return best, nil
	case bytes.IndexByte(head, 0) >= 0 || len(lines) > 0 && !utf8.ValidString(lines[0]):
		return nil, Unreadable(1, ErrNotUTF8)
	case bytes.HasPrefix(bytes.TrimSpace(head), []byte("{")):
		return nil, Unreadable(1, errors.New("this is JSON, sent as CSV; send it as JSON Lines"))
	default:
		return nil, Unreadable(1, fmt.Errorf("there is no header; begin with a line that names the fields, such as %.300s", strings.Join(form.Type.Fields.Names(), ",")))
	}
}

func (h *header) reader(text io.Reader) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord = h.separator, -1
	r.TrimLeadingSpace = h.padded && h.separator != '\t' // it would swallow the tabs of empty cells
	return r
}

// split gives no cells for a line that is not CSV.
func (h *header) split(line string) []string {
	record, err := h.reader(strings.NewReader(line)).Read()
	if err != nil {
		return nil
	}
	return record
}

// repeats reports whether a record is the header again, as in files that were joined.
func (h *header) repeats(record []string) bool {
	return slices.EqualFunc(record, h.names, func(cell, name string) bool {
		return strings.TrimSpace(strings.TrimPrefix(cell, ByteOrderMark)) == strings.TrimSpace(name)
	})
}

// fieldIndex finds a field by its name in any letter case, or else by its letters and digits alone,
// so that "User ID" is user_id. A spelling that two fields share is under -1.
type fieldIndex struct{ spelt, exact, loose map[string]int }

func newFieldIndex(form *table.Form) fieldIndex {
	x := fieldIndex{spelt: map[string]int{}, exact: map[string]int{}, loose: map[string]int{}}
	for i, f := range form.Fields {
		x.exact[strings.ToLower(f.Name)] = i
		if _, taken := x.exact[strings.ToLower(f.Label())]; !taken {
			x.exact[strings.ToLower(f.Label())] = i
		}
		x.spelt[f.Label()] = i
		if _, shared := x.loose[loosely(f.Name)]; shared {
			i = -1
		}
		x.loose[loosely(f.Name)] = i
	}
	return x
}

func loosely(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == '.' || unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// find gives -1 for a name that is not one field's.
func (x fieldIndex) find(name string) int {
	if i, ok := x.spelt[strings.TrimSpace(name)]; ok {
		return i
	}
	if i, ok := x.exact[strings.ToLower(strings.TrimSpace(name))]; ok {
		return i
	}
	if i, ok := x.loose[loosely(name)]; ok && isFilled(name) {
		return i
	}
	return -1
}

// count gives the number of different fields that the names find.
func (x fieldIndex) count(names []string) int {
	found := map[int]bool{-1: true}
	for _, name := range names {
		found[x.find(name)] = true
	}
	return len(found) - 1
}
