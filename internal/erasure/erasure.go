// Package erasure knows which keys have been erased, and finds their rows. A key is kept only as its digest: for good in
// Kafka, so that a new warehouse learns of it, and in a table of the warehouse, for queries to read.
package erasure

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"example.com/sluice/internal/sql"
	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
)

// Table has a row for each time that a key was erased. Its version rises with each erasure.
var Table = warehouse.Table{
	Name: table.Name{Dataset: warehouse.WorkDataset, Table: "erasures"}, NoFeed: true,
	Schema: table.Schema{digestColumn, {Name: "erased_at", Type: table.Of(table.KindTimestamp)}},
}

var digestColumn = table.Column{Name: "digest", Type: table.Of(table.KindString)}

// Version is that of the latest erasure that the warehouse knows, or 0.
func Version(catalog *warehouse.Catalog) int64 { return catalog.Tables[Table.Name].Version }

// Digest stands for a key of some kind of subject.
func Digest(kind, key string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(kind+":"+key))) }

// Columns gives, for those of a table's columns that hold a subject's key, the kind of subject.
type Columns map[string]string

// In returns those that a schema has, as that spells them.
func (cs Columns) In(schema table.Schema) Columns {
	present := Columns{}
	for name, kind := range cs {
		if i := schema.Index(name); i >= 0 {
			present[schema[i].Name] = kind
		}
	}
	return present
}

// Set holds digests.
type Set map[string]bool

// Read returns all that the warehouse knows, which must be some.
func Read(ctx context.Context, w warehouse.Warehouse) (Set, error) {
	set := Set{}
	for row, err := range w.Read(ctx, sql.Select(Table.Name, table.Schema{digestColumn})) {
		if err != nil {
			return nil, fmt.Errorf("read the erased keys: %w", err)
		}
		set[row[0].Text()] = true
	}
	return set, nil
}

// Has reports whether a row is an erased subject's.
func (s Set) Has(columns Columns, schema table.Schema, row table.Row) bool {
	for name, kind := range columns {
		if i := schema.Index(name); i >= 0 && !row[i].IsNull() && s[Digest(kind, keyText(row[i]))] {
			return true
		}
	}
	return false
}

func keyText(v table.Value) string {
	if v.Kind() == table.KindString {
		return v.Text()
	}
	return v.String()
}

var (
	// token is a JSON member with a plain value, another string, or a brace.
	token = regexp.MustCompile(`"([^"\\]+)"\s*:\s*("(?:[^"\\]|\\.)*"|-?\d+)|"(?:[^"\\]|\\.)*"|[{}]`)
	// A shorter word could well be something else.
	longWord = regexp.MustCompile(`[\pL\pN_.@+-]{8,}`)
)

// outermost returns the values of the least nested JSON members of some name, in a text that need not be sound.
func outermost(text []byte, name string) (values []string) {
	depth, least := 0, math.MaxInt
	for _, match := range token.FindAllSubmatch(text, -1) {
		switch {
		case match[0][0] == '{':
			depth++
		case match[0][0] == '}':
			depth--
		case depth <= least && strings.EqualFold(name, string(match[1])):
			if depth < least {
				least, values = depth, nil
			}
			value := string(match[2])
			_ = json.Unmarshal(match[2], &value) // a number is its own text
			values = append(values, value)
		}
	}
	return values
}

// Mentions is Has for a record that may not be sound. It goes by the JSON members that are named as the columns, or in a
// text with none, by the long words.
func (s Set) Mentions(columns Columns, text []byte) bool {
	named := false
	for name, kind := range columns {
		for _, key := range outermost(text, name) {
			if named = true; s[Digest(kind, key)] {
				return true
			}
		}
	}
	return !named && slices.ContainsFunc(longWord.FindAll(text, -1), func(word []byte) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(columns)), func(kind string) bool { return s[Digest(kind, string(word))] })
	})
}
