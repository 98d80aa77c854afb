package postgres

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"example.com/sluice/internal/spool"
)

// backlog keeps, on disk, the messages that the stream has received ahead of their turn.
type backlog struct {
	// One file is written while the other is read. They change places once that is empty.
	writing, reading *os.File
	writer           *bufio.Writer
	reader           *bufio.Reader
	// bytes counts all that waits, and unread what of it is in the file that is being read.
	bytes, unread int64
}

const lengthBytes = 4

func (b *backlog) push(message []byte) error {
	if b.writer == nil {
		file, err := spool.File("")
		if err != nil {
			return fmt.Errorf("keep the log that is read ahead: %w", err)
		}
		b.writing, b.writer = file, bufio.NewWriter(file)
	}
	_, _ = b.writer.Write(binary.BigEndian.AppendUint32(nil, uint32(len(message)))) // the next write has its error too
	if _, err := b.writer.Write(message); err != nil {
		return fmt.Errorf("keep the log that is read ahead: %w", err)
	}
	b.bytes += lengthBytes + int64(len(message))
	return nil
}

func (b *backlog) pop() ([]byte, error) {
	if b.unread == 0 {
		if err := b.writer.Flush(); err != nil {
			return nil, fmt.Errorf("keep the log that is read ahead: %w", err)
		}
		b.reading, b.reader, b.unread = b.writing, bufio.NewReader(io.NewSectionReader(b.writing, 0, b.bytes)), b.bytes
		b.writing, b.writer = nil, nil
	}
	var length uint32
	if err := binary.Read(b.reader, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	message := make([]byte, length)
	_, err := io.ReadFull(b.reader, message)
	b.bytes -= lengthBytes + int64(length)
	b.unread -= lengthBytes + int64(length)
	if b.unread == 0 {
		b.reading.Close()
		b.reading = nil
	}
	return message, err
}

func (b *backlog) close() {
	for _, file := range []*os.File{b.writing, b.reading} {
		if file != nil {
			file.Close()
		}
	}
}
