package rowtext

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/internal/event"
	"example.com/sluice/internal/table"
)

// maxInferredDepth is the nesting past which a value is JSON. An array of structs takes two levels.
const maxInferredDepth = 12

// Sample sums up rows, to find their columns.
type Sample struct{ root shape }

// AddJSON takes a valid JSON object.
func (s *Sample) AddJSON(object []byte) error { return s.root.add(object, 0) }

// Columns returns the narrowest that hold every row exactly, but for those whose types are given. None is required.
func (s *Sample) Columns(given table.Schema) (table.Schema, error) {
	switch root := &s.root; {
	case root.fields[""] != nil:
		return nil, errors.New("a field of its rows has an empty name; rename that")
	case len(root.fields) == 0:
		return nil, errors.New("it has no row with a field")
	case root.crowded:
		return nil, fmt.Errorf("its rows have more than %d fields", maxInferredFields)
	}
	columns := s.root.columns()
	for i, c := range columns {
		if at := given.Index(c.Name); at >= 0 {
			columns[i].Type = given[at].Type
		} else if doubt := s.root.fields[c.Name].doubts[c.Type.Kind]; doubt != nil {
			return nil, fmt.Errorf("column %s: %w%s", c.Name, doubt, Remedy(doubt))
		}
	}
	return columns, nil
}

// WithCompanions adds those that the rows so far need.
func (s *Sample) WithCompanions(columns table.Schema) table.Schema {
	for _, c := range columns {
		field := s.root.fields[c.Name]
		if c.Type.Kind != table.KindJSON && c.Type.Kind != table.KindString && field != nil && field.isFiner() {
			columns = append(slices.Clip(columns), table.Column{Name: event.CompanionName(columns, c.Name), Type: table.Of(table.KindString)})
		}
	}
	return columns
}

// maxInferredFields is the most names that an object may have had. One with more is taken for a map, and is JSON.
const maxInferredFields = 1000

// shape sums up the values that one field has had.
type shape struct {
	// seen has the first byte of each kind of JSON value, or " for a cell.
	seen map[jsontext.Kind]bool
	// kinds are the scalar kinds that hold all its values, narrowest first.
	kinds []table.Kind
	// doubts says why a value has several meanings as a kind.
	doubts map[table.Kind]error
	// cells counts those of CSV, and numbers those among them that are. Stray is the first that is not, and strayAt its place from 1.
	cells, numbers, strayAt int
	stray                   string
	names                   []string
	fields                  map[string]*shape
	elem                    *shape
	// null says that it has been null, finer that it has had nanoseconds, and crowded that it has had too many names.
	null, finer, crowded bool
}

var (
	numberKinds = []table.Kind{table.KindInt64, table.KindFloat64, table.KindNumeric, table.KindBigNumeric}
	timeKinds   = []table.Kind{table.KindDate, table.KindDatetime, table.KindTimestamp}
	// hasYear matches text in which four digits stand apart, as in a date and unlike in a number.
	hasYear = regexp.MustCompile(`^\d{4}[-/.]\d+[-/.]|[-/. ]\d{4}\b`)
)

// field returns nil for a new name once there are too many.
func (s *shape) field(name string) *shape {
	if s.fields[name] == nil {
		if s.crowded = s.crowded || len(s.names) == maxInferredFields; s.crowded {
			return nil
		}
		if s.fields == nil {
			s.fields = map[string]*shape{}
		}
		s.names, s.fields[name] = append(s.names, name), &shape{}
	}
	return s.fields[name]
}

func (s *shape) see(kind jsontext.Kind, kinds []table.Kind) {
	if s.seen == nil {
		s.seen, s.kinds = map[jsontext.Kind]bool{}, slices.Clone(kinds)
	}
	s.seen[kind] = true
}

