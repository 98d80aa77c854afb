package model

import (
	"strconv"
	"strings"

	"example.com/sluice/internal/fault"
)

// Origin says where in a file the parts of a spec stand. The zero Origin knows no positions.
type Origin struct {
	File string
	// Places is keyed by dotted paths, such as "merge_key.0" or "schema.2.type". A key that takes
	// one value or a list has the paths of a list.
	Places map[string]fault.Position
	// Texts holds the values that are SQL, by path.
	Texts map[string]Text
}

// Text relates a string to its spelling in a file.
type Text interface {
	// At returns the position of the character at a byte offset of the string.
	At(offset int) fault.Position
	// Unfolded returns the string, at the same length, with a line break again for each that became a space.
	Unfolded() string
}

// At returns the position of the value at a path, or else of the nearest one that holds it.
func (o Origin) At(path string) fault.Position {
	for {
		if at, ok := o.Places[path]; ok {
			return at
		}
		dot := strings.LastIndexByte(path, '.')
		if dot < 0 {
			return fault.Position{File: o.File}
		}
		path = path[:dot]
	}
}

// item returns the path of a list's entry.
func item(path string, i int) string { return path + "." + strconv.Itoa(i) }

// Within returns the position of a byte offset in the SQL at a path.
func (o Origin) Within(path string, offset int) fault.Position {
	if text, ok := o.Texts[path]; ok {
		return text.At(offset)
	}
	return o.At(path)
}
