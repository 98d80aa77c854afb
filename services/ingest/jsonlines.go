package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"example.com/sluice/internal/rowtext"
)

// takeFunc is given each of the input's rows as JSON, which holds until it returns. Its error ends the reading.
type takeFunc func(line int64, data []byte) error

// readObjects reads JSON Lines or one array, and reports whether it was an array.
func readObjects(text io.Reader, take takeFunc) (array bool, err error) {
	buffered := bufio.NewReader(text)
	head, err := buffered.Peek(buffered.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	if bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) {
		return true, readJSONArray(buffered, take)
	}
	return false, readJSONLines(buffered, take)
}

func readJSONLines(text io.Reader, take takeFunc) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, rowtext.MaxRowBytes+len("\r\n"))
	lines.Split(splitLines())
	line, first := int64(0), true
	for lines.Scan() && lines.Err() == nil {
		line++
		// Files that were joined keep their byte order marks.
		data := bytes.TrimPrefix(lines.Bytes(), []byte(rowtext.ByteOrderMark))
		content := bytes.TrimSpace(data)
		if len(content) == 0 {
			continue
		}
		if first {
			if err := otherFormat(content); err != nil {
				return rowtext.Unreadable(line, err)
			}
			first = false
		}
		if err := take(line, data); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return rowtext.Unreadable(line+1, rowtext.ErrTooLong)
	}
	return lines.Err()
}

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
		return rowtext.ErrNotUTF8
	case string(line) == "{":
		return errors.New("this object spans several lines; put one object on each line, as jq -c . does")
	case line[0] != '{':
		return errors.New("this is not a JSON object; if the input is CSV, send it as CSV (--csv, or Content-Type: text/csv)")
	default:
		return nil
	}
}
