package table

import (
	"bufio"
	"encoding/binary"
	"strings"
)

// AppendBinary appends a row in a form that ReadBinary restores exactly, with no schema.
// The form has no version, so it is only for what one process puts aside for itself.
func (r Row) AppendBinary(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(r)))
	for _, v := range r {
		dst = binary.AppendVarint(append(dst, byte(v.kind)), v.num)
		if v.items != nil {
			dst = Row(*v.items).AppendBinary(binary.AppendVarint(dst, hasItems))
			continue
		}
		dst = append(binary.AppendVarint(dst, int64(len(v.text))), v.text...)
	}
	return dst
}

// hasItems stands in the place of a text's length.
const hasItems = -1

// ReadBinary reads the next row. At the end of its input it returns the reader's error.
func ReadBinary(r *bufio.Reader) (Row, error) {
	count, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	row := make(Row, count)
	for i := range row {
		if err := row[i].readBinary(r); err != nil {
			return nil, err
		}
	}
	return row, nil
}

func (v *Value) readBinary(r *bufio.Reader) error {
	kind, err := r.ReadByte()
	if err != nil {
		return err
	}
	v.kind = Kind(kind)
	if v.num, err = binary.ReadVarint(r); err != nil {
		return err
	}
	length, err := binary.ReadVarint(r)
	if err != nil {
		return err
	}
	if length != hasItems {
		v.text, err = readText(r, int(length))
		return err
	}
	items, err := ReadBinary(r)
	v.items = (*[]Value)(&items)
	return err
}

func readText(r *bufio.Reader, length int) (string, error) {
	var text strings.Builder
	text.Grow(length)
	for text.Len() < length {
		part, err := r.Peek(min(length-text.Len(), r.Size()))
		if err != nil {
			return "", err
		}
		text.Write(part)
		_, _ = r.Discard(len(part)) // which is buffered
	}
	return text.String(), nil
}
