package table

import (
	"cmp"
	"fmt"
	"strings"
)

// Name is a table's name in a project, such as core.payments. Back ends add any dataset prefix.
type Name struct {
	Dataset string
	Table   string
}

// ParseName reads DATASET.TABLE.
func ParseName(text string) (Name, error) {
	dataset, name, _ := strings.Cut(text, ".")
	if dataset == "" || name == "" {
		return Name{}, fmt.Errorf("%q is not a table name of the form DATASET.TABLE", text)
	}
	return Name{Dataset: dataset, Table: name}, nil
}

func (n Name) String() string { return n.Dataset + "." + n.Table }

// Compare orders names by dataset, then table.
func (n Name) Compare(m Name) int {
	return cmp.Or(cmp.Compare(n.Dataset, m.Dataset), cmp.Compare(n.Table, m.Table))
}

// MarshalText lets a name be a JSON string or key.
func (n Name) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (n *Name) UnmarshalText(text []byte) (err error) {
	*n, err = ParseName(string(text))
	return err
}
