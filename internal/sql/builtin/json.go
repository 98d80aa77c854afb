package builtin

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/internal/table"
)

// maxJSONDepth is BigQuery's limit on the nesting of JSON.
const maxJSONDepth = 500

// jsonKind is what JSON_TYPE gives.
type jsonKind string

const (
	jsonNull    jsonKind = "null"
	jsonBoolean jsonKind = "boolean"
	jsonNumber  jsonKind = "number"
	jsonString  jsonKind = "string"
	jsonArray   jsonKind = "array"
	jsonObject  jsonKind = "object"
)

// node is a JSON value.
type node struct {
	kind jsonKind
	// key is the name under which an object holds the node.
	key string
	// text is a string's content, or any other scalar as it is written.
	text  string
	items []*node
}

func nullNode() *node { return &node{kind: jsonNull, text: "null"} }

func (n *node) scalar() bool { return n.kind != jsonArray && n.kind != jsonObject }

// parseJSON keeps the order of members and the spelling of numbers.
func parseJSON(text string) (*node, error) {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	root, err := readNode(decoder)
	if err == nil {
		if _, err = decoder.ReadToken(); errors.Is(err, io.EOF) {
			return root, nil
		}
	}
	return nil, fmt.Errorf("%s is not JSON that nests at most %d deep", table.Quote(text), maxJSONDepth)
}

var tokenKinds = map[jsontext.Kind]jsonKind{'n': jsonNull, 't': jsonBoolean, 'f': jsonBoolean, '0': jsonNumber, '"': jsonString, '[': jsonArray, '{': jsonObject}

func readNode(decoder *jsontext.Decoder) (*node, error) {
	token, err := decoder.ReadToken()
	if err != nil || decoder.StackDepth() > maxJSONDepth {
		return nil, errors.Join(err, io.ErrUnexpectedEOF)
	}
	n := &node{kind: tokenKinds[token.Kind()]}
	if n.scalar() {
		n.text = token.String()
		return n, nil
	}
	for next := decoder.PeekKind(); next != ']' && next != '}'; next = decoder.PeekKind() {
		key := &node{}
		if n.kind == jsonObject {
			if key, err = readNode(decoder); err != nil {
				return nil, err
			}
		}
		item, err := readNode(decoder)
		if err != nil {
			return nil, err
		}
		item.key, n.items = key.text, append(n.items, item)
	}
	_, err = decoder.ReadToken()
	return n, err
}

// normalize gives n the form of the JSON type: members in order of their keys, the first of each, and numbers
// as integers or floats. It reports whether every number has kept its value.
func (n *node) normalize() (exact bool) {
	exact = true
	if n.kind == jsonNumber {
		n.text, exact = normalNumber(n.text)
	}
	if n.kind == jsonObject {
		slices.SortStableFunc(n.items, func(a, b *node) int { return strings.Compare(a.key, b.key) })
		n.items = slices.CompactFunc(n.items, func(a, b *node) bool { return a.key == b.key })
	}
	for _, item := range n.items {
		exact = item.normalize() && exact
	}
	return exact
}

func normalNumber(text string) (normal string, exact bool) {
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		return text, true
	}
	if _, err := strconv.ParseUint(text, 10, 64); err == nil {
		return text, true
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return text, false
	}
	return jsonFloat(f), significant(text) == significant(jsonFloat(f))
}

// significant returns a number's digits, without the zeros at either end.
func significant(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}

func jsonFloat(f float64) string {
	if size := math.Abs(f); size != 0 && (size < 1e-4 || size >= 1e15) {
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	text := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		return text + ".0"
	}
	return text
}

// value returns the node as a value of the JSON type. Nil is NULL.
func (n *node) value() table.Value {
	if n == nil {
		return table.Null
	}
	n.normalize()
	return table.JSON(n.spell(false))
}

func (n *node) spell(pretty bool) string {
	if pretty {
		return string(n.append(nil, "\n"))
	}
	return string(n.append(nil, ""))
}

// append starts each line with newline, which holds the indentation, or writes one line if it is empty.
func (n *node) append(text []byte, newline string) []byte {
	switch {
	case n.kind == jsonString:
		return appendQuoted(text, n.text)
	case n.scalar():
		return append(text, n.text...)
	}
	brackets, colon, inner := "[]", ":", ""
	if n.kind == jsonObject {
		brackets = "{}"
	}
	if newline != "" {
		colon, inner = ": ", newline+"  "
	}
	text = append(text, brackets[0])
	for i, item := range n.items {
		if i > 0 {
			text = append(text, ',')
		}
		if text = append(text, inner...); n.kind == jsonObject {
			text = append(appendQuoted(text, item.key), colon...)
		}
		text = item.append(text, inner)
	}
	if len(n.items) > 0 {
		text = append(text, newline...)
	}
	return append(text, brackets[1])
}

func appendQuoted(text []byte, s string) []byte {
	text, _ = jsontext.AppendQuote(text, s) // a STRING is valid UTF-8
	return text
}

// holds reports whether the text of any scalar in n passes the test.
func (n *node) holds(test func(string) bool) bool {
	return n.scalar() && n.kind != jsonNull && test(n.text) || slices.ContainsFunc(n.items, func(item *node) bool { return item.holds(test) })
}
