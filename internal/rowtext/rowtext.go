// Package rowtext reads rows from text as people and their programs write it, and infers their columns. A file gives
// exactly its values, or a fault that names the line and the cause.
package rowtext

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/sluice/internal/table"
)

const (
	// MaxRowBytes is the limit on a row.
	MaxRowBytes = 4 << 20
	// maxListed bounds the faults that one message has.
	maxListed = 100
	// ByteOrderMark is also met within files that were joined.
	ByteOrderMark = "\ufeff"
)

// Causes of faults.
var (
	ErrNotUTF8 = errors.New("the text is not UTF-8")
	ErrTooLong = fmt.Errorf("the row is over the limit of %d bytes; check that its quotes close and its line ends", MaxRowBytes)
)

// Options say how to read cells. Null, unless empty, is the text that stands for NULL.
type Options struct {
	Null   string
	Parser table.Parser
}

// Sink receives what a text holds.
type Sink struct {
	// Take is given each row, or what is wrong with it. An error ends the reading.
	Take func(line int64, row table.Row, invalid error) error
	Note func(line int64, text string)
}

// Error is a fault after which no row can be trusted.
type Error struct {
	Line int64
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v%s", e.Line, e.Err, Remedy(e.Err)) }

func (e *Error) Unwrap() error { return e.Err }

// Unreadable returns an *Error.
func Unreadable(line int64, err error) error { return &Error{Line: line, Err: err} }

// The values of the options date_order and decimal.
var (
	DateOrders   = map[string]table.DateOrder{"dmy": table.DayFirst, "mdy": table.MonthFirst}
	DecimalMarks = map[string]table.DecimalMark{"point": table.DecimalPoint, "comma": table.DecimalComma}
)

// Decoder lets UTF-8 pass as it is, so that a wrong byte is reported rather than replaced.
// A byte order mark overrides the name.
func Decoder(name string) (transform.Transformer, error) {
	charset, err := htmlindex.Get(cmp.Or(name, "utf-8"))
	switch {
	case err != nil:
		return nil, fmt.Errorf("the charset %s is unknown; name one such as utf-8, utf-16le or windows-1252", table.Quote(name))
	case charset == unicode.UTF8:
		return unicode.BOMOverride(transform.Nop), nil
	default:
		return unicode.BOMOverride(charset.NewDecoder()), nil
	}
}

// Remedy names the option that would mend a fault, if there is one.
func Remedy(err error) string {
	switch {
	case errors.Is(err, table.ErrDateOrder):
		return "; set the option date_order (--date-order) to dmy or mdy"
	case errors.Is(err, table.ErrDecimalMark):
		return "; set the option decimal (--decimal) to point or comma"
	case errors.Is(err, table.ErrTimeDigits):
		return "; set the option truncate_times (--truncate-times) to drop them"
	case errors.Is(err, table.ErrNoField) && !strings.HasSuffix(err.Error(), "?"): // a likely slip is better mended
		return "; add it, or set the option ignore_unknown (--ignore-unknown) to leave it out"
	case errors.Is(err, ErrNotUTF8):
		return "; save it as UTF-8, or name its charset, such as windows-1252"
	default:
		return ""
	}
}

// Bounded fails with ErrTooLong once more than is allowed has been read.
type Bounded struct {
	Text    io.Reader
	Allowed int64
	read    int64
}

func (s *Bounded) Read(p []byte) (int, error) {
	if s.read > s.Allowed {
		return 0, ErrTooLong
	}
	n, err := s.Text.Read(p)
	s.read += int64(n)
	return n, err
}
