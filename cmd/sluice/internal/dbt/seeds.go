package dbt

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/sluice/internal/rowtext"
	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
)

// placeSeed reads a seed with the types that dbt would give it.
func (m *importer) placeSeed(r *relation) {
	n := r.node
	root := n.Root
	if !filepath.IsAbs(root) {
		root = filepath.Join(m.From, root)
	}
	data, err := os.ReadFile(filepath.Join(root, n.File))
	var types table.Schema
	if err == nil {
		data = bytes.TrimPrefix(data, []byte(rowtext.ByteOrderMark))
		types, err = seedTypes(data, n.Config)
	}
	var rows rowtext.Table
	if err == nil {
		rows, err = rowtext.InferTable(data, types, rowtext.Options{})
	}
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		m.leaveOut(n, n.File+": "+first)
		return
	}
	r.schema, r.rows = rows.Schema, sql.Values(rows.Schema, rows.Rows)
	path := "seeds/" + r.name.Table
	r.file = &file{path: path + ".yaml", node: n, table: r.name}
	m.describe(r.file, rows.Schema)
	m.files = append(m.files, &file{path: path + ".csv", node: n, body: string(data)}, r.file)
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

func seedTypes(data []byte, config nodeConfig) (types table.Schema, _ error) {
	reader := csv.NewReader(bytes.NewReader(data))
	reader.Comma, _ = utf8.DecodeRuneInString(cmp.Or(config.Delimiter, ","))
	records, err := reader.ReadAll()
	if err != nil || len(records) == 0 {
		return nil, cmp.Or(err, errors.New("it is empty"))
	}
	for i, name := range records[0] {
		c := table.Column{Name: strings.TrimSpace(name)}
		for _, candidate := range dbtKinds {
			misfit := func(record []string) bool {
				cell := strings.TrimSpace(record[i])
				return cell != "" && !candidate.spelling.MatchString(cell)
			}
			if c.Type = table.Of(candidate.kind); !slices.ContainsFunc(records[1:], misfit) {
				break
			}
		}
		if declared := config.ColumnTypes[name]; declared != "" {
			kind, known := kindOf(declared)
			if !known {
				return nil, fmt.Errorf("column %s has the type %s, which BigQuery lacks", name, declared)
			}
			c.Type = table.Of(kind)
		}
		types = append(types, c)
	}
	return types, nil
}

// kindOf also reads the names that dbt translates for BigQuery, and leaves any size out.
func kindOf(name string) (table.Kind, bool) {
	name, _, _ = strings.Cut(strings.ToUpper(name), "(")
	aliases := map[string]string{"TEXT": "STRING", "VARCHAR": "STRING", "INT": "INT64", "BIGINT": "INT64", "SMALLINT": "INT64", "DECIMAL": "NUMERIC"}
	name = strings.TrimSpace(name)
	return table.ParseKind(cmp.Or(aliases[name], name))
}
