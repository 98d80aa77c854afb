package messages

import (
	"encoding/binary"
	"strconv"
)

// Partition returns a channel's partition: the one that Java's Kafka client chooses for its id in decimal.
func Partition(channel int64, partitions int) int {
	var digits [20]byte
	return int(murmur2(strconv.AppendInt(digits[:0], channel, 10))&0x7fffffff) % partitions
}

// murmur2 has Kafka's seed. It is here so that a client needs no Kafka library.
func murmur2(key []byte) uint32 {
	const seed, factor = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		word := binary.LittleEndian.Uint32(key) * factor
		h = h*factor ^ (word^word>>24)*factor
	}
	if len(key) > 0 {
		var tail [4]byte
		copy(tail[:], key)
		h = (h ^ binary.LittleEndian.Uint32(tail[:])) * factor
	}
	h = (h ^ h>>13) * factor
	return h ^ h>>15
}
