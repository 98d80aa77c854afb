package mysql

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"math"
	"strconv"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
)

// The types of MySQL's binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15
)

// jsonDepth is the most that MySQL allows.
const jsonDepth = 100

// appendJSON spells a document of the log, byte for byte as a query would give it.
func appendJSON(text, document []byte) ([]byte, error) {
	if len(document) == 0 { // as in a NOT NULL column that was given no value
		return append(text, "null"...), nil
	}
	p := jsonPrinter{text: text, limit: len(text) + 16*len(document) + 400}
	if p.value(document[0], document[1:], 0); p.failed {
		return text, errMalformed
	}
	return p.text, nil
}

type jsonPrinter struct {
	text []byte
	// limit is past the longest text of a document whose parts do not overlap.
	limit  int
	failed bool
}

func (p *jsonPrinter) value(kind byte, data []byte, depth int) {
	r := reader{data: data}
	switch kind {
	case jsonSmallObject, jsonLargeObject, jsonSmallArray, jsonLargeArray:
		p.container(kind, data, depth+1)
	case jsonLiteral:
		p.text = append(p.text, [4]string{"null", "true", "false", "null"}[r.byte()&3]...)
	case jsonInt16:
		p.text = strconv.AppendInt(p.text, int64(int16(r.little(2))), 10)
	case jsonInt32:
		p.text = strconv.AppendInt(p.text, int64(int32(r.little(4))), 10)
	case jsonInt64:
		p.text = strconv.AppendInt(p.text, int64(r.little(8)), 10)
	case jsonUint16, jsonUint32, jsonUint64:
		p.text = strconv.AppendUint(p.text, r.little(2<<((kind-jsonUint16)/2)), 10)
	case jsonDouble:
		p.double(math.Float64frombits(r.little(8)))
	case jsonString:
		p.string(jsonBytes(&r))
	case jsonOpaque:
		p.opaque(r.byte(), jsonBytes(&r))
	default:
		p.failed = true
	}
	p.failed = p.failed || r.short || len(p.text) > p.limit
}

// jsonBytes reads a length, seven bits to a byte, and so many bytes.
func jsonBytes(r *reader) []byte {
	for length, shift := 0, 0; ; shift += 7 {
		b := r.byte()
		if length |= int(b&0x7f) << shift; b < 0x80 {
			return r.take(length)
		}
	}
}

// container reads a count, a size, an entry for each key and one for each value. An entry has an offset from the
// start, or a value that is no larger than one.
func (p *jsonPrinter) container(kind byte, data []byte, depth int) {
	width, brackets, object := 2+2*int(kind&1), "[]", kind <= jsonLargeObject
	values := reader{data: data}
	count := int(values.little(width))
	values.take(width)
	var keys reader
	if object {
		brackets, keys.data = "{}", values.take(count*(width+2))
	}
	from := func(offset uint64) []byte { return data[min(offset, uint64(len(data))):] }
	p.text, p.failed = append(p.text, brackets[0]), p.failed || depth > jsonDepth || values.short
	for i := 0; i < count && !p.failed; i++ {
		if i > 0 {
			p.text = append(p.text, ", "...)
		}
		if object {
			key := reader{data: from(keys.little(width))}
			p.string(key.take(int(keys.little(2))))
			p.text, p.failed = append(p.text, ": "...), key.short
		}
		if kind := values.byte(); jsonLiteral <= kind && (kind <= jsonUint16 || kind <= jsonUint32 && width == 4) {
			p.value(kind, values.take(width), depth)
		} else {
			p.value(kind, from(values.little(width)), depth)
		}
		p.failed = p.failed || values.short
	}
	p.text = append(p.text, brackets[1])
}

func (p *jsonPrinter) string(data []byte) {
	p.text = append(p.text, '"')
	for _, b := range data {
		switch {
		case b == '"' || b == '\\':
			p.text = append(p.text, '\\', b)
		case b >= ' ':
			p.text = append(p.text, b)
		case '\b' <= b && b <= '\r' && b != '\v':
			p.text = append(p.text, '\\', "btn fr"[b-'\b'])
		default:
			p.text = hex.AppendEncode(append(p.text, `\u00`...), []byte{b})
		}
	}
	p.text = append(p.text, '"')
}

func (p *jsonPrinter) double(n float64) {
	var space [32]byte
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(space[:0], n, 'e', -1, 64), []byte("e"))
	power, _ := strconv.Atoi(string(exponent)) // it was just printed
	start, whole := len(p.text), n == math.Trunc(n)
	switch {
	case power < -15 || power >= 15 && whole:
		p.text = strconv.AppendInt(append(append(p.text, digits...), 'e'), int64(power), 10)
	default:
		if p.text = strconv.AppendFloat(p.text, n, 'f', -1, 64); bytes.IndexByte(p.text[start:], '.') < 0 {
			p.text = append(p.text, ".0"...)
		}
	}
}

// opaque spells a value of an SQL type that JSON lacks.
func (p *jsonPrinter) opaque(columnType byte, data []byte) {
	r := reader{data: data}
	switch form := jsonClocks[columnType]; {
	case columnType == protocol.MYSQL_TYPE_NEWDECIMAL:
		precision, scale := int(r.byte()), int(r.byte())
		digits, negative := appendDecimal(nil, &r, precision, scale)
		if negative {
			p.text = append(p.text, '-')
		}
		p.text = append(p.text, trimZeros(digits)...)
	case form != formUnknown:
		var c clock
		c.unpack(int64(r.little(8)), form)
		p.text = append(c.append(append(p.text, '"'), form, 6), '"')
	case columnType == protocol.MYSQL_TYPE_VAR_STRING:
		p.string(data)
	default:
		const lineBytes = 57
		text := append(strconv.AppendInt([]byte("base64:type"), int64(columnType), 10), ':')
		for ; len(data) > lineBytes; data = data[lineBytes:] {
			text = append(base64.StdEncoding.AppendEncode(text, data[:lineBytes]), '\n')
		}
		p.string(base64.StdEncoding.AppendEncode(text, data))
	}
	p.failed = p.failed || r.short
}

var jsonClocks = map[byte]form{
	protocol.MYSQL_TYPE_DATE: formDate, protocol.MYSQL_TYPE_TIME: formTime,
	protocol.MYSQL_TYPE_DATETIME: formDatetime, protocol.MYSQL_TYPE_TIMESTAMP: formDatetime,
}
