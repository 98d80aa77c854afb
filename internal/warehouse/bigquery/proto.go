package bigquery

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/descriptorpb"

	"example.com/sluice/internal/table"
	"example.com/sluice/internal/warehouse"
	"example.com/sluice/internal/warehouse/bigquery/script"
)

// protoTypes gives the form in which the Write API takes each kind. It takes the others as text.
var protoTypes = map[table.Kind]descriptorpb.FieldDescriptorProto_Type{
	table.KindBool:      descriptorpb.FieldDescriptorProto_TYPE_BOOL,
	table.KindInt64:     descriptorpb.FieldDescriptorProto_TYPE_INT64,
	table.KindFloat64:   descriptorpb.FieldDescriptorProto_TYPE_DOUBLE,
	table.KindBytes:     descriptorpb.FieldDescriptorProto_TYPE_BYTES,
	table.KindDate:      descriptorpb.FieldDescriptorProto_TYPE_INT32,
	table.KindTimestamp: descriptorpb.FieldDescriptorProto_TYPE_INT64,
}

// descriptor describes the messages that encodeRows makes.
func descriptor(schema table.Schema) *descriptorpb.DescriptorProto {
	message := &descriptorpb.DescriptorProto{Name: new("Row")}
	for i, c := range flatten(schema) {
		label, kind := descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL, c.Type.Kind
		if kind == table.KindArray {
			label, kind = descriptorpb.FieldDescriptorProto_LABEL_REPEATED, c.Type.Elem.Kind
		}
		protoType, ok := protoTypes[kind]
		if !ok {
			protoType = descriptorpb.FieldDescriptorProto_TYPE_STRING
		}
		message.Field = append(message.Field, &descriptorpb.FieldDescriptorProto{Name: &c.Name, Number: new(int32(i + 1)), Label: &label, Type: &protoType})
	}
	return message
}

// encodeRows returns a message for each row, which ends in the scalars of suffix.
func encodeRows(schema table.Schema, rows []table.Row, suffix table.Row) ([][]byte, error) {
	var tail []byte
	for i, v := range suffix {
		tail = appendField(tail, protowire.Number(len(schema)+i+1), v)
	}
	packed := make([]bool, len(schema))
	for i, c := range schema {
		packed[i] = script.Packed(c.Type)
	}
	encoded := make([][]byte, len(rows))
	for n, row := range rows {
		if len(row) != len(schema) {
			return nil, fmt.Errorf("row %d has %d values for %d columns", n, len(row), len(schema))
		}
		message := make([]byte, 0, len(tail)+16*len(row))
		for i, v := range row {
			err := storable(v)
			if packed[i] && !v.IsNull() {
				v = table.String(string(appendPacked(nil, v)))
			}
			if message = appendField(message, protowire.Number(i+1), v); len(message) > maxRowBytes {
				err = fmt.Errorf("it makes the row longer than the %d MB that BigQuery takes", maxRowBytes/1_000_000)
			}
			if err != nil {
				return nil, &warehouse.ValueError{Row: n, Column: schema[i].Name, Cause: err}
			}
		}
		encoded[n] = append(message, tail...)
	}
	return encoded, nil
}

func appendField(dst []byte, field protowire.Number, v table.Value) []byte {
	switch v.Kind() {
	case table.KindNull:
		return dst
	case table.KindArray:
		for _, item := range v.Items() {
			dst = appendField(dst, field, item)
		}
		return dst
	case table.KindBool, table.KindInt64, table.KindDate, table.KindTimestamp:
		return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), uint64(v.Int64()))
	case table.KindFloat64:
		return protowire.AppendFixed64(protowire.AppendTag(dst, field, protowire.Fixed64Type), math.Float64bits(v.Float64()))
	case table.KindBytes:
		return protowire.AppendString(protowire.AppendTag(dst, field, protowire.BytesType), v.Text())
	default:
		return protowire.AppendString(protowire.AppendTag(dst, field, protowire.BytesType), v.String())
	}
}

// appendPacked appends a value in the form that script.Packed describes.
func appendPacked(dst []byte, v table.Value) []byte {
	switch v.Kind() {
	case table.KindNull:
		return append(dst, "null"...)
	case table.KindArray, table.KindStruct:
		dst = append(dst, '[')
		for i, item := range v.Items() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendPacked(dst, item)
		}
		return append(dst, ']')
	default:
		return table.AppendJSON(dst, table.Of(table.KindString), table.String(v.String()))
	}
}

// storable returns why BigQuery cannot hold a value exactly, if it cannot.
func storable(v table.Value) error {
	if v.Kind() == table.KindJSON {
		return storableJSON(v.Text())
	}
	for _, item := range v.Items() {
		if item.IsNull() && v.Kind() == table.KindArray {
			return errors.New("BigQuery cannot store NULL in an array")
		}
		if err := storable(item); err != nil {
			return err
		}
	}
	return nil
}

const maxJSONDepth = 500

// storableJSON refuses numbers that are neither 64-bit integers nor doubles, which are all that BigQuery's JSON has.
func storableJSON(text string) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for depth := 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		switch token {
		case json.Delim('['), json.Delim('{'):
			if depth++; depth > maxJSONDepth {
				return fmt.Errorf("BigQuery cannot store JSON that is nested more than %d deep", maxJSONDepth)
			}
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
		if number, ok := token.(json.Number); ok && !fitsJSON(number.String()) {
			return fmt.Errorf("BigQuery would round the JSON number %.60s", number)
		}
	}
}

func fitsJSON(number string) bool {
	_, signed := strconv.ParseInt(number, 10, 64)
	_, unsigned := strconv.ParseUint(number, 10, 64)
	if signed == nil || unsigned == nil {
		return true
	}
	f, err := strconv.ParseFloat(number, 64)
	exact, unreadable := decimal.NewFromString(number)
	if err != nil || unreadable != nil {
		return false
	}
	if f == 0 { // whose exponent may be too large to compare
		return exact.IsZero()
	}
	return decimal.NewFromFloat(f).Equal(exact)
}
