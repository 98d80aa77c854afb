package spool

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"
)

const (
	blockBytes = 64 << 10
	// memoryBlocks serve a reader that keeps up, and a short result, without a file.
	memoryBlocks = 16
)

// block is a place for blockBytes: data, or if that is nil, an offset in the file.
type block struct {
	data   []byte
	offset int64
	size   int
}

// pipe carries bytes from one goroutine to another. Blocks that have been read are used again,
// so the file is as large as the most that was ever unread.
type pipe struct {
	ctx          context.Context
	limits       Limits
	filled, free chan *block

	// These are the writer's. It sets file before it sends a block that is in it, and err before it closes filled.
	file             *os.File
	inMemory, inFile int64
	err              error

	// These are the reader's.
	buffer, unread []byte
}

func newPipe(ctx context.Context, limits Limits) *pipe {
	blocks := memoryBlocks + limits.Bytes/blockBytes
	return &pipe{ctx: ctx, limits: limits, filled: make(chan *block, blocks), free: make(chan *block, blocks)}
}

func (p *pipe) Write(data []byte) (written int, _ error) {
	for written < len(data) {
		b, err := p.take()
		if err != nil {
			return written, err
		}
		part := data[written:min(written+blockBytes, len(data))]
		if p.fill(b, part) != nil {
			p.limits.Bytes = 0 // with no room on disk, go at the reader's pace
			continue
		}
		written += len(part)
		p.filled <- b
	}
	return written, nil
}

func (p *pipe) take() (*block, error) {
	switch {
	case len(p.free) > 0:
		return <-p.free, nil
	case p.inMemory < memoryBlocks:
		p.inMemory++
		return &block{data: []byte{}}, nil
	case p.inFile+blockBytes <= p.limits.Bytes:
		b := &block{offset: p.inFile}
		p.inFile += blockBytes
		return b, nil
	}
	select {
	case b := <-p.free:
		return b, nil
	case <-p.ctx.Done():
		return nil, p.ctx.Err()
	case <-time.After(p.limits.Stall):
		return nil, ErrStalled
	}
}

func (p *pipe) fill(b *block, part []byte) (err error) {
	b.size = len(part)
	if b.data != nil {
		b.data = append(b.data[:0], part...)
		return nil
	}
	if p.file == nil {
		if p.file, err = File(p.limits.Dir); err != nil {
			return err
		}
	}
	_, err = p.file.WriteAt(part, b.offset)
	return err
}

// finish gives the reader an error, or with nil io.EOF, once it has read all that was written.
func (p *pipe) finish(err error) {
	p.err = cmp.Or(err, io.EOF)
	close(p.filled)
}

func (p *pipe) Read(into []byte) (int, error) {
	if len(p.unread) == 0 {
		if err := p.next(); err != nil {
			return 0, err
		}
	}
	n := copy(into, p.unread)
	p.unread = p.unread[n:]
	return n, nil
}

func (p *pipe) next() error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	b, open := <-p.filled
	if !open {
		return p.err
	}
	if cap(p.buffer) < b.size {
		p.buffer = make([]byte, b.size)
	}
	if b.data != nil {
		copy(p.buffer[:b.size], b.data)
	} else if _, err := p.file.ReadAt(p.buffer[:b.size], b.offset); err != nil {
		return err
	}
	p.unread = p.buffer[:b.size]
	p.free <- b
	return nil
}

// close is for when both the writer and the reader are done.
func (p *pipe) close() {
	if p.file != nil {
		p.file.Close()
	}
}
