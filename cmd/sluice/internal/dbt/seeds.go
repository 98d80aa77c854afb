package dbt

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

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
	var s seed
	if err == nil {
		s, err = readSeed(bytes.TrimPrefix(data, []byte(rowtext.ByteOrderMark)), n.Config)
	}
	var rows rowtext.Table
	text, null := s.spell()
	if err == nil {
		rows, err = rowtext.InferTable([]byte(text), s.types, rowtext.Options{Null: null})
	}
	if err == nil && len(rows.Rows) != len(s.records) {
		err = fmt.Errorf("only %d of its %d rows can be read; does one repeat the header?", len(rows.Rows), len(s.records))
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
	r.file.set("null_text", null)
	m.files = append(m.files, &file{path: path + ".csv", node: n, body: text}, r.file)
}

// kindOf also reads the names that dbt translates for BigQuery, and leaves any size out.
func kindOf(name string) (table.Kind, bool) {
	name, _, _ = strings.Cut(strings.ToUpper(name), "(")
	aliases := map[string]string{"TEXT": "STRING", "VARCHAR": "STRING", "INT": "INT64", "BIGINT": "INT64", "SMALLINT": "INT64", "DECIMAL": "NUMERIC"}
	name = strings.TrimSpace(name)
	return table.ParseKind(cmp.Or(aliases[name], name))
}
