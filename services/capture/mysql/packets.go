package mysql

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	protocol "github.com/go-mysql-org/go-mysql/mysql"
)

// packets reads the long answers, a query's rows or the log, as they are asked for. A message may span packets.
type packets struct {
	socket patientSocket
	in     *bufio.Reader
	// left counts the unread bytes of the present packet, and more says that another continues it.
	left int
	more bool
}

const socketBuffer = 256 << 10

// command sends one, whose answer must be read to its end before the connection is used again.
func (c *conn) command(code byte, body []byte) (*packets, error) {
	if c.packets == nil {
		c.packets = &packets{socket: patientSocket{Conn: c.client.Conn.Conn}}
		c.packets.in = bufio.NewReaderSize(&c.packets.socket, socketBuffer)
	}
	c.client.ResetSequence()
	return c.packets, c.client.WritePacket(append([]byte{0, 0, 0, 0, code}, body...))
}

// patientSocket fails a read that meets a long silence, if patience is set.
type patientSocket struct {
	net.Conn
	patience time.Duration
}

func (s *patientSocket) Read(into []byte) (int, error) {
	if s.patience > 0 {
		if err := s.SetReadDeadline(time.Now().Add(s.patience)); err != nil {
			return 0, err
		}
	}
	n, err := s.Conn.Read(into)
	if errors.Is(err, io.EOF) {
		err = errors.New("the server closed the connection")
	}
	return n, err
}

func (p *packets) readHeader() error {
	header, err := p.in.Peek(4)
	if err != nil {
		return err
	}
	p.left = int(header[0]) | int(header[1])<<8 | int(header[2])<<16
	p.more = p.left == protocol.MaxPayloadLen
	_, err = p.in.Discard(4)
	return err
}

// begin moves to the next message, and returns up to so many of its first bytes without taking them.
// The message that ends an answer gives io.EOF, and the one that fails it gives its error.
func (p *packets) begin(size int) ([]byte, error) {
	if err := p.readHeader(); err != nil {
		return nil, err
	}
	start, err := p.in.Peek(min(p.left, size))
	switch {
	case err != nil:
		return nil, err
	case len(start) == 0:
		return nil, errMalformed
	case start[0] == protocol.EOF_HEADER && p.left < 9:
		if _, err := p.rest(); err != nil {
			return nil, err
		}
		return nil, io.EOF
	case start[0] != protocol.ERR_HEADER:
		return start, nil
	}
	data, err := p.rest()
	if err != nil {
		return nil, err
	}
	r := reader{data: data[1:]}
	refusal := &protocol.MyError{Code: uint16(r.little(2))}
	if bytes.HasPrefix(r.data, []byte("#")) {
		refusal.State = string(bytes.TrimPrefix(r.take(6), []byte("#")))
	}
	refusal.Message = string(r.data)
	return nil, refusal
}

// rest returns what is left of the message. It is good until the next call.
func (p *packets) rest() ([]byte, error) {
	if !p.more && p.left <= socketBuffer {
		data, err := p.in.Peek(p.left)
		if err == nil {
			_, err = p.in.Discard(p.left)
		}
		p.left = 0
		return data, err
	}
	var data []byte
	for {
		data = slices.Grow(data, p.left)
		if _, err := io.ReadFull(p.in, data[len(data):][:p.left]); err != nil {
			return nil, err
		}
		if data, p.left = data[:len(data)+p.left], 0; !p.more {
			return data, nil
		}
		if err := p.readHeader(); err != nil {
			return nil, err
		}
	}
}

// Read takes part of the message.
func (p *packets) Read(into []byte) (int, error) {
	for p.left == 0 {
		if !p.more {
			return 0, io.EOF
		}
		if err := p.readHeader(); err != nil {
			return 0, err
		}
	}
	n, err := p.in.Read(into[:min(len(into), p.left)])
	p.left -= n
	return n, err
}

func (p *packets) next() ([]byte, error) {
	if _, err := p.begin(1); err != nil {
		return nil, err
	}
	return p.rest()
}

// skip passes over messages up to the one that ends them.
func (p *packets) skip() error {
	for {
		if _, err := p.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// rows begins a query. Each further message is one of its rows.
func (c *conn) rows(query string) (*packets, error) {
	p, err := c.command(protocol.COM_QUERY, []byte(query))
	if err != nil {
		return nil, fmt.Errorf("send a query: %w", err)
	}
	return p, p.skip() // the columns' descriptions
}
