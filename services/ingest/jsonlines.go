package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"unicode/utf8"

	"example.com/sluice/internal/table"
)

func readJSONLines(text io.Reader, form *table.Form, o options, in *intake) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxRowBytes+len("\r\n"))
	lines.Split(splitLines())
	line, first := int64(0), true
	for lines.Scan() && lines.Err() == nil {
		line++
		// Files that were joined keep their byte order marks.
		data := bytes.TrimPrefix(lines.Bytes(), []byte(byteOrderMark))
		content := bytes.TrimSpace(data)
		if len(content) == 0 {
			continue
		}
		if first {
			if err := otherFormat(content); err != nil {
				return unreadable(line, err)
			}
			first = false
		}
		if members := tombstoneMembers(data); members != nil && utf8.Valid(data) {
			key, invalid := in.topic.tombstoneKey(members)
			if err := in.takeRecord(line, key, nil, invalid); err != nil {
				return err
			}
			continue
		}
		value, invalid := o.parser.JSON(form, data)
		if invalid != nil && !utf8.Valid(data) {
			invalid = errNotUTF8
		}
		if err := in.take(line, value.Items(), invalid); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return rowTooLong(line + 1)
	}
	return lines.Err()
}

const byteOrderMark = "\ufeff"

// splitLines differs from bufio.ScanLines in that a lone carriage return ends a line,
// and in that it does not search a long line anew after each read.
func splitLines() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		end := searched
		for end < len(data) && data[end] != '\n' && data[end] != '\r' {
			end++
		}
		rest := data[end:]
		if len(data) == 0 || !atEOF && (len(rest) == 0 || string(rest) == "\r") {
			searched = end
			return 0, nil, nil
		}
		if searched = 0; bytes.HasPrefix(rest, []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	}
}

// otherFormat tells from the first line that the input is not JSON Lines at all.
func otherFormat(line []byte) error {
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		return errNotUTF8
	case line[0] == '[':
		return errors.New("this is a JSON array; put one object on each line, as jq -c '.[]' does")
	case string(line) == "{":
		return errors.New("this object spans several lines; put one object on each line, as jq -c . does")
	case line[0] != '{':
		return errors.New("this is not a JSON object; if the input is CSV, send it as CSV (--csv, or Content-Type: text/csv)")
	default:
		return nil
	}
}
