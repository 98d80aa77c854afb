package embedded

import (
	"errors"
	"io"
	"os"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

// maxOpenSegments bounds the segments' files that are open at once.
const maxOpenSegments = 256

// handles keeps the files that were used last open. The others are opened again when they are next used.
type handles struct {
	mu   sync.Mutex
	open *simplelru.LRU[*handle, *os.File]
}

func newHandles(most int) *handles {
	open, _ := simplelru.NewLRU(most, (*handle).park) // fails only for a size below 1
	return &handles{open: open}
}

// handle is a file that may be closed between its uses. It must not be renamed.
type handle struct {
	all  *handles
	name string
	flag int
	// position and err are from when the file was last closed.
	position int64
	err      error
}

func (hs *handles) adopt(f *os.File, flag int) *handle {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	h := &handle{all: hs, name: f.Name(), flag: flag &^ (os.O_CREATE | os.O_EXCL | os.O_TRUNC)}
	hs.open.Add(h, f)
	return h
}

func (h *handle) park(f *os.File) {
	h.position, h.err = f.Seek(0, io.SeekCurrent)
	h.err = errors.Join(h.err, f.Close())
}

func (h *handle) use(do func(*os.File) error) error {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	if h.err != nil {
		return h.err
	}
	if f, open := h.all.open.Get(h); open {
		return do(f)
	}
	f, err := os.OpenFile(h.name, h.flag, 0)
	if err != nil {
		return err
	}
	if _, err := f.Seek(h.position, io.SeekStart); err != nil {
		return errors.Join(err, f.Close())
	}
	h.all.open.Add(h, f)
	return do(f)
}

func (h *handle) Read(into []byte) (n int, err error) {
	err = h.use(func(f *os.File) error {
		n, err = f.Read(into)
		return err
	})
	return n, err
}

func (h *handle) Write(data []byte) (n int, err error) {
	err = h.use(func(f *os.File) error {
		n, err = f.Write(data)
		return err
	})
	return n, err
}

func (h *handle) Seek(offset int64, whence int) (position int64, err error) {
	err = h.use(func(f *os.File) error {
		position, err = f.Seek(offset, whence)
		return err
	})
	return position, err
}

func (h *handle) Truncate(size int64) error {
	return h.use(func(f *os.File) error { return f.Truncate(size) })
}

// Sync covers what was written before the file was last closed too, since it applies to the file and not the descriptor.
func (h *handle) Sync() error { return h.use((*os.File).Sync) }

func (h *handle) Close() error {
	h.all.mu.Lock()
	defer h.all.mu.Unlock()
	h.all.open.Remove(h)
	err := h.err
	h.err = os.ErrClosed
	return err
}
