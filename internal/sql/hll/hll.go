// Package hll has the HyperLogLog sketches behind HLL_COUNT. A sketch's bytes depend only on its set of values,
// their type and its precision: not on their order, nor on the merges that brought them together.
package hll

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/sluice/internal/table"
)

// The precisions that BigQuery takes. A sketch of precision p has at most 2^p bytes after its header.
const (
	MinPrecision     = 10
	DefaultPrecision = 15
	MaxPrecision     = 24
)

const hashSize = 8

// Sketch stands for a set that is not empty. It keeps each value's hash for as long as those take no more room
// than registers would.
type Sketch struct {
	kind      table.Kind
	precision int
	// hashes is sorted and has no duplicates. It is nil if there are registers.
	hashes []uint64
	// registers has, for each value of a hash's first bits, the furthest place of the first 1 in the other bits.
	registers []byte
}

// CheckPrecision fails for a precision that New does not take.
func CheckPrecision(precision int64) error {
	if precision < MinPrecision || precision > MaxPrecision {
		return fmt.Errorf("the precision must be from %d to %d", MinPrecision, MaxPrecision)
	}
	return nil
}

// New returns the sketch of one or more values of one kind, none of them NULL.
func New(values []table.Value, precision int) *Sketch {
	s := &Sketch{kind: values[0].Kind(), precision: precision, hashes: make([]uint64, len(values))}
	for i, v := range values {
		s.hashes[i] = hash(v)
	}
	s.compact()
	return s
}

// hash is a part of the stored format.
func hash(v table.Value) uint64 {
	if v.Kind() != table.KindInt64 {
		return xxhash.Sum64String(v.Text())
	}
	var number [8]byte
	binary.BigEndian.PutUint64(number[:], uint64(v.Int64()))
	return xxhash.Sum64(number[:])
}

// Merge adds the values of another sketch, and lowers the precision to that one's if it is lower.
func (s *Sketch) Merge(other *Sketch) error {
	if s.kind != other.kind {
		first, second := min(s.kind, other.kind), max(s.kind, other.kind)
		return fmt.Errorf("a sketch of %s cannot be merged with one of %s", first, second)
	}
	precision := min(s.precision, other.precision)
	if s.registers == nil && other.registers == nil {
		s.precision, s.hashes = precision, append(s.hashes, other.hashes...)
		s.compact()
		return nil
	}
	if s.registers == nil || precision < s.precision {
		s.useRegisters(precision)
	}
	s.record(other)
	return nil
}

func (s *Sketch) compact() {
	slices.Sort(s.hashes)
	s.hashes = slices.Compact(s.hashes)
	if len(s.hashes)*hashSize > 1<<s.precision {
		s.useRegisters(s.precision)
	}
}

func (s *Sketch) useRegisters(precision int) {
	old := *s
	*s = Sketch{kind: s.kind, precision: precision, registers: make([]byte, 1<<precision)}
	s.record(&old)
}

// record raises the registers by the values of a sketch whose precision is no lower.
func (s *Sketch) record(other *Sketch) {
	for _, h := range other.hashes {
		s.recordHash(h)
	}
	rest := 64 - other.precision
	for i, rank := range other.registers {
		if rank > 0 { // which tells a hash as far as its first 1 after the index, and no more of it matters
			s.recordHash(uint64(i)<<rest | uint64(1)<<rest>>rank)
		}
	}
}

func (s *Sketch) recordHash(h uint64) {
	index := h >> (64 - s.precision)
	rank := min(bits.LeadingZeros64(h<<s.precision)+1, s.maxRank())
	s.registers[index] = max(s.registers[index], byte(rank))
}

// maxRank is that of a hash with no 1 after its index.
func (s *Sketch) maxRank() int { return 64 - s.precision + 1 }
