package dbt

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// seed is a file as dbt reads it. An empty cell is NULL.
type seed struct {
	types   table.Schema
	records [][]string
}

// dbtKinds are what dbt tries for a seed's column, in order.
var dbtKinds = []struct {
	kind     table.Kind
	spelling *regexp.Regexp
}{
	{table.KindInt64, regexp.MustCompile(`^[-+]?\d+$`)},
	{table.KindFloat64, regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)},
	{table.KindDate, regexp.MustCompile(`^\d{4}-\d\d?-\d\d?$`)},
	{table.KindDatetime, regexp.MustCompile(`^\d{4}-\d\d?-\d\d?( \d\d?:\d\d:\d\d|T\d\d:\d\d(:\d\d(\.\d+)?)?)?$`)},
	{table.KindTimestamp, regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)$`)},
	{table.KindBool, regexp.MustCompile(`^(?i:true|false)$`)},
	{table.KindString, regexp.MustCompile(``)},
}

func readSeed(data []byte, config nodeConfig) (s seed, _ error) {
	reader := csv.NewReader(bytes.NewReader(data))
	reader.Comma, _ = utf8.DecodeRuneInString(cmp.Or(config.Delimiter, ","))
	records, err := reader.ReadAll()
	if err != nil || len(records) == 0 {
		return s, cmp.Or(err, errors.New("it is empty"))
	}
	s.records = records[1:]
	for i, name := range records[0] {
		kind := s.infer(i)
		if declared := config.ColumnTypes[name]; declared != "" {
			var known bool
			if kind, known = kindOf(declared); !known {
				return seed{}, fmt.Errorf("column %s has the type %s, which BigQuery lacks", name, declared)
			}
		}
		for _, record := range s.records {
			record[i] = plainCell(record[i], kind)
		}
		s.types = append(s.types, table.Column{Name: strings.TrimSpace(name), Type: table.Of(kind)})
	}
	return s, nil
}

func (s seed) infer(column int) (kind table.Kind) {
	for _, candidate := range dbtKinds {
		kind = candidate.kind
		misfit := func(record []string) bool {
			cell := plainCell(record[column], kind)
			return cell != "" && !candidate.spelling.MatchString(cell)
		}
		if !slices.ContainsFunc(s.records, misfit) {
			break
		}
	}
	return kind
}

var adornedNumber = regexp.MustCompile(`^(-?)\p{Sc}?(\d[\d,]*\.?\d*)[\p{Sc}%]?$`)

// plainCell takes off what dbt passes over in a cell of some kind. Text goes to BigQuery as it is, even the word null.
func plainCell(cell string, kind table.Kind) string {
	switch trimmed := strings.TrimSpace(cell); {
	case kind == table.KindString:
		return cell
	case strings.EqualFold(trimmed, "null"):
		return ""
	case (kind == table.KindInt64 || kind == table.KindFloat64) && adornedNumber.MatchString(trimmed):
		return strings.ReplaceAll(adornedNumber.ReplaceAllString(trimmed, "$1$2"), ",", "")
	default:
		return trimmed
	}
}

// spell gives CSV that can be read in only one way. Null is set if a row needs it so as not to be blank.
func (s seed) spell() (text, null string) {
	var out strings.Builder
	for _, record := range slices.Concat([][]string{s.types.Names()}, s.records) {
		cells := sql.Each(record, func(cell string) string {
			if strings.ContainsAny(cell, ",;|\t\"\r\n") || cell != strings.TrimSpace(cell) {
				return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			return cell
		})
		if len(cells) > 0 && strings.Join(cells, "") == "" {
			null, cells[0] = `\N`, `\N`
		}
		out.WriteString(strings.Join(cells, ",") + "\n")
	}
	return out.String(), null
}
