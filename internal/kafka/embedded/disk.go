package embedded

import (
	"io"
	"os"
	"path/filepath"
	_ "unsafe" // for go:linkname

	"github.com/twmb/franz-go/pkg/kfake"
)

// On the plain file system, kfake reads all partitions' segments into memory at once when it starts, and never closes
// the files of a partition that it has used. It can take another file system, but does not export that option.
// So fileSystem and file must have exactly the methods of kfake's fs and file: compare them whenever kfake is upgraded.

//go:linkname withFS github.com/twmb/franz-go/pkg/kfake.withFS
func withFS(fileSystem) kfake.Opt

type fileSystem interface {
	OpenFile(name string, flag int, perm os.FileMode) (file, error)
	Rename(from, to string) error
	Remove(name string) error
	RemoveAll(path string) error
	MkdirAll(path string, perm os.FileMode) error
	ReadDir(name string) ([]os.DirEntry, error)
	ReadFile(name string) ([]byte, error)
	Stat(name string) (os.FileInfo, error)
}

type file interface {
	io.ReadWriteSeeker
	io.Closer
	Truncate(size int64) error
	Sync() error
}

// checkReadable is also what keeps OpenFile in the binary.
// The linker drops a method that is never called through an interface with its exact signature, and kfake's
// OpenFile returns a type of its own.
//
//go:noinline
func checkReadable(disk fileSystem, dir string) error {
	f, err := disk.OpenFile(dir, os.O_RDONLY, 0)
	if err != nil {
		return err
	}
	return f.Close()
}

// The extensions of a segment's files.
const recordsExt, indexExt = ".dat", ".idx"

// disk is the file system, but for how it treats segments.
type disk struct {
	handles  *handles
	mappings mappings
}

func (d *disk) OpenFile(name string, flag int, perm os.FileMode) (file, error) {
	f, err := os.OpenFile(name, flag, perm)
	if err != nil {
		return nil, err
	}
	if ext := filepath.Ext(name); ext == recordsExt || ext == indexExt {
		return d.handles.adopt(f, flag), nil
	}
	return f, nil
}

func (d *disk) ReadFile(name string) ([]byte, error) {
	if filepath.Ext(name) == recordsExt {
		return d.mappings.read(name)
	}
	return os.ReadFile(name)
}

func (*disk) Rename(from, to string) error                 { return os.Rename(from, to) }
func (*disk) Remove(name string) error                     { return os.Remove(name) }
func (*disk) RemoveAll(path string) error                  { return os.RemoveAll(path) }
func (*disk) MkdirAll(path string, perm os.FileMode) error { return os.MkdirAll(path, perm) }
func (*disk) ReadDir(name string) ([]os.DirEntry, error)   { return os.ReadDir(name) }
func (*disk) Stat(name string) (os.FileInfo, error)        { return os.Stat(name) }

// startCluster is kfake.NewCluster on a disk. The folder is the broker's.
func startCluster(dir string, options []kfake.Opt) (cluster *kfake.Cluster, err error) {
	d := &disk{handles: newHandles(maxOpenSegments)}
	if err := checkReadable(d, dir); err != nil {
		return nil, err
	}
	d.mappings.during(func() { cluster, err = kfake.NewCluster(append(options, withFS(d))...) })
	return cluster, err
}
