package hll

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"example.com/sluice/internal/table"
)

// A stored sketch is the magic, a byte each for the version, type, precision and form, and then the hashes,
// big-endian, or the registers.
const (
	magic      = "SHLL"
	version    = 1
	headerSize = len(magic) + 4

	formHashes    = 0
	formRegisters = 1
)

// kinds are the types of values, by their stored numbers.
var kinds = []table.Kind{table.KindInt64, table.KindNumeric, table.KindBigNumeric, table.KindString, table.KindBytes}

var (
	errForeign = errors.New("the BYTES are not a sketch of the embedded warehouse, which cannot read BigQuery's; " +
		"make it again with HLL_COUNT.INIT")
	errNewer   = errors.New("the sketch is from a newer release of Sluice")
	errDamaged = errors.New("the sketch is damaged")
)

// Marshal returns the stored form.
func (s *Sketch) Marshal() []byte {
	data := append([]byte(magic), version, byte(slices.Index(kinds, s.kind)), byte(s.precision))
	if s.registers != nil {
		return append(append(data, formRegisters), s.registers...)
	}
	data = append(data, formHashes)
	for _, h := range s.hashes {
		data = binary.BigEndian.AppendUint64(data, h)
	}
	return data
}

// Unmarshal reads what Marshal gave. The sketch keeps the slice, and Merge may change it.
func Unmarshal(data []byte) (*Sketch, error) {
	if len(data) < headerSize || !bytes.HasPrefix(data, []byte(magic)) {
		return nil, errForeign
	}
	header, body := data[len(magic):headerSize], data[headerSize:]
	stored, kind, precision, form := header[0], int(header[1]), int(header[2]), header[3]
	if stored > version {
		return nil, errNewer
	}
	if stored < version || kind >= len(kinds) || CheckPrecision(int64(precision)) != nil {
		return nil, errDamaged
	}
	s := &Sketch{kind: kinds[kind], precision: precision}
	if form == formHashes && s.readHashes(body) || form == formRegisters && s.readRegisters(body) {
		return s, nil
	}
	return nil, errDamaged
}

func (s *Sketch) readHashes(body []byte) bool {
	if len(body) == 0 || len(body)%hashSize != 0 || len(body) > 1<<s.precision {
		return false
	}
	s.hashes = make([]uint64, len(body)/hashSize)
	for i := range s.hashes {
		s.hashes[i] = binary.BigEndian.Uint64(body[i*hashSize:])
		if i > 0 && s.hashes[i] <= s.hashes[i-1] {
			return false
		}
	}
	return true
}

func (s *Sketch) readRegisters(body []byte) bool {
	if len(body) != 1<<s.precision {
		return false
	}
	s.registers = body
	highest := int(slices.Max(body))
	return highest > 0 && highest <= s.maxRank()
}
