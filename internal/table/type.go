// Package table is the data model that every stage shares: table names, GoogleSQL types,
// schemas and values. A value passes through it exactly; nothing here rounds.
package table

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a GoogleSQL type without its element or fields.
type Kind uint8

// The kinds. KindNull is the kind of the NULL value only, never of a column.
const (
	KindNull Kind = iota
	KindBool
	KindInt64
	KindFloat64
	KindNumeric    // 29 digits before the point and 9 after
	KindBigNumeric // 38 digits before the point and 38 after
	KindString
	KindBytes
	KindDate
	KindTime
	KindDatetime
	KindTimestamp
	KindInterval
	KindJSON
	KindArray
	KindStruct
)

var kindNames = []string{
	"NULL", "BOOL", "INT64", "FLOAT64", "NUMERIC", "BIGNUMERIC", "STRING", "BYTES",
	"DATE", "TIME", "DATETIME", "TIMESTAMP", "INTERVAL", "JSON", "ARRAY", "STRUCT",
}

var kindAliases = map[string]Kind{
	"BOOLEAN": KindBool, "INTEGER": KindInt64, "INT": KindInt64, "BIGINT": KindInt64, "FLOAT": KindFloat64,
	"DECIMAL": KindNumeric, "BIGDECIMAL": KindBigNumeric, "RECORD": KindStruct,
}

func (k Kind) String() string { return kindNames[k] }

// ParseKind reads a type name in any letter case, including BigQuery's aliases such as INTEGER.
func ParseKind(name string) (Kind, bool) {
	name = strings.ToUpper(name)
	if i := slices.Index(kindNames, name); i > 0 {
		return Kind(i), true
	}
	kind, ok := kindAliases[name]
	return kind, ok
}

// MarshalText stores a kind by name, so that the constants may be renumbered.
func (k Kind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (k *Kind) UnmarshalText(text []byte) error {
	kind, ok := ParseKind(string(text))
	if !ok {
		return fmt.Errorf("unknown type %q", text)
	}
	*k = kind
	return nil
}

// Type is a GoogleSQL type.
type Type struct {
	Kind   Kind   `json:"kind"`
	Elem   *Type  `json:"elem,omitempty"`   // of an array
	Fields Schema `json:"fields,omitempty"` // of a struct
}

// Of returns the scalar type of a kind.
func Of(kind Kind) Type { return Type{Kind: kind} }

// ArrayOf returns the type ARRAY<elem>.
func ArrayOf(elem Type) Type { return Type{Kind: KindArray, Elem: &elem} }

// StructOf returns the type STRUCT<fields>.
func StructOf(fields ...Column) Type { return Type{Kind: KindStruct, Fields: fields} }

// Equal reports whether two types are the same to GoogleSQL, which ignores the fields'
// letter case, modes and descriptions.
func (t Type) Equal(u Type) bool {
	if t.Kind != u.Kind {
		return false
	}
	if t.Kind == KindArray {
		return t.Elem.Equal(*u.Elem)
	}
	return slices.EqualFunc(t.Fields, u.Fields, func(a, b Column) bool {
		return strings.EqualFold(a.Name, b.Name) && a.Type.Equal(b.Type)
	})
}

// String spells the type for people. It does not quote field names, so it is not for SQL.
func (t Type) String() string {
	switch t.Kind {
	case KindArray:
		return "ARRAY<" + t.Elem.String() + ">"
	case KindStruct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = strings.TrimSpace(f.Name + " " + f.Type.String())
		}
		return "STRUCT<" + strings.Join(fields, ", ") + ">"
	default:
		return t.Kind.String()
	}
}
