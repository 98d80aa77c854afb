package mysql

import (
	"encoding/binary"
	"errors"
)

var errMalformed = errors.New("the server sent data that does not follow its protocol")

// reader takes pieces off the front of some bytes. Past their end it gives zeros and sets short.
type reader struct {
	data  []byte
	short bool
}

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.data) {
		r.data, r.short = nil, true
		return nil
	}
	piece := r.data[:n]
	r.data = r.data[n:]
	return piece
}

// little reads an integer of up to 8 bytes, lowest first.
func (r *reader) little(size int) (n uint64) {
	if len(r.data) >= 8 && uint(size) <= 8 {
		n, r.data = binary.LittleEndian.Uint64(r.data), r.data[size:]
		return n & (1<<(8*uint(size)) - 1)
	}
	for i, b := range r.take(size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// big reads an integer of up to 8 bytes, highest first.
func (r *reader) big(size int) (n uint64) {
	for _, b := range r.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *reader) byte() byte { return byte(r.little(1)) }

// packed reads what the protocol calls a length-encoded integer.
func (r *reader) packed() int {
	switch first := r.byte(); first {
	case 0xfc:
		return int(r.little(2))
	case 0xfd:
		return int(r.little(3))
	case 0xfe:
		return int(r.little(8))
	default:
		return int(first)
	}
}

// textField reads a value of a query's result, and reports whether it is other than NULL.
func (r *reader) textField() ([]byte, bool) {
	if len(r.data) > 0 && r.data[0] == 0xfb {
		r.data = r.data[1:]
		return nil, false
	}
	return r.take(r.packed()), true
}

func (r *reader) err() error {
	if r.short {
		return errMalformed
	}
	return nil
}
