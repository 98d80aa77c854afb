// Package builtin computes GoogleSQL's scalar functions on values, with BigQuery's results and errors.
// The embedded warehouse calls it wherever DuckDB's own function would differ.
package builtin

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/sluice/internal/table"
)

// Signature is a function as one call uses it. The analyzer has checked the types.
// A keyword, such as a date part, is passed as a STRING.
type Signature struct {
	// Name is that of a sql.Call, or Cast.
	Name   string
	Args   []table.Type
	Result table.Type
	// Safe turns errors into NULL.
	Safe bool
}

// Cast is the name of CAST. Its arguments are the value, then any format and time zone.
const Cast = "$cast"

// Raise is the name of the function that fails with its argument as the message.
const Raise = "$raise"

// Function is a Signature that can be called, from any goroutine.
type Function struct {
	Signature
	definition
}

// definition is a function for all its signatures.
type definition struct {
	call body
	// lenient functions see NULL arguments. For the others, any NULL argument gives NULL.
	lenient bool
}

type (
	args = []table.Value
	body func(s *Signature, a args) (table.Value, error)
	// family holds related functions by name.
	family map[string]definition
)

func strict(call body) definition  { return definition{call: call} }
func lenient(call body) definition { return definition{call: call, lenient: true} }

// total defines a strict function that cannot fail.
func total(call func(a args) table.Value) definition {
	return strict(func(_ *Signature, a args) (table.Value, error) { return call(a), nil })
}

// Lookup returns the function for a signature, if this package has it.
func Lookup(s Signature) (*Function, bool) {
	for _, f := range families {
		if d, ok := f[s.Name]; ok {
			return &Function{s, d}, true
		}
	}
	return nil, false
}

// Call computes the function. It keeps no reference to the slice.
func (f *Function) Call(a []table.Value) (table.Value, error) {
	if !f.lenient && slices.ContainsFunc(a, table.Value.IsNull) {
		return table.Null, nil
	}
	v, err := f.call(&f.Signature, a)
	switch {
	case err == nil:
		return v, nil
	case f.Safe && !errors.Is(err, errors.ErrUnsupported):
		return table.Null, nil
	case strings.HasPrefix(f.Name, "$"):
		return table.Null, err
	default:
		return table.Null, fmt.Errorf("%s: %w", strings.ToUpper(f.Name), err)
	}
}

// fail returns the error that BigQuery raises too.
func fail(format string, a ...any) (table.Value, error) { return table.Null, fmt.Errorf(format, a...) }

// Unsupported is the error for what BigQuery can do and this package cannot. SAFE does not hide it.
func Unsupported(what string) error {
	return fmt.Errorf("%s is %w", what, errUnsupported{})
}

type errUnsupported struct{}

func (errUnsupported) Error() string { return "not supported by the embedded warehouse" }
func (errUnsupported) Unwrap() error { return errors.ErrUnsupported }

// optional returns the i-th argument, or a default if the call has fewer.
func optional(a args, i int, otherwise table.Value) table.Value {
	if i < len(a) {
		return a[i]
	}
	return otherwise
}
