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
	lines.Split(scanLines)
	line, first := int64(0), true
	for lines.Scan() {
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

// scanLines also ends a line at a lone carriage return.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	switch end := bytes.IndexAny(data, "\r\n"); {
	case end < 0:
		return bufio.ScanLines(data, atEOF)
	case data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	default:
		return end + 1, data[:end], nil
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
		return errors.New("this is not a JSON object; if the input is CSV, send it as CSV (Content-Type: text/csv)")
	default:
		return nil
	}
}
