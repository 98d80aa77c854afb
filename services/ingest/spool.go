package ingest

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net/http"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"

	files "example.com/sluice/internal/spool"
)

// spoolMemory is how much of a request is held in memory.
const spoolMemory = 1 << 20

// spool holds a request's records between checking and publishing. All are added before any is read.
// Its file has no name, so nothing is left of it after a crash.
type spool struct {
	dir         string
	limit       int64
	count, size int64
	file        *os.File     // the earlier records, if they did not fit in memory
	recent      bytes.Buffer // the rest
	reader      io.Reader
}

// A record is its line, the key's size and the value's size, and then the key and the value.
const (
	spoolHeader = 8 + 4 + 4
	absent      = 1<<32 - 1
)

func (s *spool) add(line int64, key, value []byte) error {
	size := func(data []byte) uint32 {
		if data == nil {
			return absent
		}
		return uint32(len(data))
	}
	order := binary.LittleEndian
	s.recent.Write(order.AppendUint32(order.AppendUint32(order.AppendUint64(s.recent.AvailableBuffer(), uint64(line)), size(key)), size(value)))
	s.recent.Write(key)
	s.recent.Write(value)
	s.count++
	if s.size += int64(spoolHeader + len(key) + len(value)); s.size > s.limit {
		return tooLarge(s.limit)
	}
	if s.recent.Len() < spoolMemory {
		return nil
	}
	if err := s.spill(); err != nil {
		return refuse(http.StatusInsufficientStorage, "the server cannot put the request aside while it checks it: %v", err)
	}
	return nil
}

func (s *spool) spill() (err error) {
	if s.file == nil {
		if s.file, err = files.File(s.dir); err != nil {
			return err
		}
	}
	_, err = s.recent.WriteTo(s.file)
	return err
}

// batch reads up to so many of the next records, and fewer if they pass batchBytes.
func (s *spool) batch(topic string, most int64) (lines []int64, records []*kgo.Record, err error) {
	if s.reader == nil {
		if s.reader = &s.recent; s.file != nil {
			s.reader = bufio.NewReaderSize(io.MultiReader(io.NewSectionReader(s.file, 0, s.size), &s.recent), 64<<10)
		}
	}
	var header [spoolHeader]byte
	for size := 0; int64(len(records)) < most && size < batchBytes; {
		if _, err := io.ReadFull(s.reader, header[:]); err != nil {
			return nil, nil, err
		}
		order := binary.LittleEndian
		keySize, valueSize := order.Uint32(header[8:]), order.Uint32(header[12:])
		keyed, valued := keySize != absent, valueSize != absent
		if !keyed {
			keySize = 0
		}
		if !valued {
			valueSize = 0
		}
		data := make([]byte, keySize+valueSize)
		if _, err := io.ReadFull(s.reader, data); err != nil {
			return nil, nil, err
		}
		record := &kgo.Record{Topic: topic}
		if valued {
			record.Value = data[keySize:]
		}
		if keyed {
			record.Key = data[:keySize]
		}
		lines, records, size = append(lines, int64(order.Uint64(header[:]))), append(records, record), size+len(data)
	}
	return lines, records, nil
}

func (s *spool) close() {
	if s.file != nil {
		s.file.Close()
	}
}
