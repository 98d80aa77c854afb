package bqapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	bq "google.golang.org/api/bigquery/v2"

	"example.com/sluice/internal/query"
	"example.com/sluice/internal/table"
)

// legacyTypes are those that the API knows by other names than GoogleSQL does.
var legacyTypes = map[table.Kind]string{
	table.KindBool: "BOOLEAN", table.KindInt64: "INTEGER", table.KindFloat64: "FLOAT", table.KindStruct: "RECORD",
}

func schemaOf(schema table.Schema) *bq.TableSchema { return &bq.TableSchema{Fields: fieldsOf(schema)} }

func fieldsOf(schema table.Schema) (fields []*bq.TableFieldSchema) {
	for i, c := range schema {
		f, t := &bq.TableFieldSchema{Name: schema.Label(i), Description: c.Description, Mode: "NULLABLE"}, c.Type
		if t.Kind == table.KindArray {
			f.Mode, t = "REPEATED", *t.Elem
		} else if c.Required {
			f.Mode = "REQUIRED"
		}
		f.Type, f.Fields = cmp.Or(legacyTypes[t.Kind], t.Kind.String()), fieldsOf(t.Fields)
		fields = append(fields, f)
	}
	return fields
}

// appendRow spells a row as the API does. A TIMESTAMP is in microseconds.
func appendRow(text []byte, schema table.Schema, row []table.Value) []byte {
	text = append(text, `{"f":[`...)
	for i, c := range schema {
		text = appendCell(text, i, c.Type, row[i])
	}
	return append(text, "]}"...)
}

func appendCell(text []byte, place int, t table.Type, v table.Value) []byte {
	if place > 0 {
		text = append(text, ',')
	}
	switch text = append(text, `{"v":`...); {
	case t.Kind == table.KindArray:
		text = append(text, '[')
		for i := 0; !v.IsNull() && i < len(v.Items()); i++ {
			text = appendCell(text, i, *t.Elem, v.Items()[i])
		}
		text = append(text, ']')
	case v.IsNull():
		text = append(text, "null"...)
	case t.Kind == table.KindStruct:
		text = appendRow(text, t.Fields, v.Items())
	default:
		text = table.AppendJSON(text, table.Of(table.KindString), table.String(spell(v)))
	}
	return append(text, '}')
}

func spell(v table.Value) string {
	if v.Kind() == table.KindTimestamp {
		return strconv.FormatInt(v.Int64(), 10)
	}
	text := v.String()
	if _, fraction, has := strings.Cut(text, "."); has && (v.Kind() == table.KindTime || v.Kind() == table.KindDatetime) {
		text += "000000"[len(fraction):] // clients read six digits or none
	}
	return text
}

// parameter is bq.QueryParameter, whose value cannot tell NULL from an empty string.
type parameter struct {
	Name  string                 `json:"name,omitempty"`
	Type  *bq.QueryParameterType `json:"parameterType"`
	Value *parameterValue        `json:"parameterValue,omitempty"`
}

type parameterValue struct {
	// Value is a string, or from some clients a number or a truth value.
	Value  json.RawMessage            `json:"value,omitempty"`
	Array  []*parameterValue          `json:"arrayValues,omitzero"`
	Struct map[string]*parameterValue `json:"structValues,omitempty"`
}

func (p parameter) read() (param query.Param, err error) {
	param.Name = p.Name
	if param.Type, err = typeOf(p.Type); err == nil {
		param.Value, err = p.Value.read(param.Type)
	}
	if err != nil {
		return param, invalid("parameter %s: %v", table.Quote(p.Name), err)
	}
	return param, nil
}

func typeOf(spelt *bq.QueryParameterType) (t table.Type, err error) {
	if spelt == nil {
		return t, errors.New("it has no type")
	}
	kind, known := table.ParseKind(spelt.Type)
	switch t.Kind = kind; {
	case !known:
		return t, fmt.Errorf("the type %s is not supported", table.Quote(spelt.Type))
	case kind == table.KindArray:
		elem, err := typeOf(spelt.ArrayType)
		if elem.Kind == table.KindArray {
			err = errors.New("an array cannot hold arrays")
		}
		return table.ArrayOf(elem), err
	case kind != table.KindStruct:
		return t, nil
	}
	for _, field := range spelt.StructTypes {
		if field == nil {
			return t, errors.New("a field is null")
		}
		inner, err := typeOf(field.Type)
		if err != nil {
			return t, err
		}
		t.Fields = append(t.Fields, table.Column{Name: field.Name, Type: inner})
	}
	return t, nil
}

func (v *parameterValue) read(t table.Type) (_ table.Value, err error) {
	switch {
	case v == nil, t.Kind == table.KindStruct && v.Struct == nil:
		return table.Null, nil
	case t.Kind == table.KindArray:
		items := make([]table.Value, len(v.Array))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = v.Array[i].read(*t.Elem)
		}
		return table.Array(items...), err
	case t.Kind == table.KindStruct:
		items := make([]table.Value, len(t.Fields))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = v.Struct[t.Fields[i].Name].read(t.Fields[i].Type)
		}
		return table.Struct(items...), err
	case v.Value == nil || string(v.Value) == "null":
		return table.Null, nil
	}
	text := string(v.Value)
	if text[0] == '"' {
		if err := json.Unmarshal(v.Value, &text); err != nil {
			return table.Null, err
		}
	}
	return table.Parse(t, text)
}
