package mysql

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/go-mysql-org/go-mysql/replication"
)

// spool holds events until their transaction's end is known. All but the latest wait in a file that has no name.
type spool struct {
	file *os.File
	// filed counts the bytes in the file, which recent follows.
	filed  int64
	recent []byte
}

const (
	spoolMemory = 1 << 20
	// spoolHeader is an event's kind and size.
	spoolHeader = 5
)

func (s *spool) size() int64 { return s.filed + int64(len(s.recent)) }

func (s *spool) add(kind replication.EventType, body []byte) error {
	s.recent = append(binary.LittleEndian.AppendUint32(append(s.recent, byte(kind)), uint32(len(body))), body...)
	if len(s.recent) < spoolMemory {
		return nil
	}
	if err := s.flush(); err != nil {
		return fmt.Errorf("keep a large transaction on disk: %w; free some space, or set TMPDIR to a folder that has it", err)
	}
	return nil
}

func (s *spool) flush() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "sluice-transaction-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	_, err = s.file.WriteAt(s.recent, s.filed)
	if s.filed, s.recent = s.size(), s.recent[:0]; cap(s.recent) > 2*spoolMemory {
		s.recent = nil
	}
	return err
}

// truncate goes back to an earlier size.
func (s *spool) truncate(size int64) {
	s.filed = min(s.filed, size)
	if s.recent = s.recent[:size-s.filed]; size == 0 && s.file != nil {
		s.file.Close()
		s.file = nil
	}
}

func (s *spool) each(take func(kind replication.EventType, body []byte) error) error {
	if s.filed > 0 {
		in := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, s.filed), socketBuffer)
		var buffer []byte
		for left := s.filed; left > 0; left -= spoolHeader + int64(len(buffer)) {
			header, err := readInto(buffer, in, spoolHeader)
			if err != nil {
				return err
			}
			kind := replication.EventType(header[0])
			if buffer, err = readInto(header, in, int(binary.LittleEndian.Uint32(header[1:]))); err != nil {
				return err
			}
			if err := take(kind, buffer); err != nil {
				return err
			}
		}
	}
	for r := (reader{data: s.recent}); len(r.data) > 0; {
		if err := take(replication.EventType(r.byte()), r.take(int(r.little(4)))); err != nil {
			return err
		}
	}
	return nil
}
