package migrate

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
)

// shape says how a column's value is divided into cells.
type shape int

const (
	single shape = iota
	list
	set
	mapping
	// record is a user-defined type that is not frozen.
	record
)

type column struct {
	Name     string `json:"column_name"`
	Table    string `json:"table_name"`
	Type     string `json:"type"`
	Kind     string `json:"kind"`
	Order    string `json:"clustering_order"`
	Position int    `json:"position"`

	quoted string
	shape  shape
	fields []string
}

func (c column) static() bool { return c.Kind == "static" }

type userType struct {
	Name   string   `json:"type_name"`
	Fields []string `json:"field_names"`
	Types  []string `json:"field_types"`
}

type table struct {
	Keyspace   string            `json:"keyspace_name"`
	Name       string            `json:"table_name"`
	ID         string            `json:"id"`
	Comment    string            `json:"comment"`
	DefaultTTL int               `json:"default_time_to_live"`
	Grace      int               `json:"gc_grace_seconds"`
	Compaction map[string]string `json:"compaction"`

	// keys has the partition key's columns, of which there are partitionKeys, and then the clustering columns.
	keys, values  []column
	partitionKeys int
}

func (t *table) label() string { return t.Keyspace + "." + t.Name }
func (t *table) cql() string   { return Quote(t.Keyspace) + "." + Quote(t.Name) }

// dependant is an index or a view of a table.
type dependant struct {
	Index     string `json:"index_name"`
	Table     string `json:"table_name"`
	View      string `json:"view_name"`
	BaseTable string `json:"base_table_name"`
}

type keyspace struct {
	Replication map[string]string `json:"replication"`

	tables     []*table
	types      []userType
	dependants []dependant
}

func (k *keyspace) table(name string) *table {
	if i := slices.IndexFunc(k.tables, func(t *table) bool { return t.Name == name }); i >= 0 {
		return k.tables[i]
	}
	return nil
}

// userType takes a name as a column's type spells it.
func (k *keyspace) userType(spelled string) *userType {
	if i := slices.IndexFunc(k.types, func(u userType) bool { return spelled == u.Name || spelled == Quote(u.Name) }); i >= 0 {
		return &k.types[i]
	}
	return nil
}

func describe[T any](ctx context.Context, c *cluster, into *[]T, what, from, keyspace string) error {
	rows, err := c.texts(ctx, "SELECT JSON "+what+" FROM system_schema."+from+" WHERE keyspace_name = ?", keyspace)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte("["+strings.Join(rows, ",")+"]"), into)
}

// keyspace returns nil if there is none of that name.
func (c *cluster) keyspace(ctx context.Context, name string) (*keyspace, error) {
	var found []keyspace
	if err := describe(ctx, c, &found, "replication", "keyspaces", name); err != nil || len(found) == 0 {
		return nil, err
	}
	k := &found[0]
	var columns []column
	var views []dependant
	if err := cmp.Or(
		describe(ctx, c, &k.tables, "keyspace_name, table_name, id, comment, default_time_to_live, gc_grace_seconds, compaction", "tables", name),
		describe(ctx, c, &columns, "table_name, column_name, type, kind, clustering_order, position", "columns", name),
		describe(ctx, c, &k.types, "type_name, field_names, field_types", "types", name),
		describe(ctx, c, &k.dependants, "table_name, index_name", "indexes", name),
		describe(ctx, c, &views, "base_table_name, view_name", "views", name),
	); err != nil {
		return nil, err
	}
	k.dependants = append(k.dependants, views...)
	slices.SortStableFunc(columns, func(a, b column) int { return cmp.Compare(a.Position, b.Position) })
	for _, col := range columns {
		col.quoted = Quote(col.Name)
		kind, _, _ := strings.Cut(col.Type, "<")
		if col.shape = map[string]shape{"list": list, "set": set, "map": mapping}[kind]; k.userType(col.Type) != nil {
			col.shape, col.fields = record, k.userType(col.Type).Fields
		}
		switch t := k.table(col.Table); {
		case t == nil: // a view's
		case col.Kind == "partition_key":
			t.keys = slices.Insert(t.keys, t.partitionKeys, col)
			t.partitionKeys++
		case col.Kind == "clustering":
			t.keys = append(t.keys, col)
		default:
			t.values = append(t.values, col)
		}
	}
	return k, nil
}

// arguments divides a type such as map<int, frozen<a>> into its name and its arguments.
func arguments(cqlType string) (name string, args []string) {
	depth, start, quoted := 0, 0, false
	for i, c := range cqlType {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '<':
			if depth++; depth == 1 {
				name, start = cqlType[:i], i+1
			}
		case c == ',' || c == '>':
			if depth == 1 {
				args, start = append(args, strings.TrimSpace(cqlType[start:i])), i+1
			}
			if c == '>' {
				depth--
			}
		}
	}
	return cmp.Or(name, cqlType), args
}

// tupleParts returns the types of a tuple's parts, or nil for another type.
func tupleParts(cqlType string) []string {
	if !strings.HasPrefix(cqlType, "frozen<tuple<") && !strings.HasPrefix(cqlType, "tuple<") {
		return nil
	}
	name, args := arguments(cqlType)
	if name == "frozen" && len(args) == 1 {
		return tupleParts(args[0])
	}
	return args
}
