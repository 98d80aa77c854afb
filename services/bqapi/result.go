package bqapi

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"example.com/sluice/internal/spool"
	"example.com/sluice/internal/table"
)

// markEvery is how many rows lie between two that can be found at once.
const markEvery = 256

// result holds a query's rows in a file that has no name, one on each line, as the API spells them.
type result struct {
	schema table.Schema
	file   *os.File
	rows   int64
	bytes  int64
	// marks has the offset of every markEvery-th row.
	marks []int64
}

// newResult reads rows to their end. Grow is told of each row's size, and may refuse it.
func newResult(dir string, schema table.Schema, rows iter.Seq2[table.Row, error], grow func(total, more int64) error) (_ *result, err error) {
	r := &result{schema: schema}
	if r.file, err = spool.File(dir); err != nil {
		return nil, err
	}
	if err := r.write(rows, grow); err != nil {
		r.file.Close()
		return nil, err
	}
	return r, nil
}

func (r *result) write(rows iter.Seq2[table.Row, error], grow func(total, more int64) error) error {
	out := bufio.NewWriterSize(r.file, 64<<10)
	var line []byte
	for row, err := range rows {
		if err != nil {
			return err
		}
		if r.rows%markEvery == 0 {
			r.marks = append(r.marks, r.bytes)
		}
		line = append(appendRow(line[:0], r.schema, row), '\n')
		r.rows, r.bytes = r.rows+1, r.bytes+int64(len(line))
		if err := grow(r.bytes, int64(len(line))); err != nil {
			return err
		}
		if _, err := out.Write(line); err != nil {
			return err
		}
	}
	return out.Flush()
}

// maxPageBytes ends a page, as in BigQuery.
const maxPageBytes = 10 << 20

// window says which rows are wanted, and how.
type window struct {
	start, count int64
	micros       bool
}

// page returns at least one row, if one is wanted and there.
func (r *result) page(w window) (rows []json.RawMessage, _ error) {
	if w.start >= r.rows {
		return nil, nil
	}
	mark, size := w.start/markEvery, 0
	lines := bufio.NewReaderSize(io.NewSectionReader(r.file, r.marks[mark], r.bytes), 64<<10)
	for n := mark * markEvery; n < r.rows && n-w.start < w.count && size < maxPageBytes; n++ {
		line, err := lines.ReadBytes('\n')
		if err == nil && n >= w.start && !w.micros {
			line, err = inSeconds(table.StructOf(r.schema...), line)
		}
		if errors.Is(err, os.ErrClosed) {
			return nil, notFound("the result has made way for newer ones; run the query again")
		} else if err != nil {
			return nil, fmt.Errorf("read the result: %w", err)
		}
		if n >= w.start {
			rows, size = append(rows, line), size+len(line)
		}
	}
	return rows, nil
}

type cell struct {
	V json.RawMessage `json:"v"`
}

type record struct {
	F []cell `json:"f"`
}

// inSeconds spells a value's timestamps for a client that does not ask for microseconds.
func inSeconds(t table.Type, text json.RawMessage) (_ json.RawMessage, err error) {
	switch {
	case string(text) == "null" || !holdsTimestamp(t):
		return text, nil
	case t.Kind == table.KindArray:
		var cells []cell
		err = json.Unmarshal(text, &cells)
		for i := 0; i < len(cells) && err == nil; i++ {
			cells[i].V, err = inSeconds(*t.Elem, cells[i].V)
		}
		text, _ = json.Marshal(cells) // which were just read
	case t.Kind == table.KindStruct:
		var row record
		err = json.Unmarshal(text, &row)
		for i := 0; i < len(row.F) && err == nil; i++ {
			row.F[i].V, err = inSeconds(t.Fields[i].Type, row.F[i].V)
		}
		text, _ = json.Marshal(row)
	default:
		var micros int64
		micros, err = strconv.ParseInt(strings.Trim(string(text), `"`), 10, 64)
		text = strconv.AppendQuote(nil, decimal.New(micros, -6).String())
	}
	return text, err
}

func holdsTimestamp(t table.Type) bool {
	t = *cmp.Or(t.Elem, &t)
	return t.Kind == table.KindTimestamp || slices.ContainsFunc(t.Fields, func(f table.Column) bool { return holdsTimestamp(f.Type) })
}
