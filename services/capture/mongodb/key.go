package mongodb

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/shopspring/decimal"
	"go.mongodb.org/mongo-driver/v2/bson"
)

// keyOf spells an _id, so that two have the same text just if MongoDB takes them for the same. A string is itself
// and an ObjectId its 24 digits. Any other value is JSON, as is a string that would look like one of those.
func keyOf(id bson.RawValue) (string, error) {
	if oid, ok := id.ObjectIDOK(); ok {
		return oid.Hex(), nil
	}
	if text, ok := textOf(id); ok && plain(text) {
		return text, nil
	}
	w := jsonWriter{asKey: true}
	if w.value(id, 0); id.Type == bson.TypeBoolean || id.Type == bson.TypeNull {
		return `{"$literal":` + string(w.text) + "}", nil
	}
	return string(w.text), w.err
}

func plain(text string) bool {
	likeObjectID := len(text) == 24 && strings.Trim(text, "0123456789abcdef") == ""
	return !likeObjectID && !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, `"`) && utf8.ValidString(text)
}

func textOf(v bson.RawValue) (string, bool) {
	if text, ok := v.StringValueOK(); ok {
		return text, true
	}
	return v.SymbolOK()
}

// keyNumber gives a number's value whatever its type, since a replacement may turn an _id of 1 into 1.0.
func keyNumber(v bson.RawValue) (wrapper, text string) {
	d, finite := exactNumber(v)
	switch {
	case !finite && v.Type == bson.TypeDouble:
		return "$numberDecimal", notFinite(v.Double())
	case !finite:
		return "$numberDecimal", v.Decimal128().String()
	case isInt64(d):
		return "$numberLong", d.String()
	default:
		return "$numberDecimal", d.String()
	}
}

// exactNumber returns every digit of a finite number.
func exactNumber(v bson.RawValue) (decimal.Decimal, bool) {
	switch v.Type {
	case bson.TypeInt32, bson.TypeInt64:
		return decimal.NewFromInt(v.AsInt64()), true
	case bson.TypeDouble:
		const lastPlace = -1074 // of the least double
		if f := v.Double(); !math.IsNaN(f) && !math.IsInf(f, 0) {
			return decimal.NewFromFloatWithExponent(f, lastPlace), true
		}
	case bson.TypeDecimal128:
		if digits, exponent, err := v.Decimal128().BigInt(); err == nil {
			return decimal.NewFromBigInt(digits, int32(exponent)), true
		}
	}
	return decimal.Decimal{}, false
}

func isInt64(d decimal.Decimal) bool { return d.IsInteger() && d.BigInt().IsInt64() }
