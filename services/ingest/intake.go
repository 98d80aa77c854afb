package ingest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"unicode/utf8"

	"example.com/sluice/client"
	"example.com/sluice/internal/rowtext"
	"example.com/sluice/internal/table"
)

const (
	// maxListed bounds a receipt's faults, and its notes.
	maxListed = 100
)

// intake checks a request's rows, and spools the valid ones as records.
type intake struct {
	topic       *topic
	receipt     *client.Receipt
	skipInvalid bool
	spool       spool
	meter       meter
	scratch     []byte
	// inArray says that the input is a JSON array, whose elements are counted in place of lines.
	inArray bool
}

// read fails if the input as a whole cannot be taken. Invalid rows only go into the receipt.
func (in *intake) read(body io.Reader, o options) error {
	text, err := openText(body, o.decoder, in.spool.limit)
	in.meter.text = text
	form := cmp.Or(in.topic.form, in.topic.encoder.Form())
	o.parser = in.topic.encoder.Parser(o.parser)
	switch {
	case err != nil:
	case o.csv:
		err = rowtext.ReadCSV(&in.meter, form, rowtext.Options{Null: o.null, Parser: o.parser}, rowtext.Sink{Take: in.take, Note: in.note})
	default:
		in.inArray, err = readObjects(&in.meter, func(line int64, data []byte) error { return in.takeObject(line, data, form, o.parser) })
	}
	if in.meter.refusal != nil {
		return in.meter.refusal
	}
	if limit, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return tooLarge(limit.Limit)
	}
	if fatal, ok := errors.AsType[*rowtext.Error](err); ok && errors.Is(err, rowtext.ErrTooLong) {
		return refuse(http.StatusRequestEntityTooLarge, "%v", fatal)
	} else if ok {
		return refuse(http.StatusUnprocessableEntity, "%v", fatal)
	}
	if _, refused := errors.AsType[*client.Error](err); err != nil && !refused {
		return refuse(http.StatusBadRequest, "the request broke off: %v", err)
	}
	return err
}

// take is given each row, or what is wrong with it. An error ends the reading.
func (in *intake) take(line int64, row table.Row, invalid error) error {
	var key, value []byte
	if invalid == nil {
		key, value, invalid = in.encode(row)
	}
	return in.takeRecord(line, key, value, invalid)
}

// takeRecord is take for a row that has been encoded, or for a tombstone, which has no value.
func (in *intake) takeRecord(line int64, key, value []byte, invalid error) error {
	in.meter.endRow()
	switch {
	case invalid != nil:
		in.reject(line, invalid)
		return nil
	case in.receipt.Invalid > 0 && !in.skipInvalid:
		in.spool.count++ // nothing will be published, so counting is enough
		return nil
	default:
		return in.spool.add(line, key, value)
	}
}

func (in *intake) encode(row table.Row) (key, value []byte, err error) {
	if in.topic.complete != nil {
		if err := in.topic.complete(row); err != nil {
			return nil, nil, err
		}
	}
	if value, err = in.topic.encoder.Append(in.scratch[:0], row); err != nil {
		return nil, nil, err
	}
	in.scratch, key = value, in.topic.key(row)
	if size := len(key) + len(value); size > in.topic.limit {
		return nil, nil, fmt.Errorf("its record has %d bytes; the limit is %d", size, in.topic.limit)
	}
	return key, value, nil
}

func (in *intake) reject(line int64, err error) {
	if in.receipt.Invalid++; in.receipt.Invalid > maxListed {
		return
	}
	f := client.Fault{Line: line}
	if inField, ok := errors.AsType[*table.FieldError](err); ok {
		f.Field, err = inField.Field, inField.Err
	}
	f.Cause = err.Error() + rowtext.Remedy(err)
	in.receipt.Faults = append(in.receipt.Faults, f)
}

func (in *intake) note(line int64, text string) {
	if len(in.receipt.Notes) < maxListed {
		in.receipt.Notes = append(in.receipt.Notes, fmt.Sprintf("line %d: %s", line, text))
	}
}

func (in *intake) takeObject(line int64, data []byte, form *table.Form, parser table.Parser) error {
	if members := tombstoneMembers(data); members != nil && utf8.Valid(data) {
		key, invalid := in.topic.tombstoneKey(members)
		if invalid == nil && in.topic.appended {
			in.note(line, "this deletes no row, since the topic's table keeps every event; set load: upsert for one that follows deletes")
		}
		return in.takeRecord(line, key, nil, invalid)
	}
	value, invalid := parser.JSON(form, data)
	if invalid != nil && !utf8.Valid(data) {
		invalid = rowtext.ErrNotUTF8
	}
	return in.take(line, value.Items(), invalid)
}
