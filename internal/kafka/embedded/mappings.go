package embedded

import (
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// leastMappedBytes keeps the many small segments from using up the process's mappings.
	leastMappedBytes = 64 << 10
	dropInterval     = 10 * time.Millisecond
)

// mappings gives kfake its segments as mapped files while it starts. It checks each once and keeps only an index,
// but after a crash it refers to all of a partition's until it is done. Mapped pages can be dropped even so.
type mappings struct {
	mu     sync.Mutex
	active bool
	mapped [][]byte
}

// during maps the segments that are read while start runs. Nothing may refer to them once it has returned.
func (m *mappings) during(start func()) {
	m.active = true
	done := make(chan struct{})
	var dropper sync.WaitGroup
	dropper.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(dropInterval):
				m.dropPages()
			}
		}
	})
	start()
	close(done)
	dropper.Wait()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, data := range m.mapped {
		_ = unix.Munmap(data) // fails only for what is not mapped
	}
	m.active, m.mapped = false, nil
}

// dropPages loses nothing: a page that is touched again is read again.
func (m *mappings) dropPages() {
	m.mu.Lock()
	mapped := m.mapped
	m.mu.Unlock()
	for _, data := range mapped {
		_ = unix.Madvise(data, unix.MADV_DONTNEED) // if it fails, the system drops them when it needs to
	}
}

func (m *mappings) read(name string) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !m.active || info.Size() < leastMappedBytes {
		return os.ReadFile(name)
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", name, err)
	}
	m.mapped = append(m.mapped, data)
	return data, nil
}
