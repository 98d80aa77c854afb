package table

import (
	"errors"
	"strconv"
	"strings"
)

// Form is a column together with what a richer schema, such as Avro's, says of how it is written.
type Form struct {
	Column
	// Default stands in for a field that is left out.
	Default *Value
	// Unit is the precision of a TIME, DATETIME or TIMESTAMP in microseconds. When it is set,
	// a bare integer counts these units.
	Unit int64
	// Map marks an array of (key, value) structs that is written as a JSON object.
	Map bool

	Elem   *Form  // of an array
	Fields []Form // of a struct
}

// FormOf returns the form that says no more than the column does.
func FormOf(c Column) Form {
	f := Form{Column: c}
	if c.Type.Elem != nil {
		elem := FormOf(Column{Type: *c.Type.Elem})
		f.Elem = &elem
	}
	for i, field := range c.Type.Fields {
		if field.Name == "" {
			field.Name = "_field_" + strconv.Itoa(i+1)
		}
		f.Fields = append(f.Fields, FormOf(field))
	}
	return f
}

// Absent returns the value of a field that is left out: its default, or else NULL.
func (f *Form) Absent() (Value, error) {
	switch {
	case f.Default != nil:
		return *f.Default, nil
	case f.Required:
		return Null, errors.New("it is required, and missing")
	default:
		return Null, nil
	}
}

// field returns the position of a struct's field, in any letter case, or -1.
func (f *Form) field(name string) int {
	for i := range f.Fields {
		if strings.EqualFold(f.Fields[i].Name, name) {
			return i
		}
	}
	return -1
}

// FieldError is a fault in one part of a row.
type FieldError struct {
	Field string // a path, such as items[2].price
	Err   error
}

func (e *FieldError) Error() string { return "field " + e.Field + ": " + e.Err.Error() }

func (e *FieldError) Unwrap() error { return e.Err }

// InField places err, which may have a path already, inside the named field.
func InField(name string, err error) error {
	inner, ok := errors.AsType[*FieldError](err)
	switch {
	case !ok:
		return &FieldError{Field: name, Err: err}
	case strings.HasPrefix(inner.Field, "["):
		return &FieldError{Field: name + inner.Field, Err: inner.Err}
	default:
		return &FieldError{Field: name + "." + inner.Field, Err: inner.Err}
	}
}

// InElement places err inside an array's element, counted from 0.
func InElement(i int, err error) error { return InField("["+strconv.Itoa(i)+"]", err) }