func (s *shape) add(value jsontext.Value, depth int) error {
	switch kind := value.Kind(); kind {
	case 'n':
		s.null = true
	case 't', 'f':
		s.see('t', []table.Kind{table.KindBool})
	case '0':
		s.see(kind, numberKinds)
		s.narrow(table.Parser{}, string(bytes.TrimSpace(value)))
	case '"':
		var text string
		if err := json.Unmarshal(value, &text); err != nil {
			return err
		}
		if s.see(kind, timeKinds); !hasYear.MatchString(text) {
			s.kinds = nil
		}
		s.narrow(table.Parser{}, text)
	default:
		if s.see(kind, nil); depth < maxInferredDepth {
			return s.addItems(value, depth+1)
		}
	}
	return nil
}

func (s *shape) addItems(value jsontext.Value, depth int) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(value), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	opening, err := decoder.ReadToken()
	isArray := opening.Kind() == '['
	for err == nil && decoder.PeekKind() != ']' && decoder.PeekKind() != '}' {
		var into *shape
		if isArray {
			s.elem = cmp.Or(s.elem, &shape{})
			into = s.elem
		} else if name, err := decoder.ReadToken(); err == nil {
			into = s.field(name.String())
		}
		var item jsontext.Value
		if item, err = decoder.ReadValue(); err == nil && into != nil {
			err = into.add(item, depth)
		}
	}
	return err
}

// narrow drops the kinds that would not give a value back.
func (s *shape) narrow(parser table.Parser, text string) {
	parser.KeepNanos = true
	s.kinds = slices.DeleteFunc(s.kinds, func(kind table.Kind) bool {
		v, err := parser.Text(&table.Form{Column: table.Column{Type: table.Of(kind)}}, text)
		if errors.Is(err, table.ErrDateOrder) || errors.Is(err, table.ErrDecimalMark) {
			if s.doubts == nil {
				s.doubts = map[table.Kind]error{}
			}
			s.doubts[kind] = cmp.Or(s.doubts[kind], err)
			return false
		}
		s.finer = s.finer || v.Nanos() != 0
		return err != nil || beyond[kind] != nil && beyond[kind].MatchString(text) || kind == table.KindFloat64 && !sameDigits(v.Float64(), text)
	})
}

// beyond matches the spellings that a kind reads, but that show their field to be of a wider one: 1.0, midnight, and UTC.
var beyond = map[table.Kind]*regexp.Regexp{
	table.KindInt64:    regexp.MustCompile(`[.,](\d{1,2}|\d{4,})$|^-?\d+\.000$|[eE]`),
	table.KindDate:     regexp.MustCompile(`:`),
	table.KindDatetime: regexp.MustCompile(`(?i):.*(Z|UTC|GMT|[+-]\d[\d:]*)$`),
}

// sameDigits reports whether a float has all the digits that it was written with. One of 17 is taken for a float's own.
func sameDigits(f float64, text string) bool {
	digits := func(number string) string {
		mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
		return strings.Trim(strings.Map(func(r rune) rune {
			if r < '0' || r > '9' {
				return -1
			}
			return r
		}, mantissa), "0")
	}
	given := digits(text)
	return given == digits(strconv.FormatFloat(f, 'e', -1, 64)) || given == digits(strconv.FormatFloat(f, 'e', 16, 64))
}

func (s *shape) isFiner() bool {
	switch t := s.columnType(); t.Kind {
	case table.KindArray:
		return s.elem.null || s.elem.isFiner()
	case table.KindStruct:
		return slices.ContainsFunc(s.names, func(name string) bool { return s.fields[name].isFiner() })
	default:
		return s.finer && slices.Contains(timeKinds, t.Kind)
	}
}

func (s *shape) columns() (columns table.Schema) {
	for _, name := range s.names {
		columns = append(columns, table.Column{Name: name, Type: s.fields[name].columnType()})
	}
	return columns
}

// columnType is JSON where the values have no one type, or say nothing of it.
func (s *shape) columnType() table.Type {
	switch {
	case len(s.seen) != 1:
	case len(s.kinds) > 0:
		return table.Of(s.kinds[0])
	case s.seen['"']:
		return table.Of(table.KindString)
	case len(s.names) > 0 && !s.crowded && s.fields[""] == nil:
		return table.StructOf(s.columns()...)
	case s.elem != nil && !s.elem.seen['[']:
		return table.ArrayOf(s.elem.columnType())
	}
	return table.Of(table.KindJSON)
}
