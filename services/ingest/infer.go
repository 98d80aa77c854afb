package ingest

import (
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/transform"

	"example.com/sluice/internal/rowtext"
	"example.com/sluice/internal/table"
)

// Inference says how to read a sample; see client.PublishOptions.
type Inference struct {
	Charset, Null string
	Parser        table.Parser
	// Note, if set, is told of what the user may not expect.
	Note func(string)
}

// Infer returns the narrowest columns that hold every row of a sample exactly. None is required.
func (how Inference) Infer(file *File) (table.Schema, error) {
	charset, err := decoderOf(how.Charset)
	if err != nil {
		return nil, err
	}
	text, sample := transform.NewReader(file, charset), &rowtext.Sample{}
	if file.CSV {
		err = sample.AddCSV(text, rowtext.Options{Null: how.Null, Parser: how.Parser}, how.Note)
	} else {
		_, err = readObjects(text, func(line int64, data []byte) error { return addObject(sample, line, data) })
	}
	columns := file.Columns
	if err == nil && columns == nil {
		columns, err = sample.Columns(nil)
	}
	return sample.WithCompanions(columns), err
}

func addObject(sample *rowtext.Sample, line int64, data []byte) error {
	switch value := jsontext.Value(data); {
	case !utf8.Valid(data):
		return rowtext.Unreadable(line, rowtext.ErrNotUTF8)
	case value.Kind() != '{' || !json.Valid(data):
		return rowtext.Unreadable(line, errors.New("this is not a whole JSON object"))
	case tombstoneMembers(data) != nil:
		return nil
	default:
		return sample.AddJSON(data)
	}
}
