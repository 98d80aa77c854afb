package ingest

import (
	"errors"
	"io"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/internal/rowtext"
)

// readJSONArray counts the elements as lines.
func readJSONArray(text io.Reader, take takeFunc) error {
	source := &rowtext.Bounded{Text: text, Allowed: rowtext.MaxRowBytes}
	decoder := jsontext.NewDecoder(source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := decoder.ReadToken()
	element := int64(1)
	for ; err == nil && decoder.PeekKind() != ']'; element++ {
		var data jsontext.Value
		if data, err = decoder.ReadValue(); err != nil {
			break
		}
		if source.Allowed = decoder.InputOffset() + rowtext.MaxRowBytes; len(data) > rowtext.MaxRowBytes {
			return rowtext.Unreadable(element, rowtext.ErrTooLong)
		}
		if err := take(element, data); err != nil {
			return err
		}
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	if err == nil {
		if _, err = decoder.ReadToken(); errors.Is(err, io.EOF) {
			return nil
		} else if _, malformed := errors.AsType[*jsontext.SyntacticError](err); err == nil || malformed {
			return refuse(http.StatusUnprocessableEntity, "more text follows the JSON array; send one array, or one object on each line")
		}
	}
	if errors.Is(err, rowtext.ErrTooLong) {
		return rowtext.Unreadable(element, rowtext.ErrTooLong)
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return refuse(http.StatusUnprocessableEntity, "element %d of the JSON array: invalid JSON at byte %d: %v",
			element, syntax.ByteOffset+1, syntax.Err)
	}
	return err
}
